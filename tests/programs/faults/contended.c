#include "fault.h"
int main(int argc, char **argv) {
#pragma omp parallel num_threads(4)
    for (int step = 0; step < 2; step++) {
        if (MENDED) work(75);
#pragma omp critical /* @fault */
        if (!MENDED) work(75);
#pragma omp barrier
    }
    return 0;
}
