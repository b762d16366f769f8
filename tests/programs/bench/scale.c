/* Nanoseconds per begin and end on each of THREADS threads that take turns, cycling through ROWS names,
 * and then the process's own and shared memory in kilobytes. Usage: scale THREADS ROWS */
#include <omp.h>
#include <omptop.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    enum { PAIRS = 20000 };
    int threads = argc > 2 ? atoi(argv[1]) : 1, rows = argc > 2 ? atoi(argv[2]) : 1;
    char(*names)[16] = calloc(rows, sizeof *names), line[256];
    double sum = 0;
    long kilobytes = 0, more;
    for (int row = 0; row < rows; row++) sprintf(names[row], "row%05d", row);
#pragma omp parallel num_threads(threads)
#pragma omp critical
    {
        double best = 1e30;
        for (int round = 0; round < 4; round++) {
            double start = omp_get_wtime();
            for (int pair = 0, row = 0; pair < PAIRS; pair++, row = row + 1 == rows ? 0 : row + 1) {
                omptop_begin(names[row]), omptop_end(names[row]);
            }
            double took = omp_get_wtime() - start;
            if (took < best) best = took;
        }
        sum += best;
    }
    for (FILE *status = fopen("/proc/self/status", "r"); fgets(line, sizeof line, status);) {
        if (sscanf(line, "RssAnon: %ld", &more) == 1 || sscanf(line, "RssShmem: %ld", &more) == 1) kilobytes += more;
    }
    printf("pair %.1f\nkilobytes %ld\n", 1e9 * sum / threads / PAIRS, kilobytes);
    return 0;
}
