// The complex numbers of cuComplex.h.
typedef float2 cuFloatComplex, cuComplex, cufftComplex, hipFloatComplex;
typedef double2 cuDoubleComplex, cufftDoubleComplex, hipDoubleComplex;
typedef float cufftReal;
#define __LANE_COMPLEX(C, T, f) \
    __LANE_OWN C make_##C(T x, T y) { return {x, y}; } \
    __LANE_OWN T cuCreal##f(C a) { return a.x; } \
    __LANE_OWN T cuCimag##f(C a) { return a.y; } \
    __LANE_OWN T cuCabs##f(C a) { return hypot(a.x, a.y); } \
    __LANE_OWN C cuConj##f(C a) { return {a.x, -a.y}; } \
    __LANE_OWN C cuCadd##f(C a, C b) { return {a.x + b.x, a.y + b.y}; } \
    __LANE_OWN C cuCsub##f(C a, C b) { return {a.x - b.x, a.y - b.y}; } \
    __LANE_OWN C cuCmul##f(C a, C b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; } \
    __LANE_OWN C cuCdiv##f(C a, C b) { T n = b.x * b.x + b.y * b.y; return cuCmul##f(a, C{b.x / n, -b.y / n}); } \
    __LANE_OWN C cuCfma##f(C a, C b, C c) { return cuCadd##f(cuCmul##f(a, b), c); }
__LANE_COMPLEX(cuFloatComplex, float, f) __LANE_COMPLEX(cuDoubleComplex, double, )
__LANE_OWN cuComplex make_cuComplex(float x, float y) { return {x, y}; }
__LANE_OWN cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex a) { return {a.x, a.y}; }
__LANE_OWN cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex a) { return {float(a.x), float(a.y)}; }
