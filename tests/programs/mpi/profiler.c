/* Another profiler. It notes who calls MPI_Allreduce, and makes a call of its own at the end. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static int calls;

__attribute__((noinline)) static int measured(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    int result = PMPI_Allreduce(in, out, count, type, op, comm);
    __asm__ volatile("");
    return result;
}

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    Dl_info caller;
    int result = measured(in, out, count, type, op, comm);
    calls += dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "ranks");
    return result;
}

int MPI_Finalize(void) {
    int rank, all;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Reduce(&calls, &all, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    int result = PMPI_Finalize();
    if (rank == 0) printf("%d calls from the program\n", all);
    return result;
}
