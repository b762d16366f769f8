/* Valid as C89 and as C++98. */
#include <errno.h>
#include <omptop.h>

int main(void) {
    errno = EDOM;
    omptop_begin("outer");
    omptop_pause();
    omptop_resume();
    omptop_end("outer");
    return errno != EDOM;
}
