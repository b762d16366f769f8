// GCC reaches these functions through copies of its own: a thunk, and a clone for a constant argument.
static volatile int sink;

struct First { virtual void other() {} long padding; };
struct Second { virtual void run() = 0; virtual ~Second() {} };
struct Both : First, Second {
    void run() override { /* @run */
#pragma omp parallel num_threads(1)
        sink = padding;
        sink = 0;
    }
    ~Both() { /* @end */
#pragma omp parallel num_threads(1)
        sink = padding + 1;
        sink = 0;
    }
};

template <class Body> __attribute__((noinline)) void conquer(int depth, int step, Body body) {
    if (depth <= 0) return;
#pragma omp parallel num_threads(1) /* @conquer */
    conquer(depth - step, step + sink, body);
    body();
}

int main() {
    Second *volatile both = new Both();
    both->run();
    delete both;
    conquer(3, 1, [] { sink = 0; });
}
