// The rounding mode of arithmetic is not modelled; that of a conversion to an integer is.
#define __LANE_ROUNDED(mode, whole) \
    __LANE_OWN float __fadd_##mode(float a, float b) { return a + b; } \
    __LANE_OWN float __fsub_##mode(float a, float b) { return a - b; } \
    __LANE_OWN float __fmul_##mode(float a, float b) { return a * b; } \
    __LANE_OWN float __fdiv_##mode(float a, float b) { return a / b; } \
    __LANE_OWN float __fmaf_##mode(float a, float b, float c) { return fma(a, b, c); } \
    __LANE_OWN float __frcp_##mode(float a) { return 1 / a; } \
    __LANE_OWN float __fsqrt_##mode(float a) { return sqrt(a); } \
    __LANE_OWN float __frsqrt_##mode(float a) { return rsqrt(a); } \
    __LANE_OWN double __dadd_##mode(double a, double b) { return a + b; } \
    __LANE_OWN double __dmul_##mode(double a, double b) { return a * b; } \
    __LANE_OWN double __drcp_##mode(double a) { return 1 / a; } \
    __LANE_OWN double __dsub_##mode(double a, double b) { return a - b; } \
    __LANE_OWN double __ddiv_##mode(double a, double b) { return a / b; } \
    __LANE_OWN double __dsqrt_##mode(double a) { return sqrt(a); } \
    __LANE_OWN double __fma_##mode(double a, double b, double c) { return fma(a, b, c); } \
    __LANE_OWN double __int2double_##mode(int a) { return a; } \
    __LANE_OWN float __ll2float_##mode(long long a) { return a; } \
    __LANE_OWN long long __double2ll_##mode(double a) { return whole(a); } \
    __LANE_OWN float __int2float_##mode(int a) { return a; } \
    __LANE_OWN float __uint2float_##mode(unsigned a) { return a; } \
    __LANE_OWN float __double2float_##mode(double a) { return a; } \
    __LANE_OWN int __float2int_##mode(float a) { return whole(a); } \
    __LANE_OWN unsigned __float2uint_##mode(float a) { return whole(a); } \
    __LANE_OWN long long __float2ll_##mode(float a) { return whole(a); } \
    __LANE_OWN int __double2int_##mode(double a) { return whole(a); }
__LANE_ROUNDED(rn, rint) __LANE_ROUNDED(rz, trunc) __LANE_ROUNDED(ru, ceil) __LANE_ROUNDED(rd, floor)
