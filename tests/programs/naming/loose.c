#include "work.h"
static inline __attribute__((always_inline)) void orphans(int count) {
#pragma omp for schedule(dynamic)
    for (int i = 0; i < count; i++) work(i);
#pragma omp for schedule(static)
    for (int i = 0; i < count; i++) work(i);
}
int main(int count, char **words) {
#pragma omp parallel num_threads(2)
    {
        work(1);
        orphans(count + 3);
        work(1);
    }
    return 0;
}
