/* The calls that GCC emits after 16. As a LIBRARY, this file adds them to the installed libgomp. */
#include "work.h"
void GOMP_barrier(void), GOMP_atomic_start(void), GOMP_atomic_end(void);
void GOMP_barrier_ext(int), GOMP_reduction_start(void), GOMP_reduction_end(void), GOMP_invented_later(void);
void GOMP_loop_static_worksharing_end(void), GOMP_single_end(void), GOMP_masked_end(void);
_Complex int GOMP_loop_static_worksharing(long), GOMP_loop_static_worksharing_start(long);
_Bool GOMP_single_start(void), GOMP_single_start_with_end(void), GOMP_has_masked_thread_num_with_end(int);
enum { CLOSES_WORKSHARING = 1, EXPLICIT };

#ifdef LIBRARY
static int lock;
static _Complex int place(void) { return omp_get_thread_num() + 1i * omp_get_num_threads(); }
void GOMP_barrier_ext(int kind) { GOMP_barrier(); }
void GOMP_reduction_start(void) { while (__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE)) work(1); }
void GOMP_reduction_end(void) { __atomic_store_n(&lock, 0, __ATOMIC_RELEASE); }
_Complex int GOMP_loop_static_worksharing(long count) { return place(); }
_Complex int GOMP_loop_static_worksharing_start(long count) { return place(); }
_Bool GOMP_single_start(void) { return omp_get_thread_num() == 1; }
_Bool GOMP_single_start_with_end(void) { return omp_get_thread_num() == 1; }
_Bool GOMP_has_masked_thread_num_with_end(int thread) { return omp_get_thread_num() == thread; }
void GOMP_loop_static_worksharing_end(void) {}
void GOMP_single_end(void) {}
void GOMP_masked_end(void) {}
void GOMP_invented_later(void) {}
#else
static volatile int sink;
int main(void) {
#pragma omp parallel num_threads(2) /* @plain */
    {
        work(__real__ GOMP_loop_static_worksharing(11) ? 200 : 100); /* @loop */
        GOMP_barrier_ext(CLOSES_WORKSHARING);
        if (GOMP_single_start()) work(100); /* @single */
        GOMP_barrier_ext(CLOSES_WORKSHARING);
        /* With nowait, nothing tells where the loop ends and the rest of the region begins. */
        sink = __imag__ GOMP_loop_static_worksharing(12);
        work(100);
        GOMP_barrier_ext(EXPLICIT); /* @barrier */
        GOMP_reduction_start(), work(100), GOMP_reduction_end(); /* @reduction */
    }
#pragma omp parallel num_threads(2) /* @ended */
    {
        work(50 * __imag__ GOMP_loop_static_worksharing_start(13)); /* @ended_loop */
        GOMP_loop_static_worksharing_end();
        if (GOMP_single_start_with_end()) work(100), GOMP_single_end(); /* @ended_single */
        if (GOMP_has_masked_thread_num_with_end(0)) work(100), GOMP_masked_end(); /* @masked */
        work(100);
        GOMP_invented_later();
    }
    return sink != 2;
}
#endif
