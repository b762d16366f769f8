#include "fault.h"
#include <mpi.h>
int main(int argc, char **argv) {
    int rank, level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 2; step++) {
#pragma omp parallel num_threads(2) /* @fault */
        work(MENDED ? 300 : 100 + 400 * rank);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
