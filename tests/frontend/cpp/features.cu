// Each CASE computes a number from x.
#include <algorithm>
#include <array>
#include <initializer_list>
#include <tuple>
#include <utility>
struct Packed { unsigned a : 3, b : 7; int c : 5; bool d : 1; unsigned : 0; unsigned long long e : 40, f : 20; short g; };
struct Preset { int a : 4 = 3; int : 2; int b : 9; __device__ Preset(int b) : b(b) {} };
struct Point { int x, y; };
struct OnlyBase : Point {};
struct Cursor {
    int at, step;
    __device__ int operator*() const { return at; }
    __device__ Cursor &operator++() { at += step; return *this; }
    __device__ Cursor operator++(int) { Cursor before = *this; at = -1; return before; }
};
struct Limit { int at; };
__device__ bool operator!=(Cursor a, Limit b) { return a.at < b.at; }
struct Steps { int n; __device__ Cursor begin() const { return {1, 3}; } __device__ Limit end() const { return {n}; } };
template <class T> struct Counting { T at; __device__ T operator*() const { return at; } __device__ void operator++() { ++at; } __device__ bool operator==(const Counting &o) const { return at == o.at; } };
template <class T> struct Range { struct Iterator : Counting<T> {}; T from, to; __device__ Iterator begin() const { return {{from}}; } __device__ Iterator end() const { return {{to}}; } };
namespace outside { struct Cells { int v[3]; }; __device__ int *begin(Cells &c) { return c.v; } __device__ int *end(Cells &c) { return c.v + 2; } }
template <class... T> __device__ int count(T... v) { int all[] = {0, (v * 2)...}; return sizeof...(v) + all[sizeof...(v)]; }
template <class... T> __device__ void bump_all(T &...v) { (++v, ...); }
template <class... T> __device__ int captured_pack(T... v) { auto f = [v...] { return (v - ...); }; bump_all(v...); return f() * 100 + [&] { return (v + ...); }(); }
template <std::size_t... I> __device__ int weigh(const int *v, std::index_sequence<I...>) { return ((v[I] * (I + 1)) + ...); }
__device__ int first() { return 0; }
template <class H, class... T> __device__ int first(H head, T... tail) { return head * 3 + first(tail...); }
template <class... B> struct Mixed : B... { __device__ Mixed(int v) : B{v}... {} };
struct Left { int l; };
struct Right { int r; };
constexpr __device__ int largest(std::initializer_list<int> all) { int best = 0; for (int each : all) best = each > best ? each : best; return best; }
__device__ auto adder(int by) { return [by](int v) { return v + by; }; }
__device__ auto counter(int &total) { return [&total](int v) { total += v; }; }
constexpr __device__ int counted(int &calls) { ++calls; return 3; }
struct Ticker { int n = 0; constexpr __device__ int tick() { ++n; return 1; } __device__ int twice() { return tick() + tick(); } __device__ auto frozen() { return [*this] { return n; }; } __device__ int live() { auto f = [this] { return n; }; n += 5; return f(); } };
__device__ int triple(int v) { return 3 * v; }
typedef int (*Unary)(int);
constexpr __device__ Unary chosen() { return triple; }
__device__ int &assigned(int *p, int v) { return p[1] = v; }
__device__ const int &larger(const int &a, const int &b) { return a < b ? b : a; }
__device__ bool set(int &v, int to) { v = to; return to % 2; }
typedef int Ints __attribute__((vector_size(16)));
typedef float Floats __attribute__((vector_size(16)));
#define BY_VALUE [=]
#define BY_REFERENCE [&]
#define AS_BITS(v) reinterpret_cast<int &>(v)
#define UNTIL(first, step) for (first;; step)
#define ONLY_STEP(step) for (;; step)
#define ONLY_FIRST(first) for (first;;)
#define FIXED constexpr
using IntReference = int &;

