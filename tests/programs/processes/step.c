/* step MS [kill | clearenv]: one balanced region, as a step of a script. */
#include "work.h"
#include <signal.h>
#include <string.h>
int main(int count, char **words) {
    const char *how = count > 2 ? words[2] : "";
    if (!strcmp(how, "clearenv")) clearenv();
#pragma omp parallel /* @region */
    work(atoi(words[1]));
    if (!strcmp(how, "kill")) raise(SIGKILL);
    return 0;
}
