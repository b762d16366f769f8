/* Rank 0 waits for 0.1, 0.3 and 0.1 s in one call. */
#include "work.h"
#include <mpi.h>
int main(int argc, char **argv) {
    int rank, sum;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int step = 0; step < 3; step++) {
        if (rank == 1) work(step == 1 ? 300 : 100);
        MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
