/* Rank 1 waits for a message that rank 0 sends after a line of input. With an argument, rank 0 dies instead. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int rank, word = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* @reduce */
    if (rank == 0) {
        printf("%d\n", getpid());
        fflush(stdout);
        getchar();
        if (argc > 1) usleep(400000), raise(SIGKILL);
        MPI_Send(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* @receive */
    }
    MPI_Finalize();
    return 0;
}
