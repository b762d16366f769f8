/* Uses of the dynamic loader beside which the agent must not use it. */
#include "check.h"
#include <dlfcn.h>
#include <link.h>
#include <omptop.h>
#include <semaphore.h>
#include <sys/wait.h>

static void region(int threads) {
#pragma omp parallel num_threads(threads) /* @region */
#pragma omp critical
    omptop_begin("inside"), omptop_end("inside");
}

static sem_t entered, released;
static int wait_inside(struct dl_phdr_info *module, size_t size, void *data) { return sem_post(&entered), sem_wait(&released), 1; }
static void *list_slowly(void *none) { return dl_iterate_phdr(wait_inside, none), none; }

/* The process's very first event comes while another thread holds the lock of the loader's list. */
static void beside_a_callback(void) {
    pthread_t lister;
    /* libomp itself lists the modules as it starts. */
    omp_get_max_threads();
    pthread_create(&lister, NULL, list_slowly, NULL);
    sem_wait(&entered);
    region(2);
    for (const char *name = "abcdef"; *name; name++) omptop_begin(name), omptop_end(name);
    sem_post(&released);
    pthread_join(lister, NULL);
}

static void forks_beside_a_callback(void) {
    pthread_t lister;
    int status;
    pthread_create(&lister, NULL, list_slowly, NULL);
    sem_wait(&entered);
    if (!fork()) region(2), exit(0);
    CHECK(wait(&status) > 0 && status == 0);
    sem_post(&released);
    pthread_join(lister, NULL);
}

static void keeps_dlerror(void) {
    omp_get_max_threads();
    CHECK(!dlopen("libmissing.so", RTLD_NOW));
#pragma omp parallel num_threads(2) /* @error */
#pragma omp critical
    work(1);
    const char *error = dlerror();
    CHECK(error && strstr(error, "libmissing.so"));
}

static volatile int done;
static void *unload(void *none) {
    while (!done) dlclose(dlopen(arguments[2], RTLD_NOW));
    return none;
}
static void beside_unloading(void) {
    pthread_t unloaders[2];
    for (int i = 0; i < 2; i++) pthread_create(&unloaders[i], NULL, unload, NULL);
    for (int i = 0; i < 1000; i++) region(2);
    done = 1;
    for (int i = 0; i < 2; i++) pthread_join(unloaders[i], NULL);
}

/* However it is obtained, a function has one address. */
static void (*volatile in_data)(omp_lock_t *) = omp_set_lock;
static void addresses_agree(void) {
    CHECK(in_data == omp_set_lock && dlsym(RTLD_DEFAULT, "omp_set_lock") == omp_set_lock);
    Dl_info found;
    Elf64_Sym *symbol;
    CHECK(dladdr(omp_set_lock, &found) && !strstr(found.dli_fname, "omptop") && found.dli_saddr == omp_set_lock);
    CHECK(dlsym(dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD), found.dli_sname) == omp_set_lock);
    CHECK(dladdr1(dlclose, &found, (void **)&symbol, RTLD_DL_SYMENT) && !strcmp(found.dli_sname, "dlclose"));
    CHECK((char *)found.dli_fbase + symbol->st_value == (char *)dlclose);
    region(2);
}

MAIN(CASE(beside_a_callback) CASE(forks_beside_a_callback) CASE(keeps_dlerror) CASE(beside_unloading) CASE(addresses_agree))
