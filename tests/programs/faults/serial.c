#include "fault.h"
int main(int argc, char **argv) { /* @fault */
    if (!MENDED) work(400);
#pragma omp parallel num_threads(4)
    work(MENDED ? 300 : 200);
    return 0;
}
