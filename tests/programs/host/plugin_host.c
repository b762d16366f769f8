/* Has no OpenMP of its own. Each case loads the library that the second argument names, in its own way. */
#include "check.h"
#include <dlfcn.h>

static void *run(void *library) {
    CHECK(library && ((int (*)(void))dlsym(library, "run"))());
    return library;
}
static void now(void) { run(dlopen(arguments[2], RTLD_NOW)); }
static void lazily(void) { run(dlopen(arguments[2], RTLD_LAZY)); }
static void deep_bound(void) { run(dlopen(arguments[2], RTLD_NOW | RTLD_DEEPBIND)); }
static void deep_bound_lazily(void) { run(dlopen(arguments[2], RTLD_LAZY | RTLD_DEEPBIND)); }
static void apart(void) { run(dlmopen(LM_ID_NEWLM, arguments[2], RTLD_NOW)); }

/* The runtime stays, since its threads do. */
static void again_and_again(void) {
    CHECK(dlopen("libgomp.so.1", RTLD_NOW));
    for (int i = 0; i < 300; i++) CHECK(dlclose(run(dlopen(arguments[2], RTLD_NOW))) == 0);
}

/* More copies of the runtime, one after the other, than the agent has hooks for at once. */
static void runtime_again_and_again(void) {
    for (int i = 0; i < 100; i++) CHECK(dlclose(dlopen("libgomp.so.1", RTLD_NOW)) == 0);
    now();
}

static void body(void *calls) { __atomic_fetch_add((int *)calls, 1, __ATOMIC_RELAXED); }
static void through_a_handle(void) {
    int calls = 0;
    void (*parallel)(void (*)(void *), void *, unsigned, unsigned) = dlsym(dlopen("libgomp.so.1", RTLD_NOW), "GOMP_parallel");
    parallel(body, &calls, 2, 0);
    CHECK(calls == 2);
}

MAIN(CASE(now) CASE(lazily) CASE(deep_bound) CASE(deep_bound_lazily) CASE(apart) CASE(again_and_again)
     CASE(runtime_again_and_again) CASE(through_a_handle))
