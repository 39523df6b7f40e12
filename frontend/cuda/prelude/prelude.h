// What a CUDA or HIP compiler and its headers provide, declared afresh for lanelint.
// Functions named __lane_* that have no body are the front end's intrinsics.
#include "compiler.h"
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __device__
#define __forceinline__ inline
#define __noinline__
#define __inline__ inline
#define __maxnreg__(n)
#define __local_maxnreg__(n)
#define __inline_hint__
#define __nv_pure__
#define __no_return__
#define __grid_constant__
// As text, since a bound may name what only a missing header defines.
#define __LANE_TEXT(...) #__VA_ARGS__
#define __launch_bounds__(...) __attribute__((annotate("launch bounds " __LANE_TEXT(__VA_ARGS__))))
#define __cluster_dims__(...) __attribute__((annotate("cluster " __LANE_TEXT(__VA_ARGS__))))
#define __align__(n) __attribute__((aligned(n)))
#define __builtin_align__(n) __align__(n)
// Under NDEBUG an assertion is not evaluated, but still says what its author expects.
#define __LANE_PASTE(a, b) a##b
#define __LANE_ASSERTION(ndebug) __LANE_PASTE(__LANE_ASSERT_, ndebug)
#define __LANE_ASSERT_NDEBUG __lane_assume
#define __LANE_ASSERT_ __lane_assume_unevaluated
#define __LANE_ASSERT_1 __lane_assume_unevaluated
#define assert(...) __LANE_ASSERTION(NDEBUG)(bool(__VA_ARGS__))
#define __builtin_assume(...) __lane_assume_unevaluated(bool(__VA_ARGS__))

// Everything here exists on both sides, so host code and device code may use it alike.
#pragma clang force_cuda_host_device begin
void __lane_assume(bool);
void __lane_assume_unevaluated(bool);
template <class To, class From> To __lane_bits(From);
template <class T> T __lane_anything();
#include "standard.h"
#include "traits.h"  // on demand
#include "vectors.h"
#include "math.h"
#include "elementary.h"  // on demand
#include "roundings.h"  // on demand
#include "bits.h"  // on demand
#include "packed.h"  // on demand
#include "more_math.h"  // on demand
#include "constants.h"
#include "half.h"
#include "half_math.h"  // on demand
#include "more_half.h"  // on demand
#include "synchronization.h"
#include "atomic_objects.h"  // on demand
#include "nv_atomics.h"  // on demand
namespace cooperative_groups {}
#include "groups.h"  // on demand
#include "collectives.h"  // on demand
#include "exchanges.h"  // on demand
#include "resources.h"
#include "textures.h"  // on demand
#include "random.h"  // on demand
#include "matrices.h"  // on demand
#include "tensor_maps.h"  // on demand
#include "copies.h"  // on demand
#include "ptx.h"  // on demand
#include "clusters.h"  // on demand
#include "tuples.h"  // on demand
#include "algorithms.h"  // on demand
#include "iterators.h"  // on demand
#include "containers.h"  // on demand
#include "tensors.h"  // on demand
#include "philox.h"  // on demand
#include "c_complex.h"  // on demand
#include "complex.h"  // on demand
#include "cupy.h"  // on demand, for cupy/complex pycuda-complex
#include "glm.h"  // on demand, for glm/
#include "opencv.h"  // on demand, for opencv2/core/cuda opencv2/opencv.hpp
#pragma clang force_cuda_host_device end
#include "amd.h"
#include "runtime.h"
