/* Taskloops on as many threads, and the first with as many tasks, as it is told. A runtime splits a large one
 * by tasks of its own, and runs tasks at once on one thread or when its queue is full. */
#include <stdlib.h>

static volatile int sink;

int main(int argc, char **argv) {
    (void)argc;
    int tasks = atoi(argv[2]);
#pragma omp parallel num_threads(atoi(argv[1]))
#pragma omp single
    {
#pragma omp taskloop num_tasks(tasks) /* @plain */
        for (int i = 0; i < 20000; i++) sink = i;
#pragma omp taskloop num_tasks(30) /* @outer */
        for (int i = 0; i < 30; i++) {
#pragma omp task /* @child */
            sink = i;
#pragma omp taskloop num_tasks(25) /* @inner */
            for (int j = 0; j < 100; j++) sink = j;
        }
    }
    return 0;
}
