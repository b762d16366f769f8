/* Links to no thread library, and prints which of its names exist. Then it runs the plugin that it is given. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    const char *names[] = {"pthread_create", "pthread_key_create", "pthread_once", "shm_open", "timer_create", "stat64"};
    for (int name = 0; name < 6; name++) printf("%d", dlsym(RTLD_DEFAULT, names[name]) != NULL);
    void *plugin = dlopen(argv[1], RTLD_NOW);
    if (!plugin) return puts(dlerror());
    ((void (*)(void))dlsym(plugin, "run"))();
    return 0;
}
