// clang's built-ins for AMD GPUs and ROCm's library calls. They mean what they do in OpenCL.
extern "C" {
__device__ void __builtin_amdgcn_ds_gws_init(unsigned, unsigned), __builtin_amdgcn_ds_gws_barrier(unsigned, unsigned);
__device__ void __builtin_amdgcn_ds_gws_sema_br(unsigned, unsigned), __builtin_amdgcn_ds_gws_sema_release_all(unsigned);
__device__ void __builtin_amdgcn_ds_gws_sema_v(unsigned), __builtin_amdgcn_ds_gws_sema_p(unsigned);
__device__ void __ockl_gws_init(unsigned, unsigned), __ockl_gws_barrier(unsigned, unsigned), __ockl_grid_sync();
__device__ void __builtin_amdgcn_s_barrier(), __builtin_amdgcn_s_sleep(int);
__device__ unsigned __builtin_amdgcn_wavefrontsize();
}

// Of the scopes' names, only "wavefront" and "workgroup" start with a w.
constexpr int __lane_amd_scope(const char *name) {
    return name[0] == 's' ? 0 : name[0] != 'w' ? __lane_device : name[1] == 'a' ? 1 : __lane_block;
}
template <int Scope, int Order> __device__ void __lane_amd_fence() {
    __lane_fence(Scope, Order >= __ATOMIC_RELEASE, Order != __ATOMIC_RELAXED && Order != __ATOMIC_RELEASE);
}
#define __builtin_amdgcn_fence(order, scope, ...) __lane_amd_fence<__lane_amd_scope(scope), order>()

// A wave's barrier stops the compiler from moving accesses, and the lanes of an AMD wave run together.
#define __builtin_amdgcn_wave_barrier() __syncwarp(__activemask())
#define __builtin_amdgcn_sched_barrier(mask)
#define __builtin_amdgcn_readfirstlane(value) __shfl(value, __ffsll(__activemask()) - 1)
#define __builtin_amdgcn_readlane(value, lane) __shfl(value, lane)
#define __builtin_amdgcn_ds_bpermute(address, value) __shfl(value, (address) / 4)
