/* Its malloc is not re-entrant, and raises the process's first event while it is busy. */
#include "check.h"
#include <omptop.h>
static _Alignas(16) char heap[1 << 20];
static size_t used;
static int is_busy, is_ready;
void *malloc(size_t bytes) {
    CHECK(!is_busy++);
    if (is_ready) omptop_begin("malloc"), omptop_end("malloc");
    char *block = heap + used;
    used += (bytes + 15) / 16 * 16;
    return is_busy--, block;
}
void *calloc(size_t count, size_t bytes) { return malloc(count * bytes); }
void free(void *block) {}
int main(void) {
    is_ready = 1;
    void *volatile block = malloc(1);
    is_ready = 0;
    return puts("ok") < 0 || !block;
}
