/* Recursion through several sibling sites, taken in every order. Prints how often each kind of site ran. */
#include <omptop.h>
#include <stdio.h>
#include <string.h>

static int visits;
static volatile int sink;

#define APART __attribute__((noinline)) static
#define COUNT __atomic_add_fetch(&visits, 1, __ATOMIC_RELAXED)
#define THREE(site) site(0) site(1) site(2)
#define SIX(site) THREE(site) site(3) site(4) site(5)

APART void merge(int depth) {
    if (depth == 0) return;
#pragma omp task
    COUNT, merge(depth - 1);
#pragma omp task
    COUNT, merge(depth - 1);
#pragma omp taskwait
    sink = 0;
}

APART void sort(int depth) {
    if (depth == 0) return;
#pragma omp task
    COUNT, sort(depth - 1);
#pragma omp task
    COUNT, sort(depth - 1);
#pragma omp task
    COUNT, sort(depth - 1);
#pragma omp task
    COUNT, sort(depth - 1);
#pragma omp taskwait
#pragma omp task
    COUNT, merge(3);
#pragma omp task
    COUNT, merge(3);
#pragma omp taskwait
#pragma omp task
    COUNT, merge(3);
#pragma omp taskwait
    sink = 0;
}

APART void odd(int depth);
APART void even(int depth) {
    if (depth == 0) return;
#pragma omp task
    COUNT, odd(depth - 1);
#pragma omp task
    COUNT, odd(depth - 1);
#pragma omp critical
    sink = 1;
    sink = 0;
}
APART void odd(int depth) {
#pragma omp task
    COUNT, even(depth);
#pragma omp task
    COUNT, even(depth);
    sink = 0;
}

APART void groups(int depth) {
    if (depth == 0) return;
#pragma omp taskgroup
    {
#pragma omp task
        COUNT, groups(depth - 1);
#pragma omp task
        COUNT, groups(depth - 1);
    }
#pragma omp taskgroup
    {
#pragma omp task
        COUNT, groups(depth - 1);
#pragma omp task
        COUNT, groups(depth - 1);
    }
    sink = 0;
}

APART void loops(int depth) {
    if (depth == 0) return;
#pragma omp taskloop num_tasks(2)
    for (int i = 0; i < 2; i++) COUNT, loops(depth - 1);
#pragma omp taskloop num_tasks(2)
    for (int i = 0; i < 2; i++) COUNT, loops(depth - 1);
#pragma omp taskloop num_tasks(2)
    for (int i = 0; i < 2; i++) COUNT, loops(depth - 1);
    sink = 0;
}

APART void teams(int depth) {
    if (depth == 0) return;
#pragma omp parallel num_threads(1)
    COUNT, teams(depth - 1), sink = 1;
#pragma omp parallel num_threads(1)
    COUNT, teams(depth - 1), sink = 2;
#pragma omp parallel num_threads(1)
    {
        COUNT;
#pragma omp sections
        {
            teams(depth - 1);
#pragma omp section
            teams(depth - 1);
        }
    }
    sink = 0;
}

APART void regions(int depth) {
    if (depth == 0) return;
#define REGION(number) omptop_begin("part " #number), COUNT, regions(depth - 1), omptop_end("part " #number);
    SIX(REGION)
}

/* Twelve functions that call each other along a few thousand different paths. */
static void (*volatile functions[12])(int, unsigned);
APART void leaf(void) {
#pragma omp parallel num_threads(1)
    COUNT;
    sink = 0;
}
#define FUNCTION(number)                                                       \
    APART void f##number(int depth, unsigned seed) {                           \
        seed = seed * 1103515245 + 12345;                                      \
        if (depth == 0) leaf();                                                \
        else if (seed >> 30) functions[(seed >> 8) % 12](depth - 1, seed), sink = number; \
        else functions[(seed >> 9) % 12](depth - 1, seed + 1), sink = -1;      \
        sink = number;                                                         \
    }
#define TWELVE(site) SIX(site) site(6) site(7) site(8) site(9) site(10) site(11)
TWELVE(FUNCTION)

/* Twelve task sites, of which each task takes one by chance. */
APART void wander(int depth, unsigned seed) {
    seed = seed * 1103515245 + 12345;
#define TASK(number) if ((seed >> 8) % 12 == number) { _Pragma("omp task") COUNT, wander(depth - 1, seed); }
    if (depth > 0) {
        TASK(0)
        TASK(1)
        TASK(2)
        TASK(3)
        TASK(4)
        TASK(5)
        TASK(6)
        TASK(7)
        TASK(8)
        TASK(9)
        TASK(10)
        TASK(11)
    }
    sink = 0;
}

int main(int count, char **words) {
#define IS(word) (count > 1 && strcmp(words[1], word) == 0)
#define LIST(number) functions[number] = f##number;
    TWELVE(LIST)
    if (IS("teams")) teams(4);
    if (IS("regions")) regions(6);
    for (int seed = 0; IS("calls") && seed < 3000; seed++) f0(10, seed);
    if (visits == 0) {
#pragma omp parallel num_threads(2)
#pragma omp single
        {
            if (IS("sort")) sort(4);
            if (IS("mutual")) even(4);
            if (IS("groups")) groups(5);
            if (IS("loops")) loops(4);
            for (int seed = 0; IS("wander") && seed < 3000; seed++) wander(10, seed);
        }
    }
    printf("%d\n", visits);
    return 0;
}
