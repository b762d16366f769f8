/* A library that opens a region while the loader holds its lock. */
#include <omp.h>
static int total;
__attribute__((constructor)) static void prepare(void) {
#pragma omp parallel num_threads(3) /* @region */
    if (omp_get_thread_num() != 0) {
#pragma omp critical
        total++;
    }
}
int run(void) { return total; }