CASE(bit_fields) {
    Packed p{}; p.a = x; p.b = x * 9; p.c = -x; p.d = x; p.e = 1ull << (x + 15); p.f = ~x; p.g = 3;
    p.b += 100; p.c++; int kept = (p.a = x + 6); Packed q = p, r{1, 2, -3, true, 5, 6, 7}; const int &copy = r.c; r.c = 0;
    return q.a + 8 * q.b + 1000 * q.c + q.d + int(q.e >> 20) + q.f + q.g + kept + r.f + copy + sizeof(Packed);
}
CASE(bit_fields_in_constructors) { Preset p(x * 20); return p.a * 1000 + p.b; }
CASE(bindings) {
    Point p{x, 2}; auto [a, b] = p; auto &[c, d] = p; c += 5; a -= 1;
    int cells[2] = {x, 4}; auto [e, f] = cells; auto &[g, h] = cells; g++;
    OnlyBase base{{7, x}}; const auto [i, j] = base;
    auto [k, l] = std::make_pair(x, 1.5f); auto [m, n, o] = std::make_tuple(1, x, 3); auto [q, r] = std::array<int, 2>{x, 9};
    Packed packed{}; auto &[s, t, u, v, w, y, z] = packed; t = x;
    return a + 3 * b + 5 * p.x + d + e + f + 7 * cells[0] + h + i * j + k * l + m + n * o + q * r + packed.b;
}
CASE(bindings_in_statements) {
    Point all[2] = {{x, 1}, {2, 3}}; int total = 0;
    for (auto &[a, b] : all) a += b;
    for (auto [a, b] : all) total += a * b;
    if (auto [a, b] = all[0]; a > 4) total += [&] { return a + b; }();
    return total;
}
CASE(ranges) {
    int total = 0; outside::Cells cells{{x, 2, 3}}; std::array<int, 3> three{1, x, 5};
    for (int i : Steps{x}) total += i;
    for (long i : Range<long>{2, x % 5 + 2}) { if (i == 3) continue; total += 100 * i; }
    for (int &c : cells) c *= 2;
    for (auto c : three) total += c;
    for (int c : {x, 7}) total = total * 3 + c;
    for (char c : "ab") total += c;
    return total + cells.v[0] + cells.v[1] + cells.v[2];
}
CASE(packs) {
    int a = x, b = 2, cells[3] = {x, 1, 2}; bump_all(a, b); Mixed<Left, Right> m(x);
    return count(a, b) + count() + captured_pack(x, 3, 1) + weigh(cells, std::make_index_sequence<3>()) + first(x, 2, 5) + m.l + m.r;
}
CASE(lists) { constexpr int n = largest({3, 9, 4}); std::initializer_list<int> l = {x, 2}; return n + largest({x, 5}) + std::max({1, x, 7}) + std::min({x, 9}) + l.size() + *l.begin(); }
CASE(captures_in_macros) { int i = x; auto f = BY_VALUE() { return i; }; auto g = BY_REFERENCE() { return i; }; i = 50; return f() * 100 + g(); }
CASE(captured_aggregates) { Point p{x, 1}; int cells[2] = {x, 2}, *q = cells, &r = p.y; auto f = [=] { return p.x + cells[0] + q[1] + r; }; p = {70, 80}; cells[0] = cells[1] = 90; return f(); }
CASE(captures_with_initializers) { int v = x; auto f = [&r = v, p = Point{v, 2}, w = v++] { return ++r + p.x + w; }; v += 10; int got = f(); return got + v; }
CASE(mutable_lambdas) { int n = x; auto f = [n]() mutable { return ++n; }; f(); auto g = f; f(); f(); int a = f(); return a * 100 + g() + n; }
CASE(returned_lambdas) { auto f = adder(x), g = adder(100); int a = 0, b = 0; auto h = counter(a), i = counter(b); h(1); i(20); return f(1) + 2 * g(2) + 1000 * a + b; }
CASE(nested_lambdas) { int v = x; auto f = [&](int a) { auto g = [=](auto b) { return v + a + b; }; v++; return g(1); }; int got = f(2); return got * 10 + v; }
CASE(captured_this) { Ticker t; t.n = x; auto f = t.frozen(); int live = t.live(); return f() * 100 + live; }
CASE(lambda_as_pointer) { int v = x; void (*f)(int &) = [](int &a) { a += 7; }; f(v); return v; }
CASE(constexpr_with_effects) { int calls = x; Ticker t; int got = counted(calls); got += t.twice(); got += t.tick(); return got * 1000 + calls * 10 + t.n; }
CASE(constexpr_in_macro) { FIXED int n = largest({2, 3}); int cells[n] = {x}; return n + cells[0]; }
CASE(function_from_function) { return chosen()(x); }
CASE(references_by_cast) { float f = x; AS_BITS(f) += 1 << 23; ((IntReference)f) += 1 << 23; int v = x; const int &copy = (int)v; v++; return f + copy * 1000; }
CASE(places_of_operators) {
    int a = 1, b = 2, cells[3] = {};
    (x % 2 ? a : b) += 10; int &r = x % 3 ? a : cells[x % 2]; r += 100;
    (cells[2] = x) += 3; ++++cells[2]; assigned(cells, 4) *= 2; int *p = &(x > 5 ? a : b); *p += 1000;
    const int &most = larger(a, b); a++; b++;
    return a + 3 * b + 5 * cells[0] + 7 * cells[1] + 11 * cells[2] + most;
}
CASE(order_of_operands) { int cells[4] = {}, i = x % 3, s = 1, *p = cells; cells[i++] = i; int shifted = s << (s = 3); int got = p[(p++, 1)]; return cells[0] + 5 * cells[1] + 25 * cells[2] + 200 * shifted + got; }
CASE(heads_in_macros) {
    int i = 0, total = 0; bool seen = false;
    UNTIL(i = x, i++) if (i % 5 == 0) break;
    ONLY_STEP(total++) if (total > 3) break;
    ONLY_FIRST(total *= 2) if (++total > 12) break;
    ONLY_STEP(seen = true) if (seen || ++total > 99) break;
    for (i += 3; int left = i % 4; i++) total += left;
    return i * 100 + total;
}
CASE(statement_before_condition) { int a = 0, b = 0, c = 0; if (set(a, x); set(b, x + 1)) set(c, 5); if (a++; int d = a % 2) c += d; return a + 30 * b + 900 * c; }
CASE(gnu_extensions) { int i = x, r = 0; switch (x) { case 2 ... 5: r = 1; break; case 9 ... 12: r = 2; } int got = (i++ % 3) ?: 7; return r + 10 * got + 100 * i + ({ int k = x; k * 2; }); }
CASE(bit_casts) { Point p = __builtin_bit_cast(Point, 5ull << 32 | x); return __builtin_bit_cast(int, x * 1.f) + p.x + p.y; }
CASE(strings) { char a[] = "a\n\"z", b[6] = {"hi"}; return a[x % 5] + b[x % 6] + "0123"[x % 4]; }
CASE(vectors) { Ints a = {x, 2, 3}, b = a * 2 + 1; b[x % 4] -= 9; Floats f = __builtin_convertvector(b, Floats); Ints c = (Ints)f, d = __builtin_shufflevector(a, b, 7, 0, 5, 2); return b[0] + b[3] + f[1] + (c[2] >> 20) + d[0] * d[1] + d[2] + (a > b)[1]; }
CASE(anonymous_members) { union { int whole; short parts[2]; }; whole = x << 16; struct S { int a; union { int b; float c; }; struct { int d, e; }; } s{.a = 1, .b = x}; s.e = 4; return parts[1] + s.a + s.b + s.d + s.e; }
CASE(brackets_for_braces) { struct S { int a; int b = 6; int c; }; S s(x); return s.a + s.b + s.c; }
