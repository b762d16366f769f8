#include "work.h"
#include <atomic>
#include <cstdint>
#include <string>

static std::atomic<int> alive;
struct alignas(256) Wide {
    std::string text = std::string(100, 'x');
    Wide() { alive++; }
    Wide(const Wide &other) : text(other.text) { alive++; }
    ~Wide() { alive--; }
};

int main() {
    int order = 0, intact = 0, sum = 0, looped = 0;
#pragma omp parallel num_threads(3) /* @region */
#pragma omp single
    {
        Wide wide;
#pragma omp task firstprivate(wide) shared(intact) /* @copied */
        intact = wide.text.size() == 100;
#pragma omp task depend(out : order) shared(order) /* @first */
        work(100), order = order * 10 + 1;
#pragma omp task depend(inout : order) shared(order) /* @second */
        order = order * 10 + 2;
#pragma omp taskwait depend(in : order) /* @depend */
        omp_event_handle_t event;
#pragma omp task detach(event) depend(out : order) /* @detached */
        work(10);
#pragma omp task depend(in : order) shared(order) /* @after */
        order = order * 10 + 4;
        work(50), order = order * 10 + 3;
        omp_fulfill_event(event);
#pragma omp taskwait
#pragma omp taskgroup task_reduction(+ : sum) /* @group */
        for (int i = 1; i <= 4; i++) {
#pragma omp task in_reduction(+ : sum) /* @reducing */
            work(50), sum += i;
        }
#pragma omp taskloop num_tasks(40) reduction(+ : looped) /* @taskloop */
        for (int i = 0; i < 80; i++) work(2), looped++;
#pragma omp task untied /* @untied */
        for (int i = 0; i < 3; i++) {
#pragma omp task /* @child */
            work(10);
            work(30);
#pragma omp taskyield
        }
#pragma omp task if (0) /* @undeferred */
        work(50);
    }
    printf("%d %d %d %d %d\n", order, intact, sum, looped, alive.load());
    return 0;
}
