// Instances of templates, as in Kokkos or Eigen. Each region runs a different number of times.
static volatile int sink;
#define APART __attribute__((noinline))

template <class Body> APART void forall(Body body) {
#pragma omp parallel num_threads(1)
    body();
    sink = 0;
}
template <class T> static void axpy(T *x) { forall([=] { *x *= 2; }); } /* @axpy */
#define TWICE(first, second) if (first) forall([] { sink = 1; }); if (second) forall([] { sink = 2; })

namespace {
struct Functor {
    void operator()() const { sink = 3; }
};
} // namespace

namespace algebra::detail {
template <class T, int Rows, int Columns> struct Matrix { T first; };
template <bool Fast, class Index, class M> APART void multiply_in_parallel_blocks(M *m) {
#pragma omp parallel num_threads(1) /* @blocks */
    m->first++;
    sink = 0;
}
template <class M> APART void choose_the_kernel_for_a_product(M *m) { multiply_in_parallel_blocks<true, long>(m); sink = 0; }
template <class M> APART void evaluate_an_expression_into(M *m) { choose_the_kernel_for_a_product(m); sink = 0; }
} // namespace algebra::detail
template <class T> APART void mul() {
    algebra::detail::Matrix<T, -1, -1> m{};
    algebra::detail::evaluate_an_expression_into(&m);
    sink = 0;
}

float single;
double twofold;
int main() {
    auto generic = [](auto x) APART { /* @generic */
#pragma omp parallel num_threads(1)
        sink = x;
        sink = 0;
    };
    for (int round = sink; round < 11; round++) {
        if (round < 1) axpy(&single);
        if (round < 2) axpy(&twofold);
        TWICE(round < 3, round < 4); /* @twice */
        if (round < 5) forall(Functor());
        if (round < 6) mul<float>();
        if (round < 7) mul<double>();
        if (round < 8) generic(round);
        if (round < 9) generic(round * 0.5);
        // These have the same code, which GCC can fold.
        if (round < 10) forall([] { sink = 4; }); /* @same */
        forall([] { sink = 4; }); /* @again */
    }
}
