// Scope guards, names made at run time, and a warm-up that is left out of the profile.
//
//   c++ -O2 -g -fopenmp -I"$(omptop paths --include)" regions.cpp -o regions
//   omptop run -- ./regions
#include <omptop.h>

#include <cmath>
#include <iostream>
#include <string>
#include <vector>

using Grid = std::vector<double>;

static void smooth(Grid &grid) {
    omptop::Region region("smooth");
#pragma omp parallel for
    for (std::size_t cell = 0; cell < grid.size(); cell++) grid[cell] = std::cos(grid[cell] + 1);
}

static void cycle(std::vector<Grid> &levels) {
    for (std::size_t level = 0; level < levels.size(); level++) {
        omptop::Region region("level " + std::to_string(level));
        smooth(levels[level]);
    }
}

int main() {
    std::vector<Grid> levels{Grid(1 << 20), Grid(1 << 18), Grid(1 << 16)};
    cycle(levels);
    omptop_reset();
    for (int step = 0; step < 30; step++) cycle(levels);
    std::cout << "first cell: " << levels[0][0] << '\n';
    omptop_print();
}
