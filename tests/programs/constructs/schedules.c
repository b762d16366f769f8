/* Each loop has a trip count of its own, by which the test finds it. */
#include "work.h"
static volatile int sink;
static volatile unsigned long long high = 1ULL << 63;
static int grid[17][3];
static void orphan(void) {
#pragma omp for schedule(dynamic, 4)
    for (int i = 0; i < 19; i++) (void)sink;
}
int main(void) {
    long sum = 0;
    unsigned long long base = high;
#pragma omp parallel num_threads(3)
    {
#pragma omp for schedule(guided, 2)
        for (int i = -50; i < 51; i++) (void)sink;
#pragma omp for schedule(runtime) nowait
        for (int i = 306; i > 0; i -= 3) (void)sink;
#pragma omp for schedule(monotonic : dynamic, 5)
        for (unsigned long long i = base - 100; i < base + 106; i += 2) (void)sink;
#pragma omp for schedule(guided)
        for (unsigned long long i = base + 104; i > base; i--) (void)sink;
#pragma omp for ordered schedule(static, 4)
        for (int i = 0; i < 105; i++) {
#pragma omp ordered
            (void)sink;
        }
#pragma omp for schedule(dynamic, 3) reduction(task, + : sum)
        for (int i = 0; i < 106; i++) {
#pragma omp task in_reduction(+ : sum)
            sum += i;
        }
#pragma omp for ordered(1) schedule(dynamic)
        for (int i = 0; i < 17; i++) {
#pragma omp ordered depend(sink : i - 1)
            grid[i][0] = i ? grid[i - 1][0] + 1 : 0;
#pragma omp ordered depend(source)
        }
    }
#pragma omp parallel for schedule(dynamic, 6) num_threads(3)
    for (int i = 0; i < 107; i++) (void)sink;
#pragma omp parallel for schedule(runtime) num_threads(2)
    for (int i = 0; i < 108; i++) (void)sink;
#pragma omp parallel for schedule(dynamic, 6) num_threads(1)
    for (int i = 0; i < 109; i++) (void)sink;
    orphan();
    printf("%ld %d\n", sum, grid[16][0]);
    return 0;
}
