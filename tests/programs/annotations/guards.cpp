#include "work.h"
#include <omptop.h>

static void fail() {
    omptop::Region region(std::string("thro") + "wing");
    work(100);
    throw 1;
}

int main() {
    omptop::Region all("all");
#pragma omp parallel num_threads(2)
    try {
        fail();
    } catch (int) {
        omptop::Region region("caught");
        work(50);
    }
}
