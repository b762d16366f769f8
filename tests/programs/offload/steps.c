#include "work.h"
static double field[1000];

__attribute__((noinline)) void fetch(void) {
#pragma omp target update from(field) /* @update */
}

int main(void) {
#pragma omp target data map(to : field) /* @data */
    {
        for (int step = 0; step < 3; step++) {
#pragma omp target teams distribute parallel for num_teams(1) /* @kernel */
            for (int i = 0; i < 1000; i++) field[i] += 1;
        }
        fetch();
    }
#pragma omp target /* @slow */
    work(200);
    void *buffer = omp_target_alloc(4000, 1); /* @alloc */
    omp_target_memcpy(buffer, field, 4000, 0, 0, 1, omp_get_initial_device()); /* @copy */
    omp_target_free(buffer, 1);
    printf("%.0f\n", field[999]);
    return 0;
}
