/* ends HOW: a region, a tenth of a second alone, and then one way to end. */
#define _GNU_SOURCE
#include "work.h"
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *step(void *unused) {
#pragma omp parallel num_threads(1) /* @region */
    work(1);
    return unused;
}

static void *late_step(void *unused) { return work(100), step(unused); }

static void leave(int status) { _exit(status & 0); }

#define IS(name) !strcmp(words[1], name)

int main(int count, char **words) {
    char *truth[] = {"true", NULL};
    pthread_t thread;
    if (IS("pthread_exit")) pthread_create(&thread, NULL, late_step, NULL), pthread_exit(NULL);
    step(NULL);
    work(100);
    if (IS("_exit")) _exit(0);
    if (IS("_Exit")) _Exit(0);
    if (IS("quick_exit")) quick_exit(0);
    if (IS("handler")) signal(SIGTERM, leave), raise(SIGTERM);
    if (IS("daemon") && !daemon(1, 1)) return 0;
    if (IS("execv")) execv("/bin/true", truth);
    if (IS("execvp")) execvp("true", truth);
    if (IS("execve")) execve("/bin/true", truth, truth + 1);
    if (IS("fexecve")) fexecve(open("/bin/true", O_RDONLY), truth, environ);
    if (IS("execle")) execle("/bin/sh", "sh", "-c", "[ $#$X = 31 ]", "", "", "", "", NULL, (char *[]){"X=1", NULL});
    if (IS("long")) execlp("sh", "sh", "-c", "[ $# = 12 ]", "", "", "", "", "", "", "", "", "", "", "", "", "", NULL);
    if (IS("again")) execl(words[0], words[0], "_exit", NULL);
    if (IS("failed") && (execl("/missing", "missing", NULL) != -1 || errno != ENOENT)) return 1;
    for (int child = 0; IS("vfork") && child < 2; child++) {
        if (vfork() == 0) execv(child ? "/missing" : "/bin/true", truth), _exit(0);
        wait(NULL);
    }
    step(NULL);
    raise(SIGKILL);
}
