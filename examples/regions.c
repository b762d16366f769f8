/* Named regions inside an OpenMP loop. Later columns have more clouds, so the last thread is the slowest.
 *
 *   cc -O2 -g -fopenmp -I"$(omptop paths --include)" regions.c -lm -o regions
 *   omptop run -- ./regions
 */
#include <math.h>
#include <omptop.h>
#include <stdio.h>

enum { COLUMNS = 256, STEPS = 20 };

static double relax(double value, int levels) {
    for (int level = 0; level < levels; level++) value = cos(value + level);
    return value;
}

static double radiation(double value) {
    omptop_begin("radiation");
    value = relax(value, 4000);
    omptop_end("radiation");
    return value;
}

static double clouds(double value, int column) {
    omptop_begin("clouds");
    value = relax(value, 40 * column);
    omptop_end("clouds");
    return value;
}

int main(void) {
    static double air[COLUMNS];
    for (int step = 0; step < STEPS; step++) {
        omptop_begin("physics");
#pragma omp parallel for schedule(static)
        for (int column = 0; column < COLUMNS; column++) air[column] = clouds(radiation(air[column]), column);
        omptop_end("physics");
    }
    printf("last column: %.6f\n", air[COLUMNS - 1]);
    omptop_print();
    return 0;
}
