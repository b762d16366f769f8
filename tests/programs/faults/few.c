#include "fault.h"
int main(int argc, char **argv) {
    int iterations = MENDED ? 8 : 2;
#pragma omp parallel num_threads(4) /* @region */
    {
#pragma omp for schedule(dynamic) /* @fault */
        for (int i = 0; i < iterations; i++) work(1200 / iterations);
    }
    return 0;
}
