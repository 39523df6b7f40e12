// The macros by which a program tells its compiler: nvcc 13.0, or for HIP AMD's clang. A version given with -D stands.
#undef __CUDA__
#undef __NVPTX__
#undef __PTX__
#undef __CUDA_ARCH_LIST__
#if defined(__HIPCC__) && !defined(__HIP_PLATFORM_NVIDIA__)
#define __LANE_ROCM 1
#else
#define __LANE_ROCM 0
#undef __llvm__
#undef __clang__
#undef __clang_major__
#undef __clang_minor__
#undef __clang_patchlevel__
#define __CUDACC__ 1
#define __NVCC__ 1
#define __NVCC_DIAG_PRAGMA_SUPPORT__ 1
#define __CUDACC_DEVICE_ATOMIC_BUILTINS__ 1
#define CUDA_DOUBLE_MATH_FUNCTIONS 1
#ifndef __CUDACC_VER_MAJOR__
#define __CUDACC_VER_MAJOR__ 13
#endif
#ifndef __CUDACC_VER_MINOR__
#define __CUDACC_VER_MINOR__ 0
#endif
#ifndef __CUDACC_VER_BUILD__
#define __CUDACC_VER_BUILD__ 88
#endif
#define __CUDA_API_VER_MAJOR__ __CUDACC_VER_MAJOR__
#define __CUDA_API_VER_MINOR__ __CUDACC_VER_MINOR__
#ifndef CUDA_VERSION
#define CUDA_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)
#endif
#ifndef CUDART_VERSION
#define CUDART_VERSION CUDA_VERSION
#endif
#define __CUDA_ARCH_LIST__ __CUDA_ARCH__
#define __CUDA_ARCH_HAS_FEATURE__(feature) __CUDA_ARCH_FEAT_##feature
#endif
