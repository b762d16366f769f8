/* Counts SIGUSR1 until a line comes, and puts SIGTERM off if asked to. */
#include "work.h"
#include <signal.h>
#include <unistd.h>

static volatile sig_atomic_t received;

static void count(int number) { received += number == SIGUSR1; }

int main(int argc, char **argv) {
    (void)argv;
    signal(SIGUSR1, count);
    if (argc > 1) signal(SIGTERM, count);
#pragma omp parallel num_threads(2) /* @region */
    work(10);
    printf("%d\n", (int)getpid()), fflush(stdout);
    getchar();
    printf("%d\n", (int)received);
    return 0;
}
