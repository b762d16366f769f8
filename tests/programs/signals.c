/* Counts SIGUSR1 until a line comes, answers SIGUSR2, and puts SIGTERM off if asked to. */
#include "work.h"
#include <signal.h>
#include <unistd.h>

static volatile sig_atomic_t received;

static void count(int number) { received += number == SIGUSR1; }
static void answer(int number) { if (write(1, "marker\n", 7) != 7) _exit(number); }

int main(int argc, char **argv) {
    (void)argv;
    signal(SIGUSR1, count);
    signal(SIGUSR2, answer);
    if (argc > 1) signal(SIGTERM, count);
#pragma omp parallel num_threads(2) /* @region */
    work(10);
    printf("%d\n", (int)getpid()), fflush(stdout);
    getchar();
    printf("%d\n", (int)received);
    return 0;
}
