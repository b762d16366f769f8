/* Each rank forks one worker and starts another as a program. */
#include "work.h"
#include <mpi.h>
#include <sys/wait.h>
#include <unistd.h>
static void step(void) {
#pragma omp parallel num_threads(1) /* @region */
    work(10);
}
int main(int count, char **words) {
    if (count > 1) return step(), 0;
    MPI_Init(&count, &words);
    for (int worker = 0; worker < 2; worker++) {
        if (fork() == 0) {
            if (worker == 1) execl(words[0], words[0], "worker", NULL);
            step();
            _exit(0);
        }
        wait(NULL);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
