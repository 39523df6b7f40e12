// Functions of half and bfloat16 numbers, and conversions.
template <__lane_smalls T> T __hfma(T a, T b, T c) { return a * b + c; }
template <__lane_smalls T> T __hfma2(T a, T b, T c) { return a * b + c; }
template <__lane_small T> T __hmax(T a, T b) { return fmaxf(a, b); }
template <__lane_small T> T __hmin(T a, T b) { return fminf(a, b); }
template <__lane_smalls T> T __hmax2(T a, T b) { return {__hmax(a.x, b.x), __hmax(a.y, b.y)}; }
template <__lane_smalls T> T __hmin2(T a, T b) { return {__hmin(a.x, b.x), __hmin(a.y, b.y)}; }
template <__lane_small T> T __hneg(T a) { return -float(a); }
template <__lane_smalls T> T __hneg2(T a) { return {__hneg(a.x), __hneg(a.y)}; }
template <__lane_smalls T> T __habs2(T a) { return {fabsf(a.x), fabsf(a.y)}; }
template <__lane_smalls T> T __lowhigh2highlow(T a) { return {a.y, a.x}; }
#define __LANE_SMALL_MATH(name) \
    template <__lane_small T> T h##name(T a) { return name##f(a); } \
    template <__lane_smalls T> T h2##name(T a) { return {name##f(a.x), name##f(a.y)}; }
__LANE_SMALL_MATH(exp) __LANE_SMALL_MATH(exp2) __LANE_SMALL_MATH(log) __LANE_SMALL_MATH(sqrt) __LANE_SMALL_MATH(rsqrt)
__LANE_SMALL_MATH(sin) __LANE_SMALL_MATH(cos) __LANE_SMALL_MATH(tanh)
template <__lane_small T> int __hisinf(T a) { return isinf(float(a)) ? a < 0 ? -1 : 1 : 0; }
template <__lane_small T> bool __hisnan(T a) { return isnan(float(a)); }
template <__lane_small T> bool __hge(T a, T b) { return a >= b; }
template <__lane_small T> bool __hle(T a, T b) { return a <= b; }
template <__lane_small T> bool __hne(T a, T b) { return a < b || a > b; }
template <__lane_small T> T __habs(T a) { return fabsf(a); }
template <__lane_small T> bool __hgt(T a, T b) { return a > b; }
template <__lane_small T> bool __hlt(T a, T b) { return a < b; }
template <__lane_small T> bool __heq(T a, T b) { return a == b; }
template <__lane_smalls T> float __low2float(T a) { return a.x; }
template <__lane_smalls T> float __high2float(T a) { return a.y; }

template <class T> T __lane_rounded(float x, bool is_upward) {
    T nearest = x;
    unsigned short bits = *(unsigned short *)&nearest;
    if (is_upward ? float(nearest) < x : float(nearest) > x) bits += is_upward != (bits >> 15) ? 1 : -1;
    return *(T *)&bits;
}
#define __LANE_SMALL(name, One, Two) \
    __LANE_OWN One __float2##name(float x) { return x; } \
    __LANE_OWN One __float2##name##_rn(float x) { return x; } \
    __LANE_OWN One __int2##name##_rn(int x) { return x; } \
    __LANE_OWN float __##name##2float(One x) { return x; } \
    __LANE_OWN float2 __##name##22float2(Two v) { return {v.x, v.y}; } \
    __LANE_OWN Two __float22##name##2_rn(float2 v) { return {One(v.x), One(v.y)}; } \
    __LANE_OWN Two __floats2##name##2_rn(float x, float y) { return {One(x), One(y)}; } \
    __LANE_OWN Two __float2##name##2_rn(float x) { return {One(x), One(x)}; } \
    __LANE_OWN Two __##name##2##name##2(One x) { return {x, x}; } \
    __LANE_OWN Two __halves2##name##2(One x, One y) { return {x, y}; } \
    __LANE_OWN Two make_##name##2(One x, One y) { return {x, y}; } \
    __LANE_OWN Two __low2##name##2(Two v) { return {v.x, v.x}; } \
    __LANE_OWN Two __high2##name##2(Two v) { return {v.y, v.y}; } \
    __LANE_OWN Two __lows2##name##2(Two a, Two b) { return {a.x, b.x}; } \
    __LANE_OWN Two __highs2##name##2(Two a, Two b) { return {a.y, b.y}; } \
    __LANE_OWN One __float2##name##_rz(float x) { return __lane_rounded<One>(x, x < 0); } \
    __LANE_OWN One __float2##name##_ru(float x) { return __lane_rounded<One>(x, true); } \
    __LANE_OWN One __float2##name##_rd(float x) { return __lane_rounded<One>(x, false); } \
    __LANE_OWN One __double2##name(double x) { return x; } \
    __LANE_OWN int __##name##2int_rn(One x) { return rintf(x); } \
    __LANE_OWN short __##name##_as_short(One x) { return *(short *)&x; } \
    __LANE_OWN One __short_as_##name(short x) { return *(One *)&x; } \
    __LANE_OWN One __low2##name(Two v) { return v.x; } \
    __LANE_OWN One __high2##name(Two v) { return v.y; } \
    __LANE_OWN unsigned short __##name##_as_ushort(One x) { return *(unsigned short *)&x; } \
    __LANE_OWN One __ushort_as_##name(unsigned short x) { return *(One *)&x; }
__LANE_SMALL(half, __half, __half2) __LANE_SMALL(bfloat16, __nv_bfloat16, __nv_bfloat162)
