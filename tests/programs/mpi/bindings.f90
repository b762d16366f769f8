! The same exchange through each of Fortran's three interfaces.
subroutine with_header(peer)
  implicit none
  include "mpif.h"
  integer :: peer, request, error, out(8), in(8)
  out = 1
  call MPI_Isend(out, 3, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, request, error) ! @send_header
  call MPI_Recv(in, 3, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error) ! @receive_header
  call MPI_Wait(request, MPI_STATUS_IGNORE, error) ! @wait_header
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 2, MPI_INTEGER, MPI_COMM_WORLD, error) ! @gather_header
  print "(I0)", in(1)
end subroutine

subroutine with_module(peer)
  use mpi
  implicit none
  integer :: peer, request, error, out(8), in(8)
  out = 1
  call MPI_Isend(out, 3, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, request, error) ! @send_module
  call MPI_Recv(in, 3, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error) ! @receive_module
  call MPI_Wait(request, MPI_STATUS_IGNORE, error) ! @wait_module
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 2, MPI_INTEGER, MPI_COMM_WORLD, error) ! @gather_module
  print "(I0)", in(1)
end subroutine

subroutine with_f08(peer)
  use mpi_f08
  implicit none
  integer :: peer, out(8), in(8)
  type(MPI_Request) :: request
  out = 1
  call MPI_Isend(out, 3, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, request) ! @send_f08
  call MPI_Recv(in, 3, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE) ! @receive_f08
  call MPI_Wait(request, MPI_STATUS_IGNORE) ! @wait_f08
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 2, MPI_INTEGER, MPI_COMM_WORLD) ! @gather_f08
  print "(I0)", in(1)
end subroutine

program bindings
  use mpi_f08
  implicit none
  integer :: rank
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call with_header(1 - rank)
  call with_module(1 - rank)
  call with_f08(1 - rank)
  call MPI_Pcontrol(0)
  call MPI_Barrier(MPI_COMM_WORLD)
  call MPI_Pcontrol(1)
  call MPI_Finalize()
end program
