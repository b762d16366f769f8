#include "work.h"
#include <stdatomic.h>

/* These make each omp_test_lock's answer certain, however late a thread is. */
static atomic_int is_held, was_tested;
static void await(atomic_int *flag) { while (!*flag) work(1); }

int main(void) {
    omp_lock_t a, b;
    omp_nest_lock_t nest;
    omp_init_lock(&a), omp_init_lock(&b), omp_init_nest_lock(&nest);
#pragma omp parallel num_threads(2) /* @region */
    if (omp_get_thread_num() == 0) {
        omp_set_lock(&a); /* @a */
        is_held = 1;
        work(100);
        omp_set_lock(&b); /* @b */
        work(100);
        await(&was_tested);
        omp_unset_lock(&a);
        work(100);
        omp_unset_lock(&b);
        omp_set_nest_lock(&nest); /* @outer */
        omp_set_nest_lock(&nest); /* @again */
        work(50);
        omp_unset_nest_lock(&nest);
        work(50);
        omp_unset_nest_lock(&nest);
        work(50);
    } else {
        work(50);
        await(&is_held);
        if (omp_test_lock(&a)) abort();
        was_tested = 1;
        omp_set_lock(&a); /* @waits */
        omp_unset_lock(&a);
        work(200);
        if (!omp_test_lock(&a)) abort(); /* @tested */
        work(50);
        omp_unset_lock(&a);
    }
    return 0;
}
