#include "work.h"
static volatile int sink;
static void loops(void) {
#pragma omp parallel num_threads(2)
    {
#pragma omp for schedule(dynamic, 10) /* @cancelled */
        for (int i = 0; i < 1000; i++) {
#pragma omp cancel for if (i == 3)
            work(1);
#pragma omp cancellation point for
        }
#pragma omp for schedule(dynamic, 10) /* @whole */
        for (int i = 0; i < 1000; i++) {
#pragma omp cancel for if (sink)
        }
        sink = 0;
    }
}
static void barrier(void) {
#pragma omp parallel num_threads(2) /* @region */
    {
        if (omp_get_thread_num() == 0) {
            work(100);
#pragma omp cancel parallel
        }
#pragma omp barrier
        sink = 0;
    }
}
int main(int count, char **words) { return count > 1 ? barrier() : loops(), 0; }
