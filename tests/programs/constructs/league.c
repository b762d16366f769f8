#include "work.h"
int main(int argc, char **argv) {
    (void)argc;
    work(100);
#pragma omp teams num_teams(atoi(argv[1])) thread_limit(2) /* @teams */
#pragma omp distribute parallel for num_threads(2) /* @work */
    for (int i = 0; i < 8; i++) work(50);
    work(100);
    return 0;
}
