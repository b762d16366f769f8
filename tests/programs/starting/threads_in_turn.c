/* Five threads, each of which has ended before the next begins. */
#include <omptop.h>
#include <pthread.h>

static void *visit(void *unused) {
    omptop_begin("turn");
    omptop_end("turn");
    return unused;
}

void run(void) {
    for (int turn = 0; turn < 5; turn++) {
        pthread_t thread;
        pthread_create(&thread, NULL, visit, NULL);
        pthread_join(thread, NULL);
    }
}
