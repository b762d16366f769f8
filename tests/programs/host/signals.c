/* Ordinary uses of signals, none of which may notice a sampler. */
#include "check.h"
#include <aio.h>
#include <errno.h>
#include <fcntl.h>
#include <omptop.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <ucontext.h>

static void burn(int ms) {
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (volatile int i = 0; i < 20000; i++) {}
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 < ms);
}
static void compute(int ms) {
#pragma omp parallel num_threads(2)
    burn(ms);
}

static volatile int caught;
static void note(int number) { caught++; }

static void blocks_all(void) {
    sigset_t all, none, pending;
    sigfillset(&all), sigemptyset(&none), sigemptyset(&pending);
    sigprocmask(SIG_BLOCK, &all, NULL);
    compute(60);
    CHECK(sigpending(&pending) == 0 && sigisemptyset(&pending));
    CHECK(sigtimedwait(&all, NULL, &(struct timespec){0}) < 0 && errno == EAGAIN);
    CHECK(poll(&(struct pollfd){signalfd(-1, &all, 0), POLLIN}, 1, 0) == 0);
    compute(20);
    CHECK(pselect(0, NULL, NULL, NULL, &(struct timespec){0, 5000000}, &none) == 0);
}

static void handles_all(void) {
    for (int round = 0; round < 2; round++) {
        for (int number = 1; number <= SIGRTMAX; number++) signal(number, round ? note : SIG_DFL);
        compute(50);
    }
    CHECK(caught == 0);
}

static void sleeps_briefly(void) {
    compute(60);
    for (int i = 0; i < 3000; i++) CHECK(ppoll(NULL, 0, &(struct timespec){0, 1000}, NULL) == 0);
}

/* With an inaccessible page below it. */
static char *guarded_stack(size_t bytes) {
    char *start = mmap(NULL, 65536 + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return mprotect(start, 65536, PROT_NONE), start + 65536;
}

static void burn_in_handler(int number) {
    stack_t now;
    CHECK(sigaltstack(NULL, &now) == 0 && now.ss_flags == SS_ONSTACK);
    burn(60);
}
static void has_a_small_signal_stack(void) {
    stack_t small = {guarded_stack(getauxval(AT_MINSIGSTKSZ) + 2048), 0, getauxval(AT_MINSIGSTKSZ) + 2048}, old;
    compute(20);
    CHECK(sigaltstack(&small, &old) == 0 && old.ss_flags == SS_DISABLE);
    CHECK(sigaltstack(NULL, &old) == 0 && old.ss_sp == small.ss_sp && old.ss_size == small.ss_size && !old.ss_flags);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = burn_in_handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    CHECK(sigaltstack(NULL, &old) == 0 && old.ss_flags == SS_DISABLE);
    CHECK(sigaltstack(&(stack_t){small.ss_sp, 0, 16}, NULL) < 0 && errno == ENOMEM);
    compute(20);
}

static void burn_on_little_stack(void) { burn(100); }
static void has_a_small_coroutine(void) {
    static ucontext_t outer, inner;
    compute(10);
    getcontext(&inner);
    inner.uc_stack = (stack_t){guarded_stack(512), 0, 512}, inner.uc_link = &outer;
    makecontext(&inner, burn_on_little_stack, 0);
    swapcontext(&outer, &inner);
}

/* glibc does these by signals of its own. The first thread comes after the sampler has started. */
static void *wait_for_ever(void *none) { for (;;) pause(); }
static void sets_ids_and_cancels(void) {
    pthread_t waiter;
    void *result;
    omptop_begin("early");
    pthread_create(&waiter, NULL, wait_for_ever, NULL);
    burn(60);
    CHECK(setgid(getgid()) == 0 && setuid(getuid()) == 0);
    CHECK(pthread_cancel(waiter) == 0 && pthread_join(waiter, &result) == 0 && result == PTHREAD_CANCELED);
    omptop_end("early");
}

/* Each of these computes for 400 ms. */
static void reads_in_the_background(void) {
    static char byte;
    static struct aiocb request = {.aio_buf = &byte, .aio_nbytes = 1};
    omptop_begin("early");
    request.aio_fildes = open("/dev/zero", O_RDONLY);
    CHECK(aio_read(&request) == 0);
    burn(400);
    omptop_end("early");
}
static void *live_briefly(void *none) { return omptop_begin("brief"), burn(2), omptop_end("brief"), none; }
static void has_brief_threads(void) {
    pthread_t thread;
    for (int i = 0; i < 200; i++) pthread_create(&thread, NULL, live_briefly, NULL), pthread_join(thread, NULL);
}
/* A signal waits while the thread is in the kernel, and the timer counts the periods that pass meanwhile. */
static void makes_long_system_calls(void) {
    omptop_begin("kernel");
    for (clock_t start = clock(); clock() - start < 0.4 * CLOCKS_PER_SEC;)
        munmap(mmap(NULL, 64 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0), 64 << 20);
    omptop_end("kernel");
}

static void executes(void) {
    compute(60);
    execl("/bin/sh", "sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done; echo ok", NULL);
}

/* A time-out leaves a loop by siglongjmp, mostly from inside the agent. New names keep it on its slow paths too. */
static sigjmp_buf out;
static void leave(int number) { siglongjmp(out, 1); }
static void jumps_out(void) {
    static char names[3000][16];
    static volatile int round, made;
    for (int i = 0; i < 3000; i++) sprintf(names[i], "name %d", i);
    signal(SIGALRM, leave);
    for (omptop_begin("rounds"); round < 200; round++) {
        if (!sigsetjmp(out, 1))
            for (ualarm(50 + round, 0);; made += round % 2) omptop_begin(names[made % 3000]), omptop_end(names[made % 3000]);
        omptop_end(names[made % 3000]);
    }
    omptop_end("rounds");
    for (volatile int step = 0; step < 100; step++) {
#pragma omp parallel num_threads(2) /* @after */
        work(1);
    }
}

/* With OMPTOP_DRILL=panic, the agent fails in one of these regions. */
static void stays_cancellable(void) {
    int state;
    sigset_t mask;
    char name[16];
    for (int i = 0; i < 20; i++) sprintf(name, "name %d", i), omptop_begin(name), omptop_end(name);
    CHECK(pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &state) == 0 && state == PTHREAD_CANCEL_ENABLE);
    CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && !sigismember(&mask, SIGINT));
}

MAIN(CASE(blocks_all) CASE(handles_all) CASE(sleeps_briefly) CASE(has_a_small_signal_stack) CASE(has_a_small_coroutine)
     CASE(sets_ids_and_cancels) CASE(executes) CASE(jumps_out) CASE(stays_cancellable)
     CASE(reads_in_the_background) CASE(has_brief_threads) CASE(makes_long_system_calls))
