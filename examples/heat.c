// Heat flowing through a steel plate whose upper third lies in a furnace.
//
//   cc -O2 -g -fopenmp heat.c -o heat
//   ./heat [STEPS]        without STEPS it runs for five minutes
//
// One of its loops leaves threads waiting. Find it with omptop, and mend it by changing one word.

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIZE = 1024, FURNACE_ROWS = SIZE / 3, DEFAULT_SECONDS = 300 };

static const double AIR = 293.0, FURNACE = 1500.0; // kelvin

typedef double Plate[SIZE][SIZE];

static void conduct(Plate from, Plate to) {
#pragma omp parallel for
  for (int y = 1; y < SIZE - 1; y++)
    for (int x = 1; x < SIZE - 1; x++)
      to[y][x] = 0.2 * (from[y][x] + from[y - 1][x] + from[y + 1][x] + from[y][x - 1] + from[y][x + 1]);
}

// Radiation goes with the fourth power, so the implicit step needs Newton's method.
static double absorb(double before) {
  const double rate = 1e-13, furnace4 = FURNACE * FURNACE * FURNACE * FURNACE;
  double t = before;
  for (int i = 0; i < 8; i++) {
    double cube = t * t * t;
    t -= (t - before + rate * (cube * t - furnace4)) / (1 + 4 * rate * cube);
  }
  return t;
}

static double cool(double before) { return before + 1e-4 * (AIR - before); }

static void radiate(Plate plate) {
#pragma omp parallel for schedule(static)
  for (int y = 0; y < SIZE; y++)
    for (int x = 0; x < SIZE; x++)
      plate[y][x] = y < FURNACE_ROWS ? absorb(plate[y][x]) : cool(plate[y][x]);
}

static void insulate_edges(Plate plate) {
  for (int i = 0; i < SIZE; i++) {
    plate[0][i] = plate[1][i];
    plate[SIZE - 1][i] = plate[SIZE - 2][i];
  }
  for (int i = 0; i < SIZE; i++) {
    plate[i][0] = plate[i][1];
    plate[i][SIZE - 1] = plate[i][SIZE - 2];
  }
}

static void advance(Plate from, Plate to) {
  conduct(from, to);
  insulate_edges(to);
  radiate(to);
}

static double mean_temperature(Plate plate) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int y = 0; y < SIZE; y++)
    for (int x = 0; x < SIZE; x++)
      sum += plate[y][x];
  return sum / (SIZE * SIZE);
}

static void fill(Plate plate, double temperature) {
#pragma omp parallel for
  for (int y = 0; y < SIZE; y++)
    for (int x = 0; x < SIZE; x++)
      plate[y][x] = temperature;
}

int main(int argc, char **argv) {
  char *rest = "";
  long steps = argc > 1 ? strtol(argv[1], &rest, 10) : 0;
  if (argc > 2 || *rest || (argc > 1 && steps < 1)) {
    fprintf(stderr, "usage: %s [STEPS], with STEPS a whole number from 1\n", argv[0]);
    return 2;
  }

  static Plate plates[2];
  double start = omp_get_wtime();
  fill(plates[0], AIR);
  long step = 0;
  while (steps ? step < steps : omp_get_wtime() - start < DEFAULT_SECONDS) {
    advance(plates[step % 2], plates[(step + 1) % 2]);
    step++;
    if (step % 10 == 0 && mean_temperature(plates[step % 2]) > FURNACE) {
      fprintf(stderr, "the solver diverged at step %ld\n", step);
      return 1;
    }
  }
  printf("%ld steps in %.2f s, mean temperature %.3f K\n", step, omp_get_wtime() - start,
         mean_temperature(plates[step % 2]));
  return 0;
}
