#include "work.h"
int main(void) {
    int value = 0;
#pragma omp target nowait map(tofrom : value) /* @target */
    work(200), value++;
#pragma omp taskwait /* @wait */
#pragma omp parallel num_threads(2) /* @after */
    work(100);
    printf("%d\n", value);
    return 0;
}
