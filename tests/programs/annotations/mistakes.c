#include "work.h"
#include <omptop.h>
int main(void) {
#pragma omp parallel num_threads(2)
    {
        for (int i = 0; i < 1000; i++) omptop_end("unmatched");
        omptop_begin("left open");
    }
    for (int i = 0; i < 2; i++) {
        omptop_begin("first"), omptop_begin("second");
        work(50);
        omptop_end("first");
        work(50);
        omptop_end("second");
    }
    omptop_begin("after"), work(100), omptop_end("after");
    return 0;
}
