// The runtime's and libraries' types, which programs keep in the structs that their kernels take.
// Libraries repeat these two typedefs, so they have the toolkit's tags.
typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;
typedef struct __lane_handle *cudaArray_t, *cudaGraph_t, *cudaGraphExec_t, *hipStream_t,
    *hipEvent_t, *cublasHandle_t, *cublasLtHandle_t, *cusparseHandle_t, *CUcontext, *CUstream, *CUmodule, *CUfunction;
typedef int cudaError_t, hipError_t, CUresult, CUdevice, cublasStatus_t, cufftHandle;
typedef unsigned long long CUdeviceptr, CUtexObject, CUsurfObject, cudaGraphConditionalHandle;
enum { cudaSuccess, hipSuccess = 0 };
struct cudaArray;
extern "C" int cudaConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = 0);
extern "C" unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, cudaStream_t = 0);

#pragma clang force_cuda_host_device begin
__LANE_OWN void cudaGraphSetConditional(cudaGraphConditionalHandle, unsigned) {}
__LANE_OWN void cudaGridDependencySynchronize() {}
__LANE_OWN void cudaTriggerProgrammaticLaunchCompletion() {}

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

// What a function that nobody defines is taken to return: the type of its first number or vector.
template <class... A> struct __lane_first { using type = int; };
template <class A, class... B> struct __lane_first<A, B...> {
    using type = std::conditional_t<__is_pointer(A), typename __lane_first<B...>::type, A>;
};
template <class... A> using __lane_result = typename __lane_first<std::decay_t<A>...>::type;
#pragma clang force_cuda_host_device end
