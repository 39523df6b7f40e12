// Placement new, statements at the head of others, and the library's tuples.
#include <new>
#include <tuple>
#include <utility>
#include <functional>
#include <bit>

struct Counted { int value; __device__ Counted(int start) : value(start * 3) {} };
struct Plain { int a, b; };
__device__ std::tuple<int, float, long> parts(int x) { return {x, x * 0.5f, 7}; }

CASE(placement_new) {
    alignas(8) char room[24];
    Counted *counted = new (room) Counted(x);
    Plain *plain = new (room + 8) Plain{x, 2};
    int *number = new (room + 16) int(x + 1);
    return counted->value + plain->a * plain->b + *number;
}
CASE(declaration_before_a_switch) {
    switch (int y = x++ % 3; y) {
    case 0: return x;
    case 1: return y + 100;
    }
    return -x;
}
CASE(declaration_before_a_range) {
    int all[3] = {x, 2, 3}, total = 0;
    for (int weight = x; int each : all) total += each * weight++;
    return total;
}
CASE(tie_and_ignore) {
    int whole;
    double half;
    std::tie(whole, half, std::ignore) = parts(x);
    return whole + int(half * 10);
}
CASE(tie_a_pair) {
    int a = x, b = 5;
    std::tie(a, b) = std::make_pair(b, a);
    return a * 100 + b;
}
CASE(tie_to_tie) {
    int a = 0, b = 0, c = x, d = 4;
    std::tie(a, b) = std::tie(c, d);
    return a * 100 + b;
}
CASE(bind_a_tuple) {
    auto [whole, half, seven] = parts(x);
    auto all = parts(x);
    auto &[first, second, third] = all;
    first += 2;
    return whole + int(half * 4) + seven + std::get<0>(all);
}
CASE(copy_and_convert_a_tuple) {
    std::tuple<long, long> wide = std::make_tuple(x, 3), other(1, 2);
    other = wide;
    std::get<1>(other) += 1;
    return std::get<0>(other) * std::get<1>(other) + std::get<1>(wide);
}
CASE(a_long_tuple) { return std::get<5>(std::make_tuple(1, 2, 3, 4, 5, x)) + std::tuple_size_v<decltype(parts(x))>; }
CASE(functors_and_bits) { return std::multiplies<int>()(x, 3) + std::less<>()(x, 7.5) + std::bit_cast<int>(float(x)) % 1000; }
