/* Dust drifting down a channel, cut into one strip of rows for each rank.
 *
 *     mpicc -O2 -g -fopenmp halo.c -o halo -lm
 *     omptop run -- mpirun -n 4 --bind-to none ./halo [STEPS]
 *
 * The strips are equally tall, but the dust lies at the far end, and only dusty cells need chemistry.
 * So the last rank is late, and the others wait for it in MPI.
 */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 128, COLUMNS = 512 };

/* Rows 0 and ROWS + 1 are copies of the neighbours' edges. */
typedef double Strip[ROWS + 2][COLUMNS];

static void exchange_edges(Strip dust, int below, int above) {
    MPI_Request requests[4];
    MPI_Status statuses[4];
    MPI_Irecv(dust[0], COLUMNS, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(dust[ROWS + 1], COLUMNS, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(dust[1], COLUMNS, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(dust[ROWS], COLUMNS, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, statuses);
}

static void diffuse(Strip from, Strip to) {
#pragma omp parallel for
    for (int row = 1; row <= ROWS; row++)
        for (int column = 1; column < COLUMNS - 1; column++)
            to[row][column] = 0.25 * (from[row - 1][column] + from[row + 1][column] + from[row][column - 1] +
                                      from[row][column + 1]);
}

static void react(Strip dust) {
#pragma omp parallel for
    for (int row = 1; row <= ROWS; row++)
        for (int column = 0; column < COLUMNS; column++)
            for (int stage = 0; stage < 8 && dust[row][column] > 0.5; stage++)
                dust[row][column] -= 1e-6 * sin(dust[row][column]);
}

static double total(Strip dust) {
    double own = 0, all;
#pragma omp parallel for reduction(+ : own)
    for (int row = 1; row <= ROWS; row++)
        for (int column = 0; column < COLUMNS; column++) own += dust[row][column];
    MPI_Allreduce(&own, &all, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return all;
}

int main(int argc, char **argv) {
    static Strip strips[2];
    int level, rank, ranks;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int steps = argc > 1 ? atoi(argv[1]) : 2000;
    int below = rank > 0 ? rank - 1 : MPI_PROC_NULL, above = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;

    for (int row = 1; row <= ROWS; row++)
        for (int column = 1; column < COLUMNS - 1; column++) strips[0][row][column] = rank == ranks - 1;
    double dust = 0;
    for (int step = 0; step < steps; step++) {
        exchange_edges(strips[step % 2], below, above);
        diffuse(strips[step % 2], strips[1 - step % 2]);
        react(strips[1 - step % 2]);
        dust = total(strips[1 - step % 2]);
    }
    if (rank == 0) printf("dust after %d steps: %.1f\n", steps, dust);
    MPI_Finalize();
    return 0;
}
