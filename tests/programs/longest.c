/* Visits of known lengths. The argument picks the case. */
#include "work.h"
#include <omptop.h>
#include <string.h>

static void region(const char *name, int ms) {
    omptop_begin(name);
    work(ms);
    omptop_end(name);
}

static void constructs(void) {
    for (int step = 0; step < 3; step++) {
        int ms = step == 1 ? 200 : 80;
#pragma omp parallel num_threads(2) /* @team */
        {
#pragma omp for schedule(dynamic) /* @loop */
            for (int i = 0; i < 2; i++) work(i ? ms : 20);
#pragma omp critical /* @critical */
            work(50);
        }
        work(100);
    }
}

static void descend(int depth) {
    omptop_begin("recursive");
    work(60);
    if (depth) descend(depth - 1);
    omptop_end("recursive");
}

static void regions(void) {
    region("reset", 300);
    omptop_begin("across");
    work(200);
    omptop_reset();
    work(100);
    omptop_end("across");
    region("reset", 50);

    descend(2);
    descend(0);

    omptop_begin("paused");
    work(50);
    omptop_pause();
    work(200);
    omptop_resume();
    work(50);
    omptop_end("paused");

    omptop_begin("first");
    omptop_begin("overlapping");
    work(60);
    omptop_end("first");
    work(60);
    omptop_end("overlapping");
}

static void tasks(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int i = 1; i <= 3; i++) {
#pragma omp task /* @tied */
        work(50 * i);
#pragma omp task untied /* @untied */
        {
            work(40);
#pragma omp taskyield
            work(40);
        }
    }
}

/* Each line of input leads one step further. */
static void open_visits(void) {
    region("open", 20);
    omptop_begin("open");
#pragma omp parallel num_threads(2) /* @ended */
    work(100);
    omptop_begin("inner");
    puts("waiting");
    fflush(stdout);
    getchar();
    omptop_reset();
    puts("reset");
    fflush(stdout);
    getchar();
}

int main(int argc, char **argv) {
    if (!strcmp(argv[1], "constructs")) constructs();
    if (!strcmp(argv[1], "regions")) regions();
    if (!strcmp(argv[1], "tasks")) tasks();
    if (!strcmp(argv[1], "open")) open_visits();
    return 0;
}
