/* Uses Caliper only if it is there. */
__attribute__((weak)) void cali_begin_region(const char *), cali_end_region(const char *);
int main(void) {
    for (int i = 0; cali_begin_region && i < 1000; i++) cali_begin_region("probed"), cali_end_region("probed");
    return 0;
}
