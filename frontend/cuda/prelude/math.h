// Mathematical functions. Each forwards to the OpenCL built-in with the same meaning.
// They are templates, so that a program may define its own function of the same name.
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402

#define __LANE_OWN template <class = void>
template <class T> concept __lane_number = __is_arithmetic(T) || __is_enum(T);
template <class... T> using __lane_real = std::conditional_t<(__is_same(T, float) && ...), float, double>;
#define __LANE_UNARY(name) \
    template <class T> T __lane_cl_##name(T); \
    template <__lane_number T> auto name(T x) { return __lane_cl_##name(__lane_real<T>(x)); } \
    __LANE_OWN float name##f(float x) { return __lane_cl_##name(x); } \
    __LANE_OWN float __##name##f(float x) { return __lane_cl_##name(x); } \
    namespace std { using ::name, ::name##f; }
#define __LANE_BINARY(name) \
    template <class T> T __lane_cl_##name(T, T); \
    template <__lane_number A, __lane_number B> auto name(A x, B y) { return __lane_cl_##name<__lane_real<A, B>>(x, y); } \
    __LANE_OWN float name##f(float x, float y) { return __lane_cl_##name(x, y); } \
    namespace std { using ::name, ::name##f; }
__LANE_UNARY(ceil) __LANE_UNARY(cos) __LANE_UNARY(exp) __LANE_UNARY(fabs) __LANE_UNARY(floor) __LANE_UNARY(log)
__LANE_UNARY(rint) __LANE_UNARY(round) __LANE_UNARY(rsqrt) __LANE_UNARY(sin) __LANE_UNARY(sqrt) __LANE_UNARY(trunc)
__LANE_BINARY(fmax) __LANE_BINARY(fmin) __LANE_BINARY(pow)

#define __LANE_CLASSIFY(name) \
    template <class T> int __lane_cl_##name(T); \
    template <__lane_number T> bool name(T x) { return __lane_cl_##name(__lane_real<T>(x)); } \
    namespace std { using ::name; }
__LANE_CLASSIFY(isnan) __LANE_CLASSIFY(isinf) __LANE_CLASSIFY(isfinite) __LANE_CLASSIFY(signbit)
#define __LANE_CLASSIFY_IN_C(name, as) \
    __LANE_OWN int __##name(double x) { return as(x); } \
    __LANE_OWN int __##name##f(float x) { return as(x); }
__LANE_CLASSIFY_IN_C(isnan, isnan) __LANE_CLASSIFY_IN_C(isinf, isinf) __LANE_CLASSIFY_IN_C(finite, isfinite) __LANE_CLASSIFY_IN_C(signbit, signbit)

template <class T> T __lane_cl_fma(T, T, T);
template <class T> T __lane_cl_ldexp(T, int);
template <class T> T __lane_cl_frexp(T, int *);
template <class T> T __lane_cl_modf(T, T *);
template <class T> T __lane_cl_clz(T);
template <class T> T __lane_cl_ctz(T);
template <class T> T __lane_cl_popcount(T);
template <class T> T __lane_cl_bit_reverse(T);
template <class T> T __lane_cl_mul_hi(T, T);
template <__lane_number A, __lane_number B> constexpr auto min(A a, B b) { return b < a ? b : a; }
template <__lane_number A, __lane_number B> constexpr auto max(A a, B b) { return a < b ? b : a; }
template <__lane_number T> constexpr auto abs(T x) { return x < 0 ? -x : +x; }
template <class T> T fma(T a, T b, T c) { return __lane_cl_fma(a, b, c); }
template <class T> T ldexp(T x, int n) { return __lane_cl_ldexp(x, n); }
template <class T> T frexp(T x, int *n) { return __lane_cl_frexp(x, n); }
template <class T> T modf(T x, T *whole) { return __lane_cl_modf(x, whole); }
template <class T> void sincos(std::type_identity_t<T> x, T *s, T *c) { *s = sin(x), *c = cos(x); }
namespace std { using ::abs, ::fma, ::ldexp, ::frexp, ::modf; }

__LANE_OWN float fmaf(float a, float b, float c) { return fma(a, b, c); }
__LANE_OWN float ldexpf(float x, int n) { return ldexp(x, n); }
__LANE_OWN float scalbnf(float x, int n) { return ldexp(x, n); }
__LANE_OWN float frexpf(float x, int *n) { return frexp(x, n); }
__LANE_OWN float modff(float x, float *whole) { return modf(x, whole); }
__LANE_OWN void sincosf(float x, float *s, float *c) { sincos(x, s, c); }
__LANE_OWN void __sincosf(float x, float *s, float *c) { sincos(x, s, c); }
__LANE_OWN float __powf(float x, float y) { return powf(x, y); }
__LANE_OWN float __fdividef(float x, float y) { return x / y; }
__LANE_OWN float fdividef(float x, float y) { return x / y; }
__LANE_OWN float nearbyintf(float x) { return rintf(x); }
__LANE_OWN long lrintf(float x) { return rintf(x); }
__LANE_OWN long lroundf(float x) { return roundf(x); }
__LANE_OWN long labs(long x) { return abs(x); }
__LANE_OWN long long llabs(long long x) { return abs(x); }
__LANE_OWN float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
__LANE_OWN float saturate(float x) { return __saturatef(x); }
__LANE_OWN unsigned umin(unsigned a, unsigned b) { return min(a, b); }
__LANE_OWN unsigned umax(unsigned a, unsigned b) { return max(a, b); }


__LANE_OWN int __float_as_int(float x) { return __lane_bits<int>(x); }
__LANE_OWN unsigned __float_as_uint(float x) { return __lane_bits<unsigned>(x); }
__LANE_OWN float __int_as_float(int x) { return __lane_bits<float>(x); }
__LANE_OWN float __uint_as_float(unsigned x) { return __lane_bits<float>(x); }
__LANE_OWN long long __double_as_longlong(double x) { return __lane_bits<long long>(x); }
__LANE_OWN double __longlong_as_double(long long x) { return __lane_bits<double>(x); }
__LANE_OWN int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
__LANE_OWN int __double2loint(double x) { return __double_as_longlong(x); }
__LANE_OWN double __hiloint2double(int high, int low) { return __longlong_as_double((long long)high << 32 | unsigned(low)); }

__LANE_OWN int __mul24(int a, int b) { return a * b; }
__LANE_OWN unsigned __umul24(unsigned a, unsigned b) { return a * b; }
__LANE_OWN int __mulhi(int a, int b) { return __lane_cl_mul_hi(a, b); }
__LANE_OWN unsigned __umulhi(unsigned a, unsigned b) { return __lane_cl_mul_hi(a, b); }
__LANE_OWN unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __lane_cl_mul_hi(a, b); }
__LANE_OWN int __clz(int x) { return __lane_cl_clz(x); }
__LANE_OWN int __clzll(long long x) { return __lane_cl_clz(x); }
__LANE_OWN int __ffs(int x) { return x ? __lane_cl_ctz(x) + 1 : 0; }
__LANE_OWN int __ffsll(long long x) { return x ? __lane_cl_ctz(x) + 1 : 0; }
__LANE_OWN int __popc(unsigned x) { return __lane_cl_popcount(x); }
__LANE_OWN int __popcll(unsigned long long x) { return __lane_cl_popcount(x); }
__LANE_OWN double nan(const char *) { return NAN; }
__LANE_OWN float nanf(const char *) { return NAN; }

// For functions that are rarely used for an index.
#define __LANE_UNKNOWN(T, name) template <class... A> T name(A...) { return __lane_anything<T>(); }
