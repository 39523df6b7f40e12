// Each CASE computes a number from x. A Log hashes the order of what happens.
struct Log {
    unsigned hash = 1;
    __device__ int add(int event) { hash = hash * 31 + event; return event; }
};
struct Traced {
    Log *log;
    int id;
    __device__ Traced(Log &log, int id) : log(&log), id(id) { log.add(100 + id); }
    __device__ Traced(const Traced &other) : log(other.log), id(other.id + 1) { log->add(200 + id); }
    __device__ Traced(Traced &&other) : log(other.log), id(other.id + 2) { log->add(300 + id); }
    __device__ Traced &operator=(const Traced &other) { id = other.id + 3; log->add(400 + id); return *this; }
    __device__ ~Traced() { log->add(500 + id); }
    __device__ int get() const { return log->add(id); }
    __device__ explicit operator bool() const { return id % 2; }
};
struct Two { Traced first, second; int plain; };
struct Outer : Traced {
    Traced inner;
    __device__ Outer(Log &log, int id) : Traced(log, id), inner(log, id + 10) {}
    __device__ ~Outer() { if (id % 2) return; log->add(7); }
};
struct Inheriting : Traced { using Traced::Traced; int extra = 6; };
struct Numbered { int value; __device__ Numbered() : value(4) {} __device__ Numbered(int a, int b = 9) : value(a * 10 + b) {} };
struct Converting { float value; template <class T> __device__ Converting(T given) : value(given + sizeof(T)) {} };
struct Holder { Numbered numbered; Converting converting; int last; };
struct TwoWays { __device__ operator float() const { return 2.5f; } __device__ operator int() const { return 7; } };
struct SelfAware { SelfAware *self; __device__ SelfAware() : self(this) {} __device__ SelfAware(const SelfAware &) : self(this) {} };
struct Reference { int &target; const long &widened; };
struct Zeroed { int a; Zeroed() = default; };
#define MEMBERS int cells[3]; int preset = 8;
struct FromMacro { MEMBERS };
struct Shadowed { int v = 1; };
struct Shadowing : Shadowed { int v = 2; };
__device__ Traced make(Log &log, int id) { return Traced(log, id); }
__device__ Traced named(Log &log, int id) { Traced made(log, id); made.id += 5; return made; }
__device__ SelfAware aware() { return {}; }
__device__ int by_value(Traced passed) { return passed.get(); }
__device__ int early(Log &log, int x) {
    Traced a(log, 1);
    if (x % 3 == 0) return a.get();
    Traced b(log, 2);
    if (x % 3 == 1) { Traced c(log, 3); return c.get(); }
    return b.get();
}

CASE(block) { Log log; { Traced a(log, x), b(log, 2); log.add(1); } log.add(2); return log.hash; }
CASE(returns) { Log log; int got = early(log, x); return log.hash + got; }
CASE(jumps) {
    Log log;
    for (int i = 0; i < 5; i++) {
        Traced a(log, i);
        if (i == x % 7) continue;
        Traced b(log, i + 20);
        if (i == x % 5) break;
        if (i + 10 == x) goto done;
    }
    log.add(3);
done:
    return log.hash;
}
CASE(label_after_object) { Log log; { Traced a(log, 1); if (x % 2) goto late; log.add(2); late: log.add(3); } return log.hash; }
CASE(in_a_switch) {
    Log log;
    switch (x % 4) { case 0: { Traced a(log, 1); break; } case 1: log.add(2); default: Traced b(log, 3); if (x > 9) break; log.add(4); }
    return log.hash;
}
CASE(conditions) {
    Log log;
    if (Traced a{log, x}) log.add(1); else log.add(2);
    int n = 1;
    while (Traced b{log, n}) n += 1 + (n < x % 6);
    for (Traced c(log, 0); c.id < 2; c.id++) log.add(3);
    if (Traced(log, x).get() > 4) log.add(4);
    return log.hash;
}
CASE(temporaries) { Log log; log.add(Traced(log, x).get()); Traced(log, 3); make(log, 4); return log.hash; }
CASE(temporaries_that_may_not_be) {
    Log log;
    int a = x % 2 ? Traced(log, 1).get() : 0;
    bool b = x % 3 && Traced(log, 2).get();
    return log.hash + a + b;
}
CASE(extended) { Log log; { const Traced &a = make(log, x); auto &&b = Traced(log, 2); const int &c = make(log, 3).id; log.add(a.id + b.id + c); } return log.hash; }
CASE(elision) { Log log; { Traced a = make(log, x), b = named(log, 2), c = x % 2 ? make(log, 3) : Traced(a); } return log.hash; }
CASE(passing) { Log log; { Traced a(log, x); by_value(a); by_value(static_cast<Traced &&>(a)); by_value({log, 4}); } return log.hash; }
CASE(members_and_bases) { Log log; { Outer a(log, x); Outer b = a; b = a; } return log.hash; }
CASE(defaulted_copies) { Log log; { Two a{{log, x}, {log, 2}, 3}; Two b = a, c = static_cast<Two &&>(a); b = c; log.add(b.plain); } return log.hash; }
CASE(inherited) { Log log; { Inheriting a(log, x); log.add(a.extra + a.id); } return log.hash; }
CASE(array_of_objects) { Log log; { Traced a(log, 1); Traced all[3] = {{log, x}, a, make(log, 5)}; } return log.hash; }
CASE(long_array) { Numbered few[3], many[40], grid[2][20], some[30] = {x, {1, 2}}; return few[x % 3].value + many[x].value + grid[1][x % 20].value + some[x % 4].value; }
CASE(constructors_in_braces) { Holder a{{x, 2}, 1.5, 3}, b{x, 'a'}, c = {{}, {x}}; return a.numbered.value + a.converting.value + b.numbered.value + b.converting.value + c.numbered.value + c.converting.value + b.last; }
CASE(conversions_in_braces) { struct { float f; int i; } both{TwoWays(), TwoWays()}; int one{TwoWays()}; return both.f * 10 + both.i + one + x; }
CASE(keeps_its_address) { SelfAware a = aware(); return (a.self == &a) + x; }
CASE(reference_in_braces) { int v = 1; long w = x; Reference r{v, w}; r.target += 4; w++; return v + r.widened; }
CASE(zeroing) { Zeroed a = Zeroed(), b{}; FromMacro c{}; FromMacro d; return a.a + b.a + c.cells[2] + c.preset + d.preset + x; }
CASE(shadowed_member) { Shadowing s; s.v += x; return 100 * s.v + s.Shadowed::v; }
CASE(explicit_end) { Log log; union U { Traced t; __device__ U(Log &log) : t(log, 1) {} __device__ ~U() {} } u(log); u.t.~Traced(); return log.hash + x; }
CASE(captured_object) { Log log; { Traced a(log, x); auto f = [a] { return a.get(); }; auto g = f; a.id = 50; g(); } return log.hash; }
CASE(range_of_temporary) {
    Log log;
    struct Owner { Traced traced; int cells[2]; __device__ int *begin() { return cells; } __device__ int *end() { return cells + 2; } };
    for (int each : Owner{{log, x}, {4, 5}}) log.add(each);
    return log.hash;
}
