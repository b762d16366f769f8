#include "work.h"
#include <omptop.h>

#ifdef CONTROL_TOOL
/* libgomp has no such function. */
__attribute__((weak)) int omp_control_tool(int command, int modifier, void *argument);
static void control(int command) {
    if (omp_control_tool(command, 0, NULL) != 0) abort();
}
#define omptop_resume() control(1)
#define omptop_pause() control(2)
#define omptop_print() control(3)
#define omptop_reset() control(64)
#endif

static void step(const char *name) {
#pragma omp parallel num_threads(2)
    omptop_begin(name), work(100), omptop_end(name);
}

int main(void) {
    omptop_pause();
    work(100);
    omptop_resume();
    omptop_begin("all");
    step("warm-up");
    omptop_reset();
    step("step");
    omptop_pause();
    step("step");
    omptop_resume();
    printf("before\n");
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) omptop_print();
    printf("after\n");
    omptop_end("all");
    return 0;
}
