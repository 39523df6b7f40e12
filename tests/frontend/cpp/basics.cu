// Each CASE computes a number from x.
namespace shapes {
struct Point {
    int x, y = 7;
    __device__ Point operator+(const Point &other) const { return {x + other.x, y + other.y}; }
    __device__ Point &operator*=(int k) { x *= k; y *= k; return *this; }
    __device__ explicit operator int() const { return 3 * x + y; }
};
}
struct Base {
    int tag;
    __device__ explicit Base(int tag = 5) : tag(tag) {}
    __device__ int twice() const { return 2 * tag; }
};
struct Padding { long unused = 1; };
struct Derived : Padding, Base {
    int cells[3];
    Base inner;
    __device__ Derived(int a, int b = 2) : Base(a + 1), cells{a, b} {}
    __device__ Derived() : Derived(9) {}
    __device__ int &operator[](unsigned at) { return cells[at % 3]; }
    static constexpr int scale = 11;
    __device__ static int scaled(int v) { return v * scale; }
};
struct Counter {
    int &total;
    __device__ Counter(int &total) : total(total) {}
    __device__ void add(int v) { total += v; }
};
union Bits { float real; unsigned whole; unsigned char bytes[4]; };
struct Tagged { int kind; union { int number; short halves[2]; }; };
enum class Mode : unsigned char { off, low = 3, high };
constexpr int table[] = {3, 1, 4, 1, 5};
template <int N> __device__ int power(int v) { if constexpr (N == 0) return 1; else return v * power<N - 1>(v); }
template <class T> __device__ T larger(T a, T b) { return a < b ? b : a; }
template <class... T> __device__ int sum(T... v) { return (0 + ... + v); }
template <class F> __device__ int apply_twice(F f, int v) { return f(f(v)); }
constexpr __device__ int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
__device__ int kind(int) { return 1; }
__device__ int kind(float) { return 2; }
__device__ void exchange(int &a, int &b) { int kept = a; a = b; b = kept; }
__device__ int &pick(bool first, int &a, int &b) { if (first) return a; return b; }
__device__ int with_default(int v, int step = 40 + 2) { return v + step; }
__device__ void bump(int *at) { ++*at; }

CASE(operators) {
    shapes::Point p{x}, q{1, x}; p = p + q; (p *= 2) *= 3; return int(p);
}
CASE(inheritance) {
    Derived d(x); d[x] += 4; return d.twice() + d.cells[0] + 3 * d[1] + 5 * d.cells[2] + d.inner.tag;
}
CASE(base_pointer) {
    Derived d; Base *b = &d; b->tag += x; return static_cast<Derived *>(b)->cells[0] + d.tag;
}
CASE(statics) {
    return Derived::scaled(x) + Derived::scale + table[x % 5] + sizeof(Derived);
}
CASE(reference_member) {
    int total = 1; Counter c(total); c.add(x); c.add(2); return total;
}
CASE(unions) {
    Bits b; b.real = x; Tagged t; t.number = b.whole; return b.bytes[3] + t.halves[1];
}
CASE(templates) {
    return power<3>(x) + larger<float>(x, 7.5f) + sum(x, 2, 'a') + kind(x) + 10 * kind(1.0f * x);
}
CASE(constexpr) {
    constexpr int n = factorial(5); int cells[n / 60] = {x}; return n + cells[0] + cells[1];
}
CASE(references) {
    int a = x, b = 2; exchange(a, b); pick(x & 1, a, b) += 100; return 1000 * a + b;
}
CASE(address) {
    int a = x; bump(&a); int &r = a; r *= 2; const int &t = a + 1; return a + t + with_default(a);
}
CASE(captures) {
    int a = x, b = 1;
    auto by_value = [a, &b, c = x + 1](int v) { b += v; return a + b + c; };
    a = 100; return by_value(2) + by_value(3) + a + b;
}
CASE(generic_lambda) {
    int k = x; return apply_twice([=](auto v) { return v * k + 1; }, 2);
}
CASE(loops) {
    int cells[4] = {1, x, 3}, total = 0, i = 0;
    for (int &c : cells) c += 2;
    for (int c : cells) { if (c == 5) continue; total += c; }
    for (; i < x;) if (++i > 9) break;
    for (int j = 0;; j++) if (j * j > x) { total += j; break; }
    do total ^= i; while (--i > 6);
    return total;
}
CASE(switch) {
    int r = 0;
    switch (Mode(x % 6)) {
        case Mode::off: r = 1;
        case Mode::low: r += 2; break;
        case Mode::high: return -4;
        default: r = 9;
    }
    if (int half = x / 2; half > 8) goto done;
    r *= 7;
done:
    return r;
}
CASE(conversions) {
    bool b = x & 2; unsigned char c = x * 37; long wide = -x;
    return b + c + (wide >> 1) + int(x * 0.75) + (x > 3 && c < 99 ? 1u : 2u) + (-x / 3) % 2;
}
CASE(reinterpret) {
    float f = x; int cells[2][2] = {{1, 2}, {x}}; shapes::Point two[2] = {1, 2, x};
    return (reinterpret_cast<int &>(f) >> 20) + ((int *)cells)[2] + cells[1][1] + two[1].x + two[1].y;
}
