/* Takes all the address space that its limit allows, as a solver does that sizes its work arrays by trying. */
#include "work.h"
#include <omptop.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static void grow_stack(void) {
    volatile char room[1 << 18];
    for (unsigned i = 0; i < sizeof room; i += 1024) room[i] = 0;
}

int main(void) {
#pragma omp parallel num_threads(2) /* @before */
    work(100);
    void (*volatile grow)(void) = grow_stack;
    grow();
    setrlimit(RLIMIT_AS, &(struct rlimit){4UL << 30, 4UL << 30});
    for (size_t bytes = 1 << 30; bytes >= 4096; bytes /= 2)
        while (mmap(0, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) {}
    for (int i = 0; i < 50000; i++) {
        char name[32];
        snprintf(name, sizeof name, "block%d", i);
        omptop_begin(name), omptop_end(name);
    }
    return write(1, "ok\n", 3) != 3;
}
