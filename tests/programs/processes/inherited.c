/* inherited FILE: writes down the state that a process gets from its parent. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
int main(int count, char **words) {
    int is_open[64];
    for (int file = 0; file < 64; file++) is_open[file] = fcntl(file, F_GETFD) >= 0;
    FILE *out = fopen(words[1], "w");
    for (int file = 0; file < 64; file++)
        if (is_open[file]) fprintf(out, "open %d\n", file);
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action)) continue;
        if (action.sa_handler == SIG_IGN) fprintf(out, "ignored %d\n", number);
        if (sigismember(&blocked, number)) fprintf(out, "blocked %d\n", number);
    }
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit limit;
        getrlimit(resource, &limit);
        fprintf(out, "limit %d: %lu %lu\n", resource, limit.rlim_cur, limit.rlim_max);
    }
    fprintf(out, "umask %o\n", umask(0));
    fclose(out);
#pragma omp parallel
    __asm__ volatile("");
}
