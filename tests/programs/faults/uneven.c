#include "fault.h"
int main(int argc, char **argv) {
    omp_set_schedule(MENDED ? omp_sched_dynamic : omp_sched_static, 0);
    for (int step = 0; step < 2; step++) {
#pragma omp parallel for schedule(runtime) num_threads(4) /* @fault */
        for (int i = 0; i < 16; i++) work(i < 4 ? 90 : 10);
    }
    return 0;
}
