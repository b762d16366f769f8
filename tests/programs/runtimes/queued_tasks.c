/* Tasks with dependences that are only queued, so their creation is no wait. */
int main(void) {
    static int datum;
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int i = 0; i < 20; i++) {
#pragma omp task depend(inout : datum) /* @task */
        datum++;
    }
    return datum != 20;
}
