/* Replaces malloc with one that is itself annotated. */
#include "work.h"
#include <omptop.h>
#include <string.h>
static _Alignas(64) char heap[1 << 28];
static size_t used;
static omp_lock_t lock;
static int is_ready;
static _Thread_local int is_inside;
void *aligned_alloc(size_t alignment, size_t bytes) {
    int is_shown = is_ready && !is_inside++;
    if (is_shown) omptop_begin("malloc");
    size_t start = __atomic_fetch_add(&used, bytes + alignment + 16, __ATOMIC_RELAXED) + 16;
    char *block = (char *)(((size_t)heap + start + alignment - 1) / alignment * alignment);
    ((size_t *)block)[-1] = bytes;
    if (is_shown) omptop_end("malloc");
    if (is_ready) is_inside--;
    return block;
}
void *malloc(size_t bytes) { return aligned_alloc(16, bytes); }
void *memalign(size_t alignment, size_t bytes) { return aligned_alloc(alignment, bytes); }
void *calloc(size_t count, size_t bytes) { return aligned_alloc(16, count * bytes); }
void free(void *block) { (void)block; }
void *realloc(void *old, size_t bytes) {
    size_t before = old ? ((size_t *)old)[-1] : 0;
    return memcpy(aligned_alloc(16, bytes), old ? old : "", before < bytes ? before : bytes);
}
int main(void) {
    omp_init_lock(&lock);
    is_ready = 1;
    int total = 0;
#pragma omp parallel num_threads(3) /* @region */
    {
        int *volatile one = malloc(sizeof *one);
        omp_set_lock(&lock), total += *one = 1, omp_unset_lock(&lock);
    }
    printf("%d\n", total);
    return 0;
}
