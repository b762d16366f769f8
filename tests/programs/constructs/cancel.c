/* Prints how many threads got past the cancelled barrier, and the region's seconds by its own clock. On a busy machine
 * libomp's tasks can take any time. */
#include "work.h"
int main(void) {
    _Atomic int passed = 0;
    double start = omp_get_wtime();
#pragma omp parallel num_threads(2) /* @region */
    {
#pragma omp for schedule(dynamic) /* @loop */
        for (int i = 0; i < 1000; i++) {
            work(20);
#pragma omp cancel for
        }
        work(100);
#pragma omp single
#pragma omp taskgroup
        for (int i = 0; i < 100; i++) {
#pragma omp task
            {
#pragma omp cancel taskgroup
            }
        }
        if (omp_get_thread_num() == 0) {
            work(100);
#pragma omp cancel parallel
        }
#pragma omp barrier /* @barrier */
        passed++;
    }
    printf("%d %f\n", passed, omp_get_wtime() - start);
    work(200);
    return 0;
}
