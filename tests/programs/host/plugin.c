/* With IN_CONSTRUCTOR, its constructor waits for a thread that runs the region, while the loader holds its lock. */
#include <pthread.h>
static long table[100];
int run(void) {
#pragma omp parallel for num_threads(2) /* @region */
    for (int i = 0; i < 100; i++) table[i] = i;
    return table[99] == 99;
}
#ifdef IN_CONSTRUCTOR
static void *on_thread(void *none) { return run(), none; }
__attribute__((constructor)) static void prepare(void) {
    pthread_t helper;
    pthread_create(&helper, NULL, on_thread, NULL);
    pthread_join(helper, NULL);
}
#endif
