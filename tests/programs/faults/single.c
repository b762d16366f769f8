#include "fault.h"
int main(int argc, char **argv) {
#pragma omp parallel num_threads(4)
    {
#pragma omp single /* @fault */
        work(MENDED ? 0 : 400);
        work(MENDED ? 300 : 200);
    }
    return 0;
}
