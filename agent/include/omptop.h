/* Named regions for omptop, in C and C++. Include this file; there is no library to link.
 * Without the agent each call is one test of a pointer. Before glibc 2.34, link with -ldl.
 * Define OMPTOP_DISABLE to compile the calls away.
 * SPDX-License-Identifier: MIT OR Apache-2.0 */
#ifndef OMPTOP_H
#define OMPTOP_H

#if defined(__cplusplus) && defined(__GNUC__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wold-style-cast"
#pragma GCC diagnostic ignored "-Wzero-as-null-pointer-constant"
#endif

#if defined(OMPTOP_DISABLE) || !defined(__linux__)
#define OMPTOP_CALL_(symbol, type, argument) (void)(argument)
#else
#include <dlfcn.h>
#include <errno.h>

/* The agent's function, or 1 if it is not loaded. Threads may race to store the same answer. */
static __attribute__((noinline, unused)) __UINTPTR_TYPE__ omptop_find_(__UINTPTR_TYPE__ *found, const char *symbol) {
    int error = errno;
    __UINTPTR_TYPE__ function = (__UINTPTR_TYPE__)dlsym((void *)0, symbol);
    if (!function) {
        dlerror();
        function = 1;
    }
    __atomic_store_n(found, function, __ATOMIC_RELAXED);
    errno = error;
    return function;
}

#define OMPTOP_CALL_(symbol, type, argument)                                    \
    static __UINTPTR_TYPE__ found;                                              \
    __UINTPTR_TYPE__ function = __atomic_load_n(&found, __ATOMIC_RELAXED);      \
    if (__builtin_expect(!function, 0)) function = omptop_find_(&found, symbol); \
    if (function != 1) ((void (*)(type))function)(argument)
#endif

/* Opens a region on the calling thread. Names are compared by content, and need not outlive the call. */
static __inline__ void omptop_begin(const char *name) { OMPTOP_CALL_("omptop_agent_begin", const char *, name); }
/* Closes the calling thread's innermost region of that name. */
static __inline__ void omptop_end(const char *name) { OMPTOP_CALL_("omptop_agent_end", const char *, name); }

static __inline__ void omptop_command_(int command) { OMPTOP_CALL_("omptop_agent_command", int, command); }

/* These act on the whole process. Any one thread may call them, with no barrier. */
static __inline__ void omptop_resume(void) { omptop_command_(1); }
static __inline__ void omptop_pause(void) { omptop_command_(2); }
/* Writes the table of regions to standard output. */
static __inline__ void omptop_print(void) { omptop_command_(3); }
/* Sets all counters to zero. Open regions stay open. */
static __inline__ void omptop_reset(void) { omptop_command_(64); }

#if defined(__cplusplus) && defined(__GNUC__)
#pragma GCC diagnostic pop
#endif

#ifdef __cplusplus
extern "C++" {
#include <string>

namespace omptop {

/* A region that lasts to the end of its block: omptop::Region region("solve"); */
class Region {
public:
    /* The text must stay as it is until the block ends. */
    explicit Region(const char *name) : name_(name) { omptop_begin(name_); }
    explicit Region(const std::string &name) : copy_(name), name_(copy_.c_str()) { omptop_begin(name_); }
    ~Region() { omptop_end(name_); }

private:
    Region(const Region &);
    Region &operator=(const Region &);

    std::string copy_;
    const char *name_;
};

}
}
#endif

#endif
