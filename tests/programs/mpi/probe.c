/* Uses newer functions only where the library has them. As a program it also asks a plugin of itself. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int MPI_Init(void *, void *), MPI_Finalize(void);
__attribute__((weak)) int MPI_Send_c(), MPI_Isendrecv(), MPI_Send();

void probe(void) { printf("%d%d%d%d ", !!MPI_Send_c, !!MPI_Isendrecv, !!dlsym(RTLD_DEFAULT, "MPI_Bcast_c"), !!MPI_Send); }

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    probe();
    ((void (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "probe"))();
    return MPI_Finalize();
}
