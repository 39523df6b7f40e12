// clang's built-ins for AMD GPUs and ROCm's library calls. They mean what they do in OpenCL.
#include "amd_builtins.h"  // on demand
#include "clang_atomics.h"  // on demand
extern "C" {
__device__ void __ockl_gws_init(unsigned, unsigned), __ockl_gws_barrier(unsigned, unsigned), __ockl_grid_sync();
}

#pragma clang force_cuda_host_device begin
// The lowering cannot see into a string, so scopes and address spaces reach it as numbers.
template <int Number> constexpr int __lane_constant() { return Number; }
// Of the scopes' names, only "wavefront" and "workgroup" start with a w.
constexpr int __lane_amd_scope(const char *name) {
    return name[0] == 's' ? 0 : name[0] != 'w' ? __lane_device : name[1] == 'a' ? 1 : __lane_block;
}
template <class... Name> constexpr int __lane_amd_spaces(Name... names) { return (0 | ... | (names[0] == 'l' ? 1 : 2)); }
#define __LANE_AMD_SCOPE(name) __lane_constant<__lane_amd_scope(name)>()
#define __builtin_amdgcn_fence(order, scope, ...) \
    __builtin_amdgcn_fence(order, __LANE_AMD_SCOPE(scope), __lane_constant<__lane_amd_spaces(__VA_ARGS__)>())
#define __builtin_amdgcn_atomic_inc32(at, limit, order, scope) __builtin_amdgcn_atomic_inc32(at, limit, order, __LANE_AMD_SCOPE(scope))
#define __builtin_amdgcn_atomic_inc64(at, limit, order, scope) __builtin_amdgcn_atomic_inc64(at, limit, order, __LANE_AMD_SCOPE(scope))
#define __builtin_amdgcn_atomic_dec32(at, limit, order, scope) __builtin_amdgcn_atomic_dec32(at, limit, order, __LANE_AMD_SCOPE(scope))
#define __builtin_amdgcn_atomic_dec64(at, limit, order, scope) __builtin_amdgcn_atomic_dec64(at, limit, order, __LANE_AMD_SCOPE(scope))

template <class T> std::remove_cv_t<T> __lane_nontemporal_load(T *from) { return *from; }
template <class T> void __lane_nontemporal_store(std::remove_cv_t<T> value, T *to) { *to = value; }
#define __builtin_nontemporal_load __lane_nontemporal_load
#define __builtin_nontemporal_store __lane_nontemporal_store

#if defined(__HIPCC__) && !defined(__HIP_PLATFORM_NVIDIA__)
// With no mask it waits for nobody: the lanes that are there run together anyway.
void __lane_cl___builtin_amdgcn_wave_barrier();
// As templates, they give way to the definition that programs supply for older releases of ROCm.
template <class = void> void __lane_hip_syncwarp() { __lane_cl___builtin_amdgcn_wave_barrier(); }
template <class = void> void __lane_hip_syncwarp(__lane_mask mask) { __syncwarp(mask); }
#define __syncwarp __lane_hip_syncwarp
#endif

#ifdef __HIPCC__
#define __HIP_MEMORY_SCOPE_SINGLETHREAD 1
#define __HIP_MEMORY_SCOPE_WAVEFRONT 2
#define __HIP_MEMORY_SCOPE_WORKGROUP 3
#define __HIP_MEMORY_SCOPE_AGENT 4
#define __HIP_MEMORY_SCOPE_SYSTEM 5
__LANE_ATOMIC_IN(unsafeAtomicMin, __lane_min, __lane_device) __LANE_ATOMIC_IN(safeAtomicMin, __lane_min, __lane_device)
__LANE_ATOMIC_IN(unsafeAtomicMax, __lane_max, __lane_device) __LANE_ATOMIC_IN(safeAtomicMax, __lane_max, __lane_device)
template <__lane_smalls T> T unsafeAtomicAdd(T *at, std::type_identity_t<T> value) { return atomicAdd(at, value); }
__LANE_OWN __lane_ballot __ballot64(int holds) { return __ballot(holds); }
__LANE_OWN __lane_ballot __lanemask_eq() { return 1ull << __lane_laneid(); }
__LANE_OWN __lane_ballot __lanemask_lt() { return __lanemask_eq() - 1; }
__LANE_OWN __lane_ballot __lanemask_gt() { return ~0ull >> (64 - __lane_wave_size()) & ~(2 * __lanemask_eq() - 1); }
__LANE_OWN void atomicAddNoRet(float *at, float value) { atomicAdd(at, value); }
#endif
#pragma clang force_cuda_host_device end
