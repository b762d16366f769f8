#include "fault.h"
int main(int argc, char **argv) {
    for (int step = 0; step < 4; step++) {
#pragma omp parallel num_threads(4) /* @fault */
        work(MENDED ? 75 : omp_get_thread_num() == step ? 150 : 50);
    }
    return 0;
}
