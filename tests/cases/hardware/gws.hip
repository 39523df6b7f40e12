// lanelint-file: --target mi210 --local-size 256 --num-groups 8
#include <hip/hip_runtime.h>
#include <hip/hip_cooperative_groups.h>

extern "C" __device__ void __ockl_gws_barrier(unsigned int nwm1, unsigned int rid);

__device__ void wait_for(unsigned others) {
    asm volatile("s_mov_b32 m0, 0\n s_nop 0\n ds_gws_barrier %0 gds\n s_waitcnt 0" :: "v"(others) : "memory", "m0");
}

__global__ void by_warp_size(int *out) {
    __builtin_amdgcn_ds_gws_barrier(gridDim.x * blockDim.x / warpSize - 1, 0);
}

// lanelint: --target gfx1030
__global__ void by_narrow_warp_size(int *out) {
    wait_for(gridDim.x * blockDim.x / warpSize - 1);
}

__global__ void by_32(int *out) {
    wait_for(gridDim.x * blockDim.x / 32 - 1);  // expect: gws-count
}

__global__ void as_the_library_does(int *slots, int *out) {  // expect: tested
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    slots[i] = i;
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
    __builtin_amdgcn_s_barrier();
    if (threadIdx.x == 0) __ockl_gws_barrier(gridDim.x - 1, 0);
    __syncthreads();
    out[i] = slots[(i + 300) % 2048];
}

__global__ void as_the_library_does_not(int *out) {
    if (threadIdx.x == 0) __ockl_gws_barrier(gridDim.x, 0);  // expect: gws-count
}

// lanelint: --target sm_90
__global__ void not_on_nvidia(int *out) {
    __ockl_gws_barrier(63, 0);  // expect: unsupported-atomic
}

// lanelint: --target sm_90,gfx906
__global__ void only_where_it_exists(int *out) {
#if defined(__HIP_PLATFORM_AMD__) && !defined(__CUDA_ARCH__)
    __ockl_gws_barrier(31, 0);
#endif
}

// lanelint: --num-groups 832
__global__ void cooperative_fits(int *out) {
    cooperative_groups::this_grid().sync();
}

// lanelint: --num-groups 833
__global__ void cooperative_one_too_many(int *out) {
    cooperative_groups::this_grid().sync();  // expect: grid-residency
}

// ROCm keeps a counter in memory here.
// lanelint: --target gfx1200
__global__ void cooperative_without_gws(int *out) {
    cooperative_groups::this_grid().sync();
}

__global__ void tiles_in_wide_waves(int *data) {
    auto tile = cooperative_groups::tiled_partition<32>(cooperative_groups::this_thread_block());
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    data[i] = tile.shfl_xor(data[i], 1);
}
