/* Raises most host events, while it watches errno and reuses descriptors. */
#include "work.h"
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

int main(void) {
    int sum = 0, token = 0;
    omp_nest_lock_t lock;
    omp_init_nest_lock(&lock);
    for (int descriptor = 3; descriptor < 64; descriptor++) close(descriptor);
    int data = open("data", O_WRONLY | O_CREAT, 0600);
    if (chdir("/")) return 1;
    for (int step = 0; step < 20; step++) {
#pragma omp parallel num_threads(4) /* @region */
        {
#pragma omp for schedule(dynamic, 5) reduction(+ : sum) /* @loop */
            for (int i = 0; i < 40; i++) sum += i;
#pragma omp single
            for (int i = 0; i < 3; i++) {
#pragma omp task depend(inout : token) /* @task */
                token++;
            }
#pragma omp masked
            {
                errno = EDOM;
                omp_set_nest_lock(&lock), omp_set_nest_lock(&lock);
                omp_unset_nest_lock(&lock), omp_unset_nest_lock(&lock);
                if (errno != EDOM) abort();
            }
#pragma omp flush
#pragma omp parallel if (0)
            work(0);
        }
    }
#ifdef __clang__
#pragma omp error at(execution) severity(warning) message("two\nlines")
#endif
    omp_destroy_nest_lock(&lock);
    printf("%d %d %ld\n", sum, token, (long)lseek(data, 0, SEEK_END));
    return 0;
}
