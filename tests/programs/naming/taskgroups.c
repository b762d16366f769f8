/* GCC gives the call that begins a task group the line of whatever code lies before it. */
#include "work.h"

static volatile int sink;

__attribute__((noinline)) static void spawn(void) {
#pragma omp task
    work(1);
}

__attribute__((noinline)) static void groups(int count) {
    if (count == 0) return;
    work(count);
#pragma omp taskgroup /* @first */
    {
#pragma omp task
        work(count);
#pragma omp task
        work(count + 1);
    }
    work(2);
#pragma omp taskgroup /* @second */
    {
#pragma omp task
        sink = 1;
    }
#pragma omp taskgroup /* @third */
    {
        spawn();
    }
}

int main(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
    groups(sink + 1);
    return 0;
}
