module ocean
  implicit none
  integer, volatile :: calls = 0
contains
  subroutine mix()
    !$omp parallel ! @mix
    calls = 1
    !$omp end parallel
    calls = 2
  end subroutine
end module

program model ! @program
  use ocean
  call mix()
  !$omp parallel ! @own
  calls = 3
  !$omp end parallel
end program
