module field
  implicit none
contains
  subroutine relax(n, total)
    use omp_lib
    integer, intent(in) :: n
    complex(8), intent(out) :: total
    real(8) :: scratch(n)
    integer(omp_lock_kind) :: lock
    integer(omp_nest_lock_kind) :: nest
    integer :: i
    total = 0
    scratch = 1
    call omp_init_lock(lock)
    call omp_init_nest_lock(nest)
    !$omp parallel do schedule(dynamic) reduction(+:total) num_threads(2) ! @region
    do i = 1, n
      call omp_set_lock(lock) ! @lock
      call omp_set_nest_lock(nest)
      total = total + scratch(i)
      call omp_unset_nest_lock(nest)
      call omp_unset_lock(lock)
    end do
  end subroutine
end module

program model
  use field
  implicit none
  complex(8) :: total
  integer :: n
  do n = 1, 20
    call relax(n, total)
  end do
  print "(I0)", nint(real(total))
end program
