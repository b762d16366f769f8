/* Each program here has one fault, which the argument `mended` takes away. */
#include "work.h"

#define MENDED (argc > 1 && argv[1][0] == 'm')

/* Work that needs a CPU: it ends when the thread has had that much CPU time. */
static inline void compute(int ms) {
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    while ((now.tv_sec - start.tv_sec) * 1000000000L + now.tv_nsec - start.tv_nsec < ms * 1000000L);
}
