#include "work.h"
#include <omptop.h>
static volatile int calls;
__attribute__((noinline)) void enter(const char *name) { omptop_begin(name), calls++; }
__attribute__((noinline)) void kernel(void) {
#pragma omp parallel num_threads(2) /* @region */
    (void)calls;
    calls++;
}
__attribute__((noinline)) void solve(void) { kernel(), calls++; }
__attribute__((noinline)) void step(void) {
    enter("physics");
    solve();
    omptop_end("physics");
    calls++;
}
int main(void) {
    step();
    return 0;
}
