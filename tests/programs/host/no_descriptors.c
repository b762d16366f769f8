/* New rows come while the program may open no file, and again afterwards. */
#include <omptop.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

static void name_regions(const char *when, int count) {
    char name[32];
    for (int i = 0; i < count; i++) sprintf(name, "%s %d", when, i), omptop_begin(name), omptop_end(name);
}

int main(void) {
    struct rlimit usual;
    name_regions("first", 1);
    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max});
    name_regions("meanwhile", 2000);
    setrlimit(RLIMIT_NOFILE, &usual);
    usleep(60000);
    name_regions("later", 2000);
}
