// Builds against Caliper, or against caliper_mock.cpp with -DMOCK.
#include "work.h"
#ifdef MOCK
#include "caliper_mock.h"
#else
#include <caliper/cali.h>
#endif

static void solve() {
    cali::Function function("solve");
    cali::Loop loop("steps");
#pragma omp parallel num_threads(2)
    {
        cali::ScopeAnnotation scope("inside");
        work(100);
    }
    loop.end();
    work(50);
}

int main() {
    cali_begin_phase("run");
    solve();
    cali_begin_string(cali_find_attribute("loop"), "sweeps");
    cali_begin_string_byname("colour", "red");
    cali_begin_region("sweep"), work(50), cali_end_region("sweep");
    cali_end_byname("colour");
    cali_end_byname("loop");
    cali_end_phase("run");
    work(100);
}
