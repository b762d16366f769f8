/* Calls before MPI_Init, a pause, and a region that outlasts MPI_Finalize. */
#include "work.h"
#include <mpi.h>
#include <omptop.h>

__attribute__((noinline)) static void step(void) {
    omptop_begin("step");
    MPI_Barrier(MPI_COMM_WORLD); /* @barrier */
    omptop_end("step");
}

int main(int argc, char **argv) {
    int is_up, rank, version, minor;
    MPI_Initialized(&is_up);
    MPI_Get_version(&version, &minor);
    omptop_begin("whole");
    MPI_Init(&argc, &argv); /* @init */
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    step();
    MPI_Pcontrol(0);
    step();
    MPI_Pcontrol(2);
    step();
    MPI_Pcontrol(1);
    step();
    MPI_Finalize(); /* @finalize */
    work(100);
    omptop_begin("after");
    work(200 + 200 * rank);
    omptop_end("after");
    omptop_end("whole");
    return is_up;
}
