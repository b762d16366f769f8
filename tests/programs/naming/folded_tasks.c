/* With -flto GCC folds the last task's body into a jump, at whose address the body before it leaves a row. */
long total, values[256];
void visit(long *left, long *right, long count) {
    if (count < 4) {
        total += *left + *right;
        return;
    }
    count /= 4;
    long *left_b = left + count, *right_b = right + count, *left_c = left_b + count, *right_c = right_b + count;
#pragma omp task /* @a */
    visit(left, right, count);
#pragma omp task /* @b */
    visit(left_b, right_b, count);
#pragma omp task /* @c */
    visit(left_c, right_c, count);
#pragma omp taskwait
    total++;
}
int main(int count, char **arguments) {
#pragma omp parallel num_threads(1)
    visit(values, values + 9, count * 64);
    return total < 0;
}
