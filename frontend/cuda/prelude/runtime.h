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

// What a function that nobody defines is taken to return: the type of its first number or vector.
template <class... A> struct __lane_first { using type = int; };
template <class A, class... B> struct __lane_first<A, B...> {
    using type = std::conditional_t<__is_pointer(A), typename __lane_first<B...>::type, A>;
};
template <class... A> using __lane_result = typename __lane_first<std::decay_t<A>...>::type;
#pragma clang force_cuda_host_device end
