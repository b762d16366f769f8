/* An OMPT tool that declines. */
void *ompt_start_tool(unsigned version, const char *runtime) {
    (void)version, (void)runtime;
    return 0;
}
