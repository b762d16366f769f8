! Different procedures that have one name. Each region runs a different number of times.
module state
  integer, volatile :: sink = 0
end module

module ocean
  use state
  interface
    module subroutine mix()
    end subroutine
  end interface
contains
  subroutine step()
    !$omp parallel num_threads(1) ! @ocean
    sink = 1
    !$omp end parallel
    sink = 2
  end subroutine
end module

submodule (ocean) mixing
contains
  module subroutine mix()
    call step_of_mixing()
    sink = 3
  end subroutine
  subroutine step_of_mixing()
    call inner()
    sink = 4
  contains
    subroutine inner()
      !$omp parallel num_threads(1) ! @mixing
      sink = 5
      !$omp end parallel
      sink = 6
    end subroutine
  end subroutine
end submodule

module ice
  use state
contains
  subroutine step()
    !$omp parallel num_threads(1) ! @ice
    sink = 7
    !$omp end parallel
    sink = 8
  end subroutine
end module

subroutine land()
  use state
  call inner()
  sink = 9
contains
  subroutine inner()
    !$omp parallel num_threads(1) ! @land
    sink = 10
    !$omp end parallel
    sink = 11
  end subroutine
end subroutine

program model
  use state
  use ocean, only: ocean_step => step, mix
  use ice, only: ice_step => step
  integer :: round
  do round = sink, 4
    if (round < 1) call ocean_step()
    if (round < 2) call ice_step()
    if (round < 3) call mix()
    if (round < 4) call land()
    !$omp parallel num_threads(1) ! @model
    sink = 12
    !$omp end parallel
  end do
end program
