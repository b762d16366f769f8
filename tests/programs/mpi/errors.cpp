// Calls that fail: by an error code, by an exception and by longjmp.
#include <csetjmp>
#include <cstdio>
#include <mpi.h>

static std::jmp_buf safe;
static int errors, word;
static enum { RETURN, THROW, JUMP } way;

static void on_error(MPI_Comm *, int *, ...) {
    errors++;
    if (way == THROW) throw errors;
    if (way == JUMP) std::longjmp(safe, 1);
}

__attribute__((noinline)) static void deeper() {
    MPI_Barrier(MPI_COMM_WORLD); // @deeper
    word++;
}

int main(int argc, char **argv) {
    MPI_Errhandler handler;
    MPI_Init(&argc, &argv);
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Send(&word, 1, MPI_DATATYPE_NULL, 0, 0, MPI_COMM_WORLD); // @returns
    way = THROW;
    try {
        MPI_Send(&word, 1, MPI_INT, 99, 0, MPI_COMM_WORLD); // @throws
    } catch (int) {
#pragma omp parallel num_threads(1) // @caught
        word++;
        deeper();
    }
    way = JUMP;
    if (!setjmp(safe)) MPI_Send(&word, 1, MPI_INT, 98, 0, MPI_COMM_WORLD); // @jumps
    MPI_Barrier(MPI_COMM_WORLD);                                           // @after
    std::printf("%d\n", errors);
    MPI_Finalize();
    return 0;
}
