// Vector types, and the variables that hold a thread's place in the launch.
#define __LANE_VECTORS(name, T) \
    struct name##1 { T x; }; \
    struct __align__(2 * sizeof(T)) name##2 { T x, y; }; \
    struct name##3 { T x, y, z; }; \
    struct __align__(sizeof(T) < 8 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
    constexpr name##1 make_##name##1(T x) { return {x}; } \
    constexpr name##2 make_##name##2(T x, T y) { return {x, y}; } \
    constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
    constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
__LANE_VECTORS(char, signed char) __LANE_VECTORS(uchar, unsigned char) __LANE_VECTORS(short, short)
__LANE_VECTORS(ushort, unsigned short) __LANE_VECTORS(int, int) __LANE_VECTORS(uint, unsigned)
__LANE_VECTORS(long, long) __LANE_VECTORS(ulong, unsigned long) __LANE_VECTORS(longlong, long long)
__LANE_VECTORS(ulonglong, unsigned long long) __LANE_VECTORS(float, float) __LANE_VECTORS(double, double)
#define __LANE_ALIGNED_VECTOR(name, T, bytes) \
    struct __align__(bytes) name { T x, y, z, w; }; \
    constexpr name make_##name(T x, T y, T z, T w) { return {x, y, z, w}; }
#define __LANE_WIDE_VECTORS(name, T) __LANE_ALIGNED_VECTOR(name##4_16a, T, 16) __LANE_ALIGNED_VECTOR(name##4_32a, T, 32)
__LANE_WIDE_VECTORS(long, long) __LANE_WIDE_VECTORS(ulong, unsigned long) __LANE_WIDE_VECTORS(longlong, long long)
__LANE_WIDE_VECTORS(ulonglong, unsigned long long) __LANE_WIDE_VECTORS(double, double)

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
};
extern const __device__ uint3 threadIdx, blockIdx;
extern const __device__ dim3 blockDim, gridDim;
#ifndef __LANE_WARP_SIZE
#define __LANE_WARP_SIZE 32
#endif
constexpr int warpSize = __LANE_WARP_SIZE;
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];

// Arithmetic on vectors, as the samples' helper header gives it. Being templates, these yield to a program's own.
template <class V> concept __lane_vector = requires(V v) { v.x + v.y; } && __is_aggregate(V);
template <__lane_vector V> constexpr int __lane_count = requires(V v) { v.w; } ? 4 : requires(V v) { v.z; } ? 3 : 2;
template <class V> using __lane_part = decltype(V::x);
template <class V> V __lane_splat(__lane_part<V> s) {
    V v;
    v.x = s, v.y = s;
    if constexpr (__lane_count<V> > 2) v.z = s;
    if constexpr (__lane_count<V> > 3) v.w = s;
    return v;
}
#define __LANE_EACH(statement) \
    { statement(x); statement(y); \
      if constexpr (__lane_count<V> > 2) statement(z); \
      if constexpr (__lane_count<V> > 3) statement(w); }
#define __LANE_OPERATOR(op, step) \
    template <__lane_vector V> V operator op(V a, V b) { __LANE_EACH(step) return a; } \
    template <__lane_vector V> V operator op(V a, __lane_part<V> s) { V b = __lane_splat<V>(s); __LANE_EACH(step) return a; } \
    template <__lane_vector V> V operator op(__lane_part<V> s, V b) { V a = __lane_splat<V>(s); __LANE_EACH(step) return a; } \
    template <__lane_vector V, class B> void operator op##=(V &a, B b) { a = a op b; }
#define __LANE_ADD(part) a.part += b.part
#define __LANE_SUB(part) a.part -= b.part
#define __LANE_MUL(part) a.part *= b.part
#define __LANE_DIV(part) a.part /= b.part
#define __LANE_DOT(part) sum += a.part * b.part
#define __LANE_MIN(part) a.part = b.part < a.part ? b.part : a.part
#define __LANE_MAX(part) a.part = b.part > a.part ? b.part : a.part
__LANE_OPERATOR(+, __LANE_ADD) __LANE_OPERATOR(-, __LANE_SUB) __LANE_OPERATOR(*, __LANE_MUL) __LANE_OPERATOR(/, __LANE_DIV)
template <class T> T __lane_cl_sqrt(T);
template <__lane_vector V> V operator-(V a) { return __lane_part<V>(0) - a; }
template <__lane_vector V> auto dot(V a, V b) { __lane_part<V> sum = 0; __LANE_EACH(__LANE_DOT) return sum; }
template <__lane_vector V> auto length(V a) { return __lane_cl_sqrt(dot(a, a)); }
template <__lane_vector V> V normalize(V a) { return a / length(a); }
template <__lane_vector V> V fminf(V a, V b) { __LANE_EACH(__LANE_MIN) return a; }
template <__lane_vector V> V fmaxf(V a, V b) { __LANE_EACH(__LANE_MAX) return a; }
template <__lane_vector V> V cross(V a, V b) { return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }
template <class V> V lerp(V a, V b, float t) { return a + t * (b - a); }
template <class T> T clamp(T x, T low, T high) { return x < low ? low : high < x ? high : x; }
template <class = void> float2 make_float2(float s) { return {s, s}; }
template <class = void> float3 make_float3(float s) { return {s, s, s}; }
template <class = void> float4 make_float4(float s) { return {s, s, s, s}; }
template <class = void> int2 make_int2(int s) { return {s, s}; }
template <class = void> int3 make_int3(int s) { return {s, s, s}; }
template <class = void> int4 make_int4(int s) { return {s, s, s, s}; }
template <__lane_vector V> float3 make_float3(V v) { return {float(v.x), float(v.y), float(v.z)}; }
template <class = void> float4 make_float4(float3 v, float w = 0) { return {v.x, v.y, v.z, w}; }
