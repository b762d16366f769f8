// Call paths through inlining, recursion, templates and a tail call.
#include "work.h"

static volatile int sink;

namespace grid {
template <typename T> struct Mesh {
    __attribute__((noinline)) void smooth(T) {
#pragma omp parallel /* @smooth */
        work(1);
        sink = sink + 1;
    }
};
} // namespace grid

__attribute__((always_inline)) inline void inlined() {
    grid::Mesh<float>().smooth(sink);
    grid::Mesh<double>().smooth(sink);
}

__attribute__((noinline)) void descend(int depth) {
    if (depth > 0) descend(depth - 1);
#pragma omp parallel /* @recursive */
    work(1);
    sink = sink + 1;
}

__attribute__((noinline)) void ends_in_a_region() {
#pragma omp parallel /* @tail */
    work(1);
}

int main() {
    inlined();
    descend(sink + 3);
    ends_in_a_region();
    return 0;
}
