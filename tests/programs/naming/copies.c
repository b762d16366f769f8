/* One construct at several addresses, and several constructs on one line. */
#include "work.h"

static volatile int none;

#define TWO_REGIONS _Pragma("omp parallel") work(1); _Pragma("omp parallel") work(2);

int main(void) {
    TWO_REGIONS /* @macro */
#pragma omp parallel /* @team */
    {
#pragma GCC unroll 3
        for (int step = 0; step < 3; step++) {
#pragma omp barrier /* @barrier */
#pragma omp critical /* @critical */
            work(1);
        }
        /* GCC gives the barriers that close these no line of their own. */
#pragma omp for
        for (int i = 0; i < 4; i++) work(none);
#pragma omp single
        work(none);
        work(1);
    }
    return 0;
}
