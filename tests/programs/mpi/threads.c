/* Threads of OpenMP and of the program's own, all in MPI at once. */
#include <mpi.h>
#include <omp.h>
#include <pthread.h>

static void *exchange(void *tag) {
    int out[2] = {0}, in[2];
    MPI_Request requests[2];
    MPI_Send_init(out, 2, MPI_INT, 0, (long)tag, MPI_COMM_SELF, &requests[0]);
    for (int round = 0; round < 2000; round++) {
        MPI_Irecv(in, 2, MPI_INT, 0, (long)tag, MPI_COMM_SELF, &requests[1]);
        MPI_Start(&requests[0]);                   /* @start */
        MPI_Waitall(2, requests, (MPI_Status[2]){0}); /* @wait */
    }
    MPI_Request_free(&requests[0]);
    return NULL;
}

int main(int argc, char **argv) {
    int level;
    pthread_t other;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    pthread_create(&other, NULL, exchange, (void *)99);
#pragma omp parallel num_threads(4)
    exchange((void *)(long)omp_get_thread_num());
    pthread_join(other, NULL);
    MPI_Finalize();
    return level != MPI_THREAD_MULTIPLE;
}
