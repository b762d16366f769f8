/* Its fault comes from outside, by the CPUs that it is given. */
#include "fault.h"
int main(void) {
    for (int step = 0; step < 4; step++) {
#pragma omp parallel num_threads(2)
        compute(75);
    }
    return 0;
}
