/* Calls the agent in the ways that need no wrapping. Without OpenMP it has a function of its own in that one's place. */
#include <omptop.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef _OPENMP
int omp_get_max_threads(void) {
    return 1;
}
#endif

int main(void) {
    omptop_begin("all");
    omptop_pause();
    omptop_resume();
#pragma omp parallel
    usleep(1000);
    if (fork() == 0) return 0;
    wait(NULL);
    omptop_end("all");
    return puts("hello") < 0;
}
