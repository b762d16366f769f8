/* As short as a program with a parallel region can be. */
static volatile int sink;
int main(void) {
#pragma omp parallel
    (void)sink;
    return 0;
}
