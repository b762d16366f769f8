#include "work.h"
#include <omptop.h>
void begin_in_library(void);
int main(void) {
    begin_in_library();
    work(100);
    omptop_end("shared");
    work(100);
    return 0;
}
