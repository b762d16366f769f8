/* Regions for a trace of memory accesses. It prints where `mark` and the agent's code lie, and stores to
 * `mark` before and after the regions that count. Every thread enters every construct, so all paths are known. */
#include <omp.h>
#include <omptop.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static volatile int mark, sink;
static omp_lock_t lock;

__attribute__((noinline)) static void region(void) {
#pragma omp parallel
    {
        omptop_begin("inside");
#pragma omp for schedule(static)
        for (int i = 0; i < 64; i++) (void)sink;
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 64; i++) (void)sink;
#pragma omp critical
        (void)sink;
        omp_set_lock(&lock), omp_unset_lock(&lock);
#pragma omp barrier
        omptop_end("inside");
    }
}

static void print_places(void) {
    char line[4096];
    unsigned long start = 0, end = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        if (strstr(line, "r-xp") && strstr(line, "libomptop")) sscanf(line, "%lx-%lx", &start, &end);
    fprintf(stderr, "places %lx %lx %lx\n", (unsigned long)&mark, start, end);
}

int main(int count, char **arguments) {
    (void)count;
    int rounds[] = {3, atoi(arguments[1])};
    omp_init_lock(&lock);
    print_places();
    for (volatile int part = 0; part < 2; part++) {
        for (volatile int round = 0; round < rounds[part]; round++) region();
        mark = 1;
    }
    return 0;
}
