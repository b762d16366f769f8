// What must come out the same from every form of debug information.
#include "work.h"

volatile int sink;

void unused() {
#pragma omp parallel
    sink = 7;
}

namespace grid {
struct Mesh {
    __attribute__((noinline)) void smooth(int ms) { /* @smooth */
#pragma omp parallel num_threads(2) /* @region */
        work(ms);
        sink = 1;
    }
};
} // namespace grid

__attribute__((always_inline)) static inline void inlined() { /* @inlined */
    grid::Mesh().smooth(sink);
    sink = 2;
}

__attribute__((cold, noinline)) void complain() { sink = 3; }

__attribute__((noinline)) void add(long *to, long count) {
    if (count < 2) return;
#pragma omp task /* @left */
    add(to, count / 2);
#pragma omp task /* @right */
    add(to + count / 2, count - count / 2);
#pragma omp taskwait /* @taskwait */
    to[0]++;
}

__attribute__((noinline)) void step() { /* @step */
    inlined();
    if (__builtin_expect(sink == 2, 0)) {
        complain();
        grid::Mesh().smooth(0);
        complain();
    }
}

int main() {
    static long values[8];
    step();
#pragma omp parallel num_threads(2) /* @team */
#pragma omp single
    add(values, sink + 5);
    return 0;
}
