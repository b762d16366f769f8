#include "work.h"
int main(void) {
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
        work(1000);
    }
    work(200);
    return 0;
}
