// Half and bfloat16 numbers. Arithmetic goes through float.
struct __half_raw { unsigned short x; };
struct __nv_bfloat16_raw { unsigned short x; };
struct __half {
    _Float16 value;
    __half() = default;
    __half(__half_raw raw) : value(*(_Float16 *)&raw) {}
    template <__lane_number T> __half(T x) : value(float(x)) {}
    operator float() const { return value; }
    template <class Raw> requires __is_same(Raw, __half_raw) operator Raw() const { return *(const Raw *)this; }
};
struct __nv_bfloat16 {
    unsigned short upper;
    __nv_bfloat16() = default;
    __nv_bfloat16(__nv_bfloat16_raw raw) : upper(raw.x) {}
    explicit __nv_bfloat16(__half x) : __nv_bfloat16(float(x)) {}
    template <__lane_number T> __nv_bfloat16(T x) {
        unsigned bits = __lane_bits<unsigned>(float(x));
        upper = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }
    operator float() const { return __lane_bits<float>(unsigned(upper) << 16); }
    template <class Raw> requires __is_same(Raw, __nv_bfloat16_raw) operator Raw() const { return {upper}; }
};
struct __align__(4) __half2 { __half x, y; };
struct __align__(4) __nv_bfloat162 { __nv_bfloat16 x, y; };
template <class Pair> struct __align__(4) __lane_raw_pair {
    unsigned short x, y;
    __lane_raw_pair() = default;
    __lane_raw_pair(unsigned short x, unsigned short y) : x(x), y(y) {}
    __lane_raw_pair(Pair pair) : x(*(unsigned short *)&pair.x), y(*(unsigned short *)&pair.y) {}
    operator Pair() const { return *(const Pair *)this; }
};
typedef __lane_raw_pair<__half2> __half2_raw;
typedef __lane_raw_pair<__nv_bfloat162> __nv_bfloat162_raw;
// Only the size of an 8-bit float is modelled.
template <int, class Bits = unsigned char> struct __lane_quarter {
    Bits __x;
    __lane_quarter() = default;
    template <class T, class... Rest> explicit __lane_quarter(T, Rest...) : __x(__lane_anything<Bits>()) {}
    template <class T> explicit operator T() const { return __lane_anything<T>(); }
};
#define __LANE_QUARTERS(kind, number) \
    typedef __lane_quarter<number> __nv_fp8_##kind; \
    typedef __lane_quarter<number, unsigned short> __nv_fp8x2_##kind; \
    typedef __lane_quarter<number, unsigned> __nv_fp8x4_##kind;
__LANE_QUARTERS(e4m3, 0) __LANE_QUARTERS(e5m2, 1) __LANE_QUARTERS(e8m0, 2)
typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned __nv_fp8x4_storage_t;
typedef __half half, __nv_half, nv_half;
typedef __half2 half2;
typedef __nv_bfloat16 nv_bfloat16, __hip_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

template <class T> concept __lane_small = __is_same(T, __half) || __is_same(T, __nv_bfloat16);
template <class T> concept __lane_smalls = __lane_small<T> || __is_same(T, __half2) || __is_same(T, __nv_bfloat162);
#define __LANE_SMALL_OPERATOR(op, name) \
    template <__lane_small T> T operator op(T a, T b) { return float(a) op float(b); } \
    template <__lane_small T, class B> T &operator op##=(T &a, B b) { return a = float(a) op float(b); } \
    template <__lane_smalls T> T __h##name(T a, T b) { return a op b; } \
    template <__lane_smalls T> T __h##name##2(T a, T b) { return a op b; }
__LANE_SMALL_OPERATOR(+, add) __LANE_SMALL_OPERATOR(-, sub) __LANE_SMALL_OPERATOR(*, mul) __LANE_SMALL_OPERATOR(/, div)
template <class T> requires __is_same(T, int) T __hadd(T a, T b) { return (long(a) + b) >> 1; }  // the mean
