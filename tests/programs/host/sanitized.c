/* The runtime reads every variable of the environment when it starts. */
static volatile int word;

int main(void) {
#pragma omp parallel num_threads(2) /* @region */
    word = 1;
}
