/* Each function ends in its construct, so that the compiler jumps to the runtime instead of calling it. */
#include "work.h"
static volatile int sink;
static void first(void) {
    sink++;
#pragma omp barrier /* @first */
}
static void second(void) {
    sink--;
#pragma omp barrier /* @second */
}
void (*volatile steps[])(void) = {first, second};
volatile int count = 2;
int main(void) {
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    {
        for (int step = 0; step < count; step++) steps[step]();
#pragma omp taskwait /* @last */
    }
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(2) /* @nested */
    work(10);
    return 0;
}
