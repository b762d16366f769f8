#include "work.h"
#include <pthread.h>
static void *solve(void *unused) {
    for (int step = 0; step < 2; step++) {
#pragma omp parallel num_threads(2) /* @inner */
        work(50);
        work(50);
    }
    return unused;
}
int main(void) {
#pragma omp parallel num_threads(2) /* @outer */
    work(50);
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, solve, NULL);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
#pragma omp parallel if (omp_get_wtime() < 0) /* @serialized */
    work(100);
    work(100);
    return 0;
}
