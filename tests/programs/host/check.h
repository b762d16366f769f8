/* A program made of cases. Its first argument picks one, and it prints "ok" if all is well. */
#define _GNU_SOURCE
#include "work.h"
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (printf("failed: %s\n", #condition), fflush(stdout), _exit(1)))
#define CASE(name) if (!strcmp(arguments[1], #name)) name(), found = 1;
#define MAIN(cases) \
    int main(int count, char **words) { \
        int found = 0; \
        arguments = words; \
        cases \
        return CHECK(found), puts("ok") < 0; \
    }

static char **arguments;
