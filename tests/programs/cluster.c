/* Ranks that work for 20 ms times their rank plus one, step after step, until the file "stop" appears. */
#include "work.h"
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int rank, level, stop = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    /* MPI connects ranks at their first message, which must come before a test cuts a link. */
    MPI_Barrier(MPI_COMM_WORLD);
    while (!stop) {
#pragma omp parallel num_threads(2) /* @region */
        work(20 * (rank + 1));
        stop = access("stop", F_OK) == 0;
        MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD); /* @reduce */
    }
    MPI_Finalize();
    return 0;
}
