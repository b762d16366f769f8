#include "fault.h"
static _Thread_local volatile int sink;
int main(int argc, char **argv) {
    int regions = MENDED ? 1 : 20000;
    for (int region = 0; region < regions; region++) {
#pragma omp parallel num_threads(2) /* @fault */
        for (int i = 0; i < 4000000 / regions; i++) sink = i;
    }
    return 0;
}
