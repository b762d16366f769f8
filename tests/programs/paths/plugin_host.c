/* Has no OpenMP runtime of its own. Runs each plugin twice, and unloads it if asked to. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    if (getenv("KEEP") && !dlopen(getenv("KEEP"), RTLD_NOW)) return 2;
    for (int i = 1; i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        if (!plugin) return puts(dlerror()), 1;
        int (*run)(void) = (int (*)(void))dlsym(plugin, "run");
        run();
        printf("%d\n", run());
        if (getenv("KEEP")) dlclose(plugin);
    }
    return 0;
}
