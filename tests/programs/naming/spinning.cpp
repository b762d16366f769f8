// Namesakes that have no row and are only sampled, and the body of a task.
#include <time.h>

static volatile double sink;

#define SPIN(amount)                                                       \
    for (clock_t end = clock() + CLOCKS_PER_SEC / 6; clock() < end;)       \
        for (int i = 0; i < 200000; i++) sink = sink + amount

__attribute__((noinline)) void spin(float amount) { SPIN(amount); }
__attribute__((noinline)) void spin(double amount) { SPIN(amount); }

__attribute__((noinline)) void in_a_task() {
#pragma omp task
    SPIN(1);
#pragma omp taskwait
    sink = 0;
}

int main() {
#pragma omp parallel num_threads(1)
    {
        spin(1.0f);
        spin(1.0);
        in_a_task();
    }
}
