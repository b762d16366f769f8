#include "work.h"
#include <omptop.h>
#include <string.h>
#include <sys/resource.h>
static void nest(int depth, int distinct) {
    char name[32];
    snprintf(name, sizeof name, "level%d", distinct ? depth : 0);
    omptop_begin(name);
    if (depth < 10000) nest(depth + 1, distinct); else work(200);
    omptop_end(name);
}
int main(int argc, char **argv) {
    char name[32];
    (void)argc;
    if (!strcmp(argv[1], "threads")) {
#pragma omp parallel num_threads(1024) /* @crowd */
        work(10);
    }
    if (!strcmp(argv[1], "nesting")) nest(1, 1);
    if (!strcmp(argv[1], "recursion")) nest(1, 0);
    for (int i = 0; i < 1000000; i++) {
        if (!strcmp(argv[1], "unended")) omptop_begin("unended");
        if (!strcmp(argv[1], "names")) snprintf(name, sizeof name, "cell%d", i), omptop_begin(name), omptop_end(name);
    }
#pragma omp parallel num_threads(2) /* @after */
    work(100);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss / 1024);
    return 0;
}
