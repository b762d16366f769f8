! A model whose threads stay in one parallel region, and whose own timer calls are renamed to omptop's.
!
!   gfortran -O2 -g -fopenmp "$(omptop paths --include)/omptop.f90" regions.f90 -o regions
!   omptop run -- ./regions
module profiling
  use omptop, only: enter_profile => omptop_begin, exit_profile => omptop_end, print_profile => omptop_print
end module

program model
  use profiling
  implicit none
  integer, parameter :: columns = 256, steps = 20
  double precision :: air(columns) = 0
  integer :: step, column

  !$omp parallel private(step)
  do step = 1, steps
    call enter_profile("physics")
    !$omp do schedule(static)
    do column = 1, columns
      call relax("radiation", air(column), 4000)
      call relax("clouds", air(column), 40 * column)
    end do
    call exit_profile("physics")
  end do
  !$omp end parallel

  print "(A, F9.6)", "last column:", air(columns)
  call print_profile()

contains

  subroutine relax(name, value, levels)
    character(*), intent(in) :: name
    double precision, intent(inout) :: value
    integer, intent(in) :: levels
    integer :: level
    call enter_profile(name)
    do level = 1, levels
      value = cos(value + level)
    end do
    call exit_profile(name)
  end subroutine

end program
