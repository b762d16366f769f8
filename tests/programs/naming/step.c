/* Built several times, as different programs that have the same functions on the same lines. */
#include <unistd.h>
__attribute__((noinline)) void leaf(void) {
#pragma omp task /* @leaf */
    usleep(100);
    usleep(1);
}
__attribute__((noinline)) void solve(void) {
#pragma omp parallel num_threads(1) /* @solve */
    {
#pragma omp task /* @left */
        leaf();
#pragma omp task /* @right */
        leaf();
    }
    usleep(1);
}
int main(void) {
    for (int round = 0; round < ROUNDS; round++) solve();
    return 0;
}
