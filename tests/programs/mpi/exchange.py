"""Sends buffers through mpi4py, which loads MPI long after the agent."""

from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
numbers = array("d", [1.0] * 4)
for _ in range(3):
    world.Allreduce(MPI.IN_PLACE, numbers)
world.Bcast(numbers, root=1)
if world.rank == 0:
    print(numbers[0])
