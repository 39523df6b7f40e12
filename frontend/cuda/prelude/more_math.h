// The rarer mathematical functions and conversions. They touch no memory but through the pointers that they are given.
#define __LANE_WHOLE(name, T, whole) \
    __LANE_OWN T name(double x) { return whole(x); } \
    namespace std { using ::name; }
__LANE_WHOLE(lrint, long, rint) __LANE_WHOLE(llrint, long long, rint) __LANE_WHOLE(lround, long, round)
__LANE_WHOLE(llround, long long, round)
__LANE_OWN long long llrintf(float x) { return rintf(x); }
__LANE_OWN long long llroundf(float x) { return roundf(x); }
template <__lane_number T> auto nearbyint(T x) { return rint(x); }
template <__lane_number T> auto scalbn(T x, int n) { return ldexp(__lane_real<T>(x), n); }
namespace std { using ::nearbyint, ::scalbn; }
template <class T> void sincospi(std::type_identity_t<T> x, T *s, T *c) { *s = sinpi(x), *c = cospi(x); }
__LANE_OWN double fdivide(double x, double y) { return x / y; }
__LANE_OWN long long llmin(long long a, long long b) { return min(a, b); }
__LANE_OWN long long llmax(long long a, long long b) { return max(a, b); }
__LANE_OWN unsigned long long ullmin(unsigned long long a, unsigned long long b) { return min(a, b); }
__LANE_OWN unsigned long long ullmax(unsigned long long a, unsigned long long b) { return max(a, b); }
__LANE_OWN long long __mul64hi(long long a, long long b) { return __lane_cl_mul_hi(a, b); }
__LANE_OWN unsigned long long __brevll(unsigned long long x) { return __lane_cl_bit_reverse(x); }
__LANE_OWN int __rhadd(int a, int b) { return (long(a) + b + 1) >> 1; }
__LANE_OWN unsigned __uhadd(unsigned a, unsigned b) { return (size_t(a) + b) >> 1; }
__LANE_OWN unsigned __urhadd(unsigned a, unsigned b) { return (size_t(a) + b + 1) >> 1; }
__LANE_OWN unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned by) { return by < 32 ? __funnelshift_l(low, high, by) : low; }
__LANE_OWN unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned by) { return by < 32 ? __funnelshift_r(low, high, by) : high; }

template <class T> T remquo(T x, T y, int *quotient) { return *quotient = __lane_anything<int>(), remainder(x, y); }
__LANE_OWN float remquof(float x, float y, int *quotient) { return remquo(x, y, quotient); }
__LANE_OWN float normf(int count, const float *values) {
    float sum = 0;
    for (int at = 0; at < count; at++) sum += values[at] * values[at];
    return sqrtf(sum);
}
__LANE_OWN float rnormf(int count, const float *values) { return 1 / normf(count, values); }

#define __LANE_UNKNOWN_REAL(name) __LANE_UNKNOWN(double, name) __LANE_UNKNOWN(float, name##f)
__LANE_UNKNOWN_REAL(rcbrt) __LANE_UNKNOWN_REAL(rhypot) __LANE_UNKNOWN_REAL(erfcinv) __LANE_UNKNOWN_REAL(erfcx)
__LANE_UNKNOWN_REAL(norm4d) __LANE_UNKNOWN_REAL(rnorm4d) __LANE_UNKNOWN_REAL(cyl_bessel_i0) __LANE_UNKNOWN_REAL(cyl_bessel_i1)
__LANE_UNKNOWN(double, norm3d) __LANE_UNKNOWN(double, rnorm3d) __LANE_UNKNOWN(int, ilogb) __LANE_UNKNOWN(int, ilogbf)
__LANE_UNKNOWN(float, j0f) __LANE_UNKNOWN(float, j1f) __LANE_UNKNOWN(float, jnf)
__LANE_UNKNOWN(float, y0f) __LANE_UNKNOWN(float, y1f) __LANE_UNKNOWN(float, ynf)

#define __LANE_MORE_ROUNDED(mode, whole) \
    __LANE_OWN float __fmaf_ieee_##mode(float a, float b, float c) { return fma(a, b, c); } \
    __LANE_OWN float __ull2float_##mode(unsigned long long a) { return a; } \
    __LANE_OWN double __uint2double_##mode(unsigned a) { return a; } \
    __LANE_OWN double __ll2double_##mode(long long a) { return a; } \
    __LANE_OWN double __ull2double_##mode(unsigned long long a) { return a; } \
    __LANE_OWN unsigned __double2uint_##mode(double a) { return whole(a); } \
    __LANE_OWN unsigned long long __double2ull_##mode(double a) { return whole(a); } \
    __LANE_OWN unsigned long long __float2ull_##mode(float a) { return whole(a); }
__LANE_MORE_ROUNDED(rn, rint) __LANE_MORE_ROUNDED(rz, trunc) __LANE_MORE_ROUNDED(ru, ceil) __LANE_MORE_ROUNDED(rd, floor)

__LANE_PACKED(abs) __LANE_PACKED(absdiffs) __LANE_PACKED(absss) __LANE_PACKED(avgs) __LANE_PACKED(avgu) __LANE_PACKED(haddu)
__LANE_PACKED(cmpges) __LANE_PACKED(cmpgts) __LANE_PACKED(cmples) __LANE_PACKED(cmpleu) __LANE_PACKED(cmplts)
__LANE_PACKED(neg) __LANE_PACKED(negss) __LANE_PACKED(sads) __LANE_PACKED(seteq) __LANE_PACKED(setne)
__LANE_PACKED(setges) __LANE_PACKED(setgeu) __LANE_PACKED(setgts) __LANE_PACKED(setgtu)
__LANE_PACKED(setles) __LANE_PACKED(setleu) __LANE_PACKED(setlts) __LANE_PACKED(setltu)

// The instructions for dynamic programming. Those on pairs of 16 bits give unknown values.
#define __LANE_CHOICE(pick, keeps_first, suffix, T) \
    __LANE_OWN T __vi##pick##3_##suffix(T a, T b, T c) { return pick(pick(a, b), c); } \
    __LANE_OWN T __viadd##pick##_##suffix(T a, T b, T c) { return pick(a + b, c); } \
    __LANE_OWN T __vib##pick##_##suffix(T a, T b, bool *is_first) { return *is_first = a keeps_first b, pick(a, b); }
#define __LANE_PAIR_CHOICE(pick, suffix) \
    __LANE_UNKNOWN(unsigned, __vi##pick##3_##suffix) __LANE_UNKNOWN(unsigned, __viadd##pick##_##suffix)
#define __LANE_CHOICES(pick, keeps_first) \
    __LANE_CHOICE(pick, keeps_first, s32, int) __LANE_CHOICE(pick, keeps_first, u32, unsigned) \
    __LANE_OWN int __vi##pick##_s32_relu(int a, int b) { return max(pick(a, b), 0); } \
    __LANE_OWN int __vi##pick##3_s32_relu(int a, int b, int c) { return max(pick(pick(a, b), c), 0); } \
    __LANE_OWN int __viadd##pick##_s32_relu(int a, int b, int c) { return max(pick(a + b, c), 0); } \
    __LANE_PAIR_CHOICE(pick, s16x2) __LANE_PAIR_CHOICE(pick, u16x2) __LANE_PAIR_CHOICE(pick, s16x2_relu) \
    __LANE_UNKNOWN(unsigned, __vi##pick##_s16x2_relu)
__LANE_CHOICES(max, >=) __LANE_CHOICES(min, <=)
