/* Clean under Valgrind: its only team has one thread, so the runtime keeps no memory for others. */
#include <omptop.h>
#include <pthread.h>
#include <stdlib.h>
static volatile int sum;
static void *named(void *none) { return omptop_begin("named"), omptop_end("named"), none; }
int main(void) {
    char unset[4096];
    pthread_t thread;
    __asm__ volatile("" : : "r"(unset));
    for (int step = 0; step < 3; step++) {
#pragma omp parallel for schedule(dynamic) num_threads(1) /* @region */
        for (int i = 0; i < 4; i++) {
#pragma omp task
#pragma omp critical
            sum++;
#pragma omp taskwait
        }
    }
    pthread_create(&thread, NULL, named, NULL);
    return pthread_join(thread, NULL);
}
