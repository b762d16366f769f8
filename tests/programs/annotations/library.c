#include <omptop.h>
void begin_in_library(void) { omptop_begin("shared"); }
