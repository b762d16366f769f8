/* Paths through inlined, recursive, over-aligned and variable-sized frames, and through the C library. */
#include "work.h"
static volatile int calls, depth = 5;
__attribute__((noinline)) void kernel(void) {
#pragma omp parallel num_threads(2) /* @region */
    (void)calls;
    calls++;
}
static inline __attribute__((always_inline)) void inlined(void) { kernel(), calls++; }
__attribute__((noinline)) void recursive(int n) {
    if (n) recursive(n - 1);
    if (n > 1) recursive(n - 2);
    inlined();
}
__attribute__((noinline)) void varying(int n) {
    _Alignas(128) volatile char aligned[64];
    volatile char scratch[n];
    aligned[0] = scratch[0] = 0;
    kernel();
    calls += aligned[0] + scratch[0];
}
/* These leave the stack pointer equal at the region, with each other's return addresses still on the stack. */
__attribute__((noinline)) void wide(int n) {
    volatile char scratch[4096 - n];
    scratch[0] = 0, varying(n), calls += scratch[0];
}
__attribute__((noinline)) void narrow(int n) {
    volatile char scratch[n];
    scratch[0] = 0, varying(4096 - n), calls += scratch[0];
}
static int compare(const void *a, const void *b) { return kernel(), *(const int *)a - *(const int *)b; }
int main(void) {
    recursive(depth);
    for (int n = 16; n <= 1600; n += 16) wide(n), narrow(n), narrow(n);
    int pair[] = {2, 1};
    qsort(pair, 2, sizeof *pair, compare);
    return pair[0] - 1;
}
