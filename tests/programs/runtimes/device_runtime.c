/* Plays a runtime that offloads one region. With an argument it has only the device callbacks of OpenMP 5.0, and
 * otherwise the operations of 6.0. The host is device 2. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>
enum { TARGET = 8, DATA_OP, SUBMIT, DEVICE_INITIALIZE = 12, TARGET_EMI = 33, DATA_OP_EMI, SUBMIT_EMI };
enum { NEVER = 1, ALWAYS = 5, BEGIN = 1, END, HOST = 2 };
#define CALL(event, ...) callbacks[event](__VA_ARGS__)
static void (*callbacks[64])();
static int is_old;

static int set_callback(int event, void (*callback)()) {
    if (is_old && event >= TARGET_EMI) return NEVER;
    return callbacks[event] = callback, ALWAYS;
}
static void *look_up(const char *name) { return strcmp(name, "ompt_set_callback") ? 0 : set_callback; }

static void operate(long operation, long from, long to, long bytes) {
    if (is_old) CALL(DATA_OP, 1L, 1L, operation, 0L, from, 0L, to, bytes, 0L);
    else for (long end = BEGIN; end <= END; end++) CALL(DATA_OP_EMI, end, 0L, 0L, 0L, operation, 0L, from, 0L, to, bytes, 0L);
}

int main(int count, char **words) {
    int (**(*start_tool)(unsigned, const char *))(void *, int, void *) = dlsym(RTLD_DEFAULT, "ompt_start_tool");
    is_old = count > 1;
    start_tool(201811, "a runtime")[0](look_up, HOST, 0);
    if (!is_old && callbacks[TARGET]) return 1;
    CALL(DEVICE_INITIALIZE, 1L);
    if (is_old) {
        CALL(TARGET, 1L, (long)BEGIN, 1L, 0L, 1L, 0L);
        operate(2, HOST, 1, 100), CALL(SUBMIT, 1L, 1L, 1L), operate(3, 1, HOST, 30);
        CALL(TARGET, 1L, (long)END, 1L, 0L, 1L, 0L);
    } else {
        CALL(TARGET_EMI, 1L, (long)BEGIN, 1L, 0L, 0L, 0L, 0L);
        operate(7, HOST, 1, 60), operate(25, HOST, 1, 40), operate(23, 1, HOST, 20), operate(9, 1, HOST, 10);
        operate(8, HOST, 1, 5), operate(24, HOST, 1, 2), operate(14, HOST, 1, 1);
        CALL(TARGET_EMI, 1L, (long)END, 1L, 0L, 0L, 0L, 0L);
    }
    return 0;
}
