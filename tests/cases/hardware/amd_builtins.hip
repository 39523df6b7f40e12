// lanelint-file: --target gfx942 --local-size 256 --num-groups 2
#include <hip/hip_runtime.h>
#define L threadIdx.x
#define G (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void wave_and_lane(int *o) {
    __shared__ int t[256];
    int wave = __builtin_amdgcn_readfirstlane(L / 64);
    t[wave * 64 + __builtin_amdgcn_mbcnt_hi(-1, __builtin_amdgcn_mbcnt_lo(-1, 0))] = o[G];
    __builtin_amdgcn_s_waitcnt(0xc07f);
    __builtin_amdgcn_s_barrier();
    o[G] = t[L ^ 64];
}

__global__ void first_lane_is_not_each_lane(int *o) {
    o[__builtin_amdgcn_readfirstlane(G)] = L;  // expect: race
}

__global__ void wait_for_the_other_memory(int *o) {  // expect: tested
    __shared__ int t[256];
    t[L] = o[G];
    asm volatile("s_waitcnt vmcnt(0)\n s_barrier");
    o[G] = t[L ^ 64];
}

__global__ void local_fence(int *o) {
    __shared__ int t[256];
    t[L] = o[G];
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
    __builtin_amdgcn_s_barrier();
    o[G] = t[L ^ 64];
}

__global__ void global_fence(int *o) {
    __shared__ int t[256];
    t[L] = o[G];
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "global");
    __builtin_amdgcn_s_barrier();
    o[G] = t[L ^ 64];  // expect: barrier-scope
}

__global__ void one_fence_after_the_other(int *g, int *o) {
    __shared__ int t[256];
    g[G] = L;
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "global");
    t[L] = L;
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
    __builtin_amdgcn_s_barrier();
    o[G] = t[L ^ 64] + g[G ^ 64];
}

__global__ void fence_of_a_wave(int *o) {  // expect: tested
    __shared__ int t[256];
    t[L] = o[G];
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_s_barrier();
    o[G] = t[L ^ 64];
}

__global__ void fence_in_the_first_trip(int *o, int n) {  // expect: tested
    __shared__ int t[256];
    t[L] = 0;
    __threadfence_block();
    for (int i = 0; i < n; i++) {
        __builtin_amdgcn_s_barrier();
        o[G] = t[L ^ 64];
        __syncthreads();
        t[L] = i;
    }
}

__global__ void atomic_for_a_group(int *o) {
    o[1 + G] = __hip_atomic_fetch_add(o, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);  // expect: race
}

__global__ void atomics(int *o, float *f, volatile unsigned *u, double *d) {
    int expected = 0;
    __scoped_atomic_add_fetch(o, 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
    __atomic_nand_fetch(o, 3, __ATOMIC_RELAXED);
    __atomic_compare_exchange_n(o, &expected, 1, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    __atomic_load(o, &expected, __ATOMIC_RELAXED);
    unsafeAtomicAdd(f, 1.0f);
    unsafeAtomicMax(d, 1.0);
    __builtin_amdgcn_global_atomic_fadd_f32(f, 1.0f);
    __builtin_amdgcn_atomic_inc32(u, 5, __ATOMIC_RELAXED, "agent");
}

__global__ void released_flag(int *data, int *flag, int *o) {  // expect: tested
    if (G == 0) data[0] = 1, __hip_atomic_store(flag, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
    if (G != 300) return;
    while (!__hip_atomic_load(flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT)) {}
    o[0] = data[0];
}

__global__ void relaxed_flag(int *data, int *flag, int *o) {
    if (G == 0) data[0] = 1, __atomic_store_n(flag, 1, __ATOMIC_RELAXED);
    if (G != 300) return;
    while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE)) {}
    o[0] = data[0];  // expect: race
}

__global__ void nontemporal(int *o) {
    __builtin_nontemporal_store(__builtin_nontemporal_load(o + G + 1) + 1, o + G);  // expect: race
}

__global__ void some_lanes_sync(int *o) {
    __shared__ int t[256];
    if (L < 16) {
        t[L] = o[G];
        __syncwarp();
        o[G] = t[L ^ 1];
    }
    __syncthreads();
}

__global__ void waves_do_not_sync(int *o) {
    __shared__ int t[256];
    t[L] = o[G];
    __syncwarp();
    o[G] = t[L ^ 64];  // expect: barrier-scope
}

__global__ void load_to_local(const int *in, int *o) {
    __shared__ int t[256];
    __builtin_amdgcn_global_load_lds(in + G, (__attribute__((address_space(3))) void *)(t + L / 64 * 64), 4, 0, 0);
    o[G] = t[L ^ 64];  // expect: race
}

__global__ void load_to_local_and_sync(const int *in, int *o) {  // expect: tested
    __shared__ int t[256];
    __builtin_amdgcn_global_load_lds(in + G, t + L / 64 * 64, 4, 0, 0);
    __syncthreads();
    o[G] = t[L ^ 64];
}

__global__ void buffer(int *o) {
    __amdgpu_buffer_rsrc_t all = __builtin_amdgcn_make_buffer_rsrc(o, 0, 0xffffffff, 0x20000);
    unsigned next = __builtin_amdgcn_raw_buffer_load_b32(all, G * 4 + 4, 0, 0);
    __builtin_amdgcn_raw_buffer_store_b32(next + 1, all, G * 4, 0, 0);  // expect: race
}

__global__ void stores_past_a_buffer_are_dropped(int *o) {  // expect: tested
    __amdgpu_buffer_rsrc_t all = __builtin_amdgcn_make_buffer_rsrc(o, 0, 4096, 0x20000);
    __builtin_amdgcn_raw_buffer_store_b32(L, all, L % 2 ? G * 4 : 0x80000000, 0, 0);
}

using f4 = __attribute__((ext_vector_type(4))) float;
using h4 = __attribute__((ext_vector_type(4))) _Float16;
using i4 = __attribute__((ext_vector_type(4))) int;

__global__ void products_differ(f4 *o, const h4 *a) {
    o[G / 2] = __builtin_amdgcn_mfma_f32_16x16x16f16(a[G], a[G], f4{}, 0, 0, 0);  // expect: race
}

__global__ void product_in_assembly(f4 *o, const h4 *a) {
    f4 c = {};
    asm volatile("v_mfma_f32_16x16x16_f16 %0, %1, %1, %0" : "+a"(c) : "v"(a[G]));
    o[G] = c;
}

__global__ void result_as_another_vector(int *o) {  // expect: tested
    auto all = __builtin_amdgcn_make_buffer_rsrc(o, 0, 1 << 20, 0x20000);
    i4 words = __builtin_amdgcn_raw_buffer_load_b128(all, G * 16, 0, 0);
    __builtin_amdgcn_raw_buffer_store_b128(words, all, G * 16, 0, 0);
}
