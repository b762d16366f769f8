/* Gives up root's privileges before its first region. */
#include <unistd.h>
int main(void) {
    if (setuid(65534)) return 1;
#pragma omp parallel
    __asm__ volatile("");
}
