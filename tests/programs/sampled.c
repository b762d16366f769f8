/* Thread 0 computes three parts in heavy for one in light, in random order, and sleeps in between, while thread 1 spins in the
 * barrier. It counts interrupted sleeps and the ticks of its own profiling timer. */
#include "work.h"
#include <signal.h>
#include <sys/time.h>
static _Thread_local volatile double x = 1;
static volatile sig_atomic_t ticks;
__attribute__((noinline)) void heavy(void) { for (int i = 0; i < 300000; i++) x = x * 0.999 + 1; } /* @heavy */
__attribute__((noinline)) void light(void) { for (int i = 0; i < 100000; i++) x = x * 0.998 + 1; }
static void count(int number) { ticks++; }
int main(void) {
    int interrupted = 0;
    for (int step = 0; clock() < 2 * CLOCKS_PER_SEC; step++) {
#pragma omp parallel num_threads(2) /* @region */
        if (omp_get_thread_num() == 0) {
            for (int i = 0; i < 14; i++) rand() % 2 ? heavy() : light();
            interrupted += nanosleep(&(struct timespec){0, 100000}, NULL) != 0;
        }
        if (step == 0) puts("started"), fflush(stdout);
    }
    signal(SIGPROF, count);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
    while (ticks < 3) light();
    printf("%d\n", interrupted);
    return 0;
}
