// Different functions that have one bare name. Each region runs a different number of times.
static volatile int sink;
#define REGION _Pragma("omp parallel num_threads(1)") sink = 1; sink = 2
#define APART __attribute__((noinline))

namespace ocean {
static void step() { REGION; } /* @ocean */
}
namespace ice {
static void step() { REGION; } /* @ice */
}

APART void scale(int) { REGION; }
APART void scale(double) { REGION; }

namespace {
template <class T> struct Mesh {
    APART void smooth() { REGION; }
};
} // namespace

template <class Body> void for_each(int count, Body body) {
#pragma omp parallel for num_threads(1) /* @each */
    for (int i = 0; i < count; i++) body(i);
    sink = 3;
}

APART void alone(long) { REGION; }

int main() {
    auto first = [](int) APART { REGION; }; /* @first */
    auto second = [](int) APART { REGION; }; /* @second */
    for (int round = sink; round < 11; round++) {
        if (round < 1) ocean::step();
        if (round < 2) ice::step();
        if (round < 3) scale(round);
        if (round < 4) scale(round * 0.5);
        if (round < 5) Mesh<float>().smooth();
        if (round < 6) Mesh<double>().smooth();
        if (round < 7) for_each(2, [](int i) { sink = i; }); /* @even */
        if (round < 8) for_each(2, [](int i) { sink = i * i; }); /* @uneven */
        if (round < 9) first(round);
        if (round < 10) second(round);
        alone(round);
    }
}
