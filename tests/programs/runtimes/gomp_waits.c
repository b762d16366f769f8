/* Calls of libgomp in which a thread waits, or runs a task. In each case the threads work for 330 ms in all. */
#include "host/check.h"
static int datum;
static volatile int has_started;

/* Another thread runs it for 300 ms. */
static void slow_task(void) {
#pragma omp task depend(out : datum)
    has_started = 1, work(300);
    while (!has_started) {}
}

static void undeferred(void) {
    slow_task();
#pragma omp task depend(in : datum) if (0)
    work(30);
}

/* With 64 tasks queued for each thread, libgomp runs the next at once. */
static void throttled(void) {
    slow_task();
    for (int i = 0; i < 300; i++) {
#pragma omp task depend(inout : datum)
        datum++;
    }
    work(30);
}

static omp_event_handle_t event;
static void *fulfil(void *none) { return work(300), omp_fulfill_event(event), none; }
static void detached(void) {
    pthread_t thread;
    omp_event_handle_t handle;
#pragma omp task detach(handle) if (0) shared(thread)
    work(330), event = handle, pthread_create(&thread, NULL, fulfil, NULL);
    pthread_join(thread, NULL);
}

static void target_with_dependence(void) {
    slow_task();
#pragma omp target depend(in : datum)
    work(30);
}

static void update_with_dependence(void) {
    slow_task();
#pragma omp target update to(datum) depend(in : datum)
    work(30);
}

static void target_in_a_barrier(void) {
#pragma omp target nowait
    work(330);
}

int main(int count, char **words) {
    int found = 0;
    arguments = words;
#pragma omp parallel num_threads(2) shared(found) /* @region */
#pragma omp single
    {
        CASE(undeferred) CASE(throttled) CASE(detached) CASE(target_with_dependence) CASE(update_with_dependence)
        CASE(target_in_a_barrier)
    }
    return !found;
}
