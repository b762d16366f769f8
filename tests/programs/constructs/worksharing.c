#include "work.h"
static volatile int sink;
int main(void) {
    int shared = 0;
#pragma omp parallel num_threads(3) /* @region */
    {
#pragma omp for schedule(dynamic) /* @loop */
        for (int i = 0; i < 3; i++) work(50 + 50 * i);
#pragma omp sections /* @sections */
        {
#pragma omp section
            work(100);
#pragma omp section
            work(50);
        }
#pragma omp single /* @single */
        work(100);
#pragma omp master /* @masked */
        work(100);
#pragma omp barrier /* @barrier */
        int mine = 0;
#pragma omp single copyprivate(mine)
        mine = 5;
#pragma omp for ordered schedule(dynamic) /* @turns */
        for (int i = 0; i < 3; i++) {
#pragma omp ordered /* @ordered */
            work(50), shared = shared * 10 + mine + i;
        }
    }
    printf("%d\n", shared);
    return 0;
}
