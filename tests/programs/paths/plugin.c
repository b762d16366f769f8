/* Built twice: SECOND moves the region to another line and changes nothing else. */
#include <omp.h>
static int total;
static void add(void) {
#pragma omp critical
    total++;
}
void (*volatile adder)(void) = add;
int run(void) {
    int threads = 0;
#ifdef SECOND
#pragma omp parallel num_threads(3) reduction(+ : threads) /* @second */
#else
#pragma omp parallel num_threads(3) reduction(+ : threads) /* @first */
#endif
    {
        threads += omp_get_num_threads();
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 30; i++) adder();
    }
    return threads * 1000 + total;
}
