/* The calls that GCC emitted before 4.9. */
#include "work.h"
void GOMP_parallel_start(void (*)(void *), void *, unsigned), GOMP_parallel_end(void), GOMP_loop_end_nowait(void);
void GOMP_parallel_loop_dynamic_start(void (*)(void *), void *, unsigned, long, long, long, long);
_Bool GOMP_loop_dynamic_next(long *, long *);

static void uneven(void *ms) { work(*(int *)ms * (omp_get_thread_num() ? 3 : 1)); }
static void loop(void *sum) {
    for (long start, end; GOMP_loop_dynamic_next(&start, &end);) __atomic_fetch_add((long *)sum, end - start, 0);
    GOMP_loop_end_nowait();
}
int main(void) {
    int ms = 100;
    long sum = 0;
    GOMP_parallel_start(uneven, &ms, 2), uneven(&ms), GOMP_parallel_end();
    GOMP_parallel_loop_dynamic_start(loop, &sum, 2, 0, 70, 1, 4), loop(&sum), GOMP_parallel_end();
    return sum != 70;
}
