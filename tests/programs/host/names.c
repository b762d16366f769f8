/* Prints which of the names in its arguments exist, and which of some weak references are bound. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
__attribute__((weak)) void MPI_Init(void), omp_set_lock(void), omp_control_tool(void), cali_begin_region(void);
int main(int count, char **words) {
    printf("%d%d%d%d ", !!MPI_Init, !!omp_set_lock, !!omp_control_tool, !!cali_begin_region);
    for (int i = 1; i < count; i++) printf("%d", !!dlsym(RTLD_DEFAULT, words[i]));
    return 0;
}
