#include "work.h"
#include <omptop.h>
#include <string.h>

static void visit(const char *name) { omptop_begin(name), omptop_end(name); }

int main(void) {
    static char name[100001];
    memset(name, 'x', sizeof name - 1);
    visit(name);
    name[sizeof name - 2] = 'y';
    visit(name);
    visit("caf\xe9"), visit("océan"), visit(""), visit(NULL);
    visit(strcpy(name, "same")), visit("same");
#pragma omp parallel num_threads(4)
    for (int i = 0; i < 200; i++) {
        char own[32];
        snprintf(own, sizeof own, "raced %d", (i + 50 * omp_get_thread_num()) % 200);
        visit(own);
    }
    return 0;
}
