#include "work.h"

void solve(void) {
#pragma omp parallel /* @solve */
    work(1);
    work(1);
}
