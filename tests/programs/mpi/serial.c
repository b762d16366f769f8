/* Stands in for MPI in a serial build, as sequential MUMPS's library does. It has no PMPI names. */
#include <stdio.h>

int MPI_Init_thread(void) { return 0; }
int MPI_Comm_rank(void *comm, int *rank) { return *rank = 0; }
int MPI_Barrier(void) { return 0; }
int MPI_Allreduce(void *in, void *out, int count) { return printf("%d\n", count) < 0; }
int MPI_Finalize(void) { return 0; }
