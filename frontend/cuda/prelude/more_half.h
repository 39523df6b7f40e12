// The rarer functions on half and bfloat16 numbers, and the formats of 8 bits and fewer, whose values are left unknown.
#define __LANE_TO_WHOLE(small, One, name, T) \
    __LANE_OWN T __##small##2##name##_rz(One x) { return truncf(x); } \
    __LANE_OWN T __##small##2##name##_ru(One x) { return ceilf(x); } \
    __LANE_OWN T __##small##2##name##_rd(One x) { return floorf(x); } \
    __LANE_OWN One __##name##2##small##_rz(T x) { return __float2##small##_rz(x); } \
    __LANE_OWN One __##name##2##small##_ru(T x) { return __float2##small##_ru(x); } \
    __LANE_OWN One __##name##2##small##_rd(T x) { return __float2##small##_rd(x); }
#define __LANE_TO_NEAREST(small, One, name, T) \
    __LANE_TO_WHOLE(small, One, name, T) \
    __LANE_OWN T __##small##2##name##_rn(One x) { return rintf(x); } \
    __LANE_OWN One __##name##2##small##_rn(T x) { return x; }
#define __LANE_WHOLES(small, One) \
    __LANE_TO_WHOLE(small, One, int, int) __LANE_TO_NEAREST(small, One, uint, unsigned) \
    __LANE_TO_NEAREST(small, One, short, short) __LANE_TO_NEAREST(small, One, ushort, unsigned short) \
    __LANE_TO_NEAREST(small, One, ll, long long) __LANE_TO_NEAREST(small, One, ull, unsigned long long) \
    __LANE_OWN signed char __##small##2char_rz(One x) { return fminf(fmaxf(x, -128), 127); } \
    __LANE_OWN unsigned char __##small##2uchar_rz(One x) { return fminf(fmaxf(x, 0), 255); }
__LANE_WHOLES(half, __half) __LANE_WHOLES(bfloat16, __nv_bfloat16)

__LANE_SMALL_MATH(ceil) __LANE_SMALL_MATH(floor) __LANE_SMALL_MATH(rint) __LANE_SMALL_MATH(trunc) __LANE_SMALL_MATH(exp10)
__LANE_SMALL_MATH(log2) __LANE_SMALL_MATH(log10)
template <__lane_small T> T hrcp(T a) { return 1 / float(a); }
template <__lane_smalls T> T h2rcp(T a) { return {hrcp(a.x), hrcp(a.y)}; }
template <__lane_small T> T htanh_approx(T a) { return htanh(a); }
template <__lane_smalls T> T h2tanh_approx(T a) { return h2tanh(a); }
template <__lane_smalls T> T __h2div(T a, T b) { return a / b; }
template <__lane_smalls T> T __hisnan2(T a) { return {__hisnan(a.x), __hisnan(a.y)}; }
template <__lane_smalls T> T __hcmadd(T a, T b, T c) { return {a.x * b.x - a.y * b.y + c.x, a.x * b.y + a.y * b.x + c.y}; }

template <class T> T __lane_clamped(T a, float high) {
    if constexpr (__lane_small<T>) return fminf(fmaxf(a, 0), high);
    else return {__lane_clamped(a.x, high), __lane_clamped(a.y, high)};
}
#define __LANE_SMALL_FORMS(name, op) \
    template <__lane_smalls T> T name##_rn(T a, T b) { return a op b; } \
    template <__lane_smalls T> T name##_sat(T a, T b) { return __lane_clamped<T>(a op b, 1); }
__LANE_SMALL_FORMS(__hadd, +) __LANE_SMALL_FORMS(__hsub, -) __LANE_SMALL_FORMS(__hmul, *)
__LANE_SMALL_FORMS(__hadd2, +) __LANE_SMALL_FORMS(__hsub2, -) __LANE_SMALL_FORMS(__hmul2, *)
#define __LANE_SMALL_FUSED(name, high) template <__lane_smalls T> T name(T a, T b, T c) { return __lane_clamped<T>(a * b + c, high); }
__LANE_SMALL_FUSED(__hfma_sat, 1) __LANE_SMALL_FUSED(__hfma2_sat, 1)
__LANE_SMALL_FUSED(__hfma_relu, INFINITY) __LANE_SMALL_FUSED(__hfma2_relu, INFINITY)
#define __LANE_SMALL_CHOICE(pick) \
    template <__lane_small T> T __h##pick##_nan(T a, T b) { return __hisnan(a) ? a : __hisnan(b) ? b : __h##pick(a, b); } \
    template <__lane_smalls T> T __h##pick##2_nan(T a, T b) { return {__h##pick##_nan(a.x, b.x), __h##pick##_nan(a.y, b.y)}; }
