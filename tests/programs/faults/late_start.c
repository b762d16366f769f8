/* A signal's handler keeps the worker from its next region, as another program on its CPU would. */
#include "fault.h"
#include <pthread.h>
#include <signal.h>
static void hold(int signal) { work(150); }
int main(int argc, char **argv) {
    pthread_t worker;
    signal(SIGUSR1, hold);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) worker = pthread_self();
    for (int step = 0; step < 2; step++) {
        work(5);
        if (!MENDED) pthread_kill(worker, SIGUSR1);
        work(5);
#pragma omp parallel num_threads(2) /* @fault */
        work(200);
    }
    return 0;
}
