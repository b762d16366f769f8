#include "work.h"

int main(int argc, char **argv) {
#pragma omp parallel
    work(argc > 1 ? atoi(argv[1]) : 0);
    return 0;
}