__LANE_SMALL_CHOICE(max) __LANE_SMALL_CHOICE(min)

#define __LANE_PAIR_TEST(name) \
    template <__lane_smalls T> T __h##name##2(T a, T b) { return {__h##name(a.x, b.x), __h##name(a.y, b.y)}; } \
    template <__lane_smalls T> bool __hb##name##2(T a, T b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); } \
    template <__lane_smalls T> unsigned __h##name##2_mask(T a, T b) { \
        return (__h##name(a.x, b.x) ? 0xffffu : 0) | (__h##name(a.y, b.y) ? 0xffff0000u : 0); \
    }
// The unordered forms also hold if either side is not a number.
#define __LANE_SMALL_TESTS(name) \
    template <__lane_small T> bool __h##name##u(T a, T b) { return __h##name(a, b) || __hisnan(a) || __hisnan(b); } \
    __LANE_PAIR_TEST(name) __LANE_PAIR_TEST(name##u)
__LANE_SMALL_TESTS(eq) __LANE_SMALL_TESTS(ne) __LANE_SMALL_TESTS(lt) __LANE_SMALL_TESTS(le) __LANE_SMALL_TESTS(gt)
__LANE_SMALL_TESTS(ge)

enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };
enum __nv_fp6_interpretation_t { __NV_E2M3, __NV_E3M2 };
enum __nv_fp4_interpretation_t { __NV_E2M1 };
enum cudaRoundMode { cudaRoundNearest, cudaRoundZero, cudaRoundPosInf, cudaRoundMinInf };
typedef unsigned char __nv_fp6_storage_t, __nv_fp4_storage_t, __nv_fp4x2_storage_t;
typedef unsigned short __nv_fp6x2_storage_t, __nv_fp4x4_storage_t;
typedef unsigned __nv_fp6x4_storage_t;
#define __LANE_NARROW(bits, kind, number) \
    typedef __lane_quarter<number, __nv_fp##bits##_storage_t> __nv_fp##bits##_##kind; \
    typedef __lane_quarter<number + 1, __nv_fp##bits##x2_storage_t> __nv_fp##bits##x2_##kind; \
    typedef __lane_quarter<number + 2, __nv_fp##bits##x4_storage_t> __nv_fp##bits##x4_##kind;
__LANE_NARROW(6, e2m3, 3) __LANE_NARROW(6, e3m2, 6) __LANE_NARROW(4, e2m1, 9)
#define __LANE_NARROWING(to, One, Two) \
    __LANE_UNKNOWN(One, __nv_cvt_float_to_##to) __LANE_UNKNOWN(Two, __nv_cvt_float2_to_##to##x2) \
    __LANE_UNKNOWN(One, __nv_cvt_double_to_##to) __LANE_UNKNOWN(Two, __nv_cvt_double2_to_##to##x2) \
    __LANE_UNKNOWN(One, __nv_cvt_bfloat16raw_to_##to)
#define __LANE_NARROW_CONVERSIONS(format) \
    __LANE_NARROWING(format, __nv_##format##_storage_t, __nv_##format##x2_storage_t) \
    __LANE_UNKNOWN(__nv_##format##_storage_t, __nv_cvt_halfraw_to_##format) \
    __LANE_UNKNOWN(__nv_##format##x2_storage_t, __nv_cvt_halfraw2_to_##format##x2) \
    __LANE_UNKNOWN(__nv_##format##x2_storage_t, __nv_cvt_bfloat16raw2_to_##format##x2) \
    __LANE_UNKNOWN(__half_raw, __nv_cvt_##format##_to_halfraw) __LANE_UNKNOWN(__half2_raw, __nv_cvt_##format##x2_to_halfraw2)
__LANE_NARROW_CONVERSIONS(fp8) __LANE_NARROW_CONVERSIONS(fp6) __LANE_NARROW_CONVERSIONS(fp4)
__LANE_NARROWING(e8m0, __nv_fp8_storage_t, __nv_fp8x2_storage_t)
__LANE_UNKNOWN(__nv_fp8x2_storage_t, __nv_cvt_bfloat162raw_to_e8m0x2)
__LANE_UNKNOWN(__nv_bfloat16_raw, __nv_cvt_e8m0_to_bf16raw) __LANE_UNKNOWN(__nv_bfloat162_raw, __nv_cvt_e8m0x2_to_bf162raw)
