/* Its namesake lies on the same line of a file of the same name. */
static volatile int sink;

__attribute__((noinline)) static void init(void) {
#pragma omp parallel num_threads(1)
    sink = 1;
    sink = 2;
}

void ocean(void) { init(), sink = 3; }
