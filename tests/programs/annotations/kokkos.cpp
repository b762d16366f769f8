#include "work.h"
#include <Kokkos_Core.hpp>

int main(int count, char **arguments) {
    Kokkos::ScopeGuard kokkos(count, arguments);
    Kokkos::Profiling::pushRegion("step");
    Kokkos::parallel_for("fill", 1, [](int) { work(100); });
    int sum = 0;
    Kokkos::parallel_reduce("sum", 5, [](int i, int &part) { part += i; }, sum);
    Kokkos::parallel_scan("offsets", 5, [](int i, int &part, bool) { part += i; });
    Kokkos::Profiling::popRegion();
    work(100);
    printf("%d\n", sum);
}
