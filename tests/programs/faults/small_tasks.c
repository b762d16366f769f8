#include "fault.h"
static _Thread_local volatile int sink;
int main(int argc, char **argv) {
    int tasks = MENDED ? 20 : 400000;
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int task = 0; task < tasks; task++) {
#pragma omp task /* @fault */
        for (int i = 0; i < 8000000 / tasks; i++) sink = i;
    }
    return 0;
}
