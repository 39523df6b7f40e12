// Inline PTX that computes an index, moves data or publishes a flag.

// oracle: --local-size 64 --num-groups 1
__global__ void index_from_assembly(const int *in, int *out) {
    __shared__ int slots[64];
    unsigned at;
    asm("{ .reg .u32 id; mov.u32 id, %%tid.x; shr.u32 %0, id, 1; }" : "=r"(at));
    slots[at] = in[threadIdx.x];  // expect: local-race
    __syncthreads();
    out[threadIdx.x] = slots[at];
}

// oracle: --local-size 64 --num-groups 1
__global__ void guarded_store(const int *in, int *out) {
    __shared__ int first;
    unsigned address = __cvta_generic_to_shared(&first);
    asm volatile("{ .reg .pred p; setp.eq.u32 p, %2, 0; @p st.shared.s32 [%0], %1; }"
                 :: "r"(address), "r"(in[threadIdx.x]), "r"(threadIdx.x) : "memory");
    __syncthreads();
    out[threadIdx.x] = first;
}

// oracle: --local-size 64 --num-groups 1
__global__ void load_with_no_barrier(const int *in, int *out) {
    __shared__ __align__(8) int pairs[128];
    pairs[2 * threadIdx.x] = pairs[2 * threadIdx.x + 1] = in[threadIdx.x];  // expect: local-race
    unsigned address = __cvta_generic_to_shared(pairs) + 8 * (63 - threadIdx.x);
    int a, b;
    asm volatile("ld.shared.v2.s32 {%0, %1}, [%2];" : "=r"(a), "=r"(b) : "r"(address) : "memory");  // expect: local-race
    out[threadIdx.x] = a + b;
}

__device__ int flag;

// lanelint: --local-size 1 --num-groups 2
// oracle: none
__global__ void release_and_acquire(const int *in, int *out) {  // expect: tested
    int seen = 0;
    if (blockIdx.x == 0) {
        out[0] = in[0];
        asm volatile("st.release.gpu.global.s32 [%0], 1;" ::"l"(&flag) : "memory");
    } else {
        while (!seen) asm volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(seen) : "l"(&flag) : "memory");
        out[1] = out[0];
    }
}

// lanelint: --local-size 1 --num-groups 2
// oracle: none
__global__ void relaxed_flag(const int *in, int *out) {
    int seen = 0;
    if (blockIdx.x == 0) {
        out[0] = in[0];  // expect: global-race
        asm volatile("st.relaxed.gpu.global.s32 [%0], 1;" ::"l"(&flag) : "memory");
    } else {
        while (!seen) asm volatile("ld.relaxed.gpu.global.s32 %0, [%1];" : "=r"(seen) : "l"(&flag) : "memory");
        out[1] = out[0];  // expect: global-race
    }
}

// lanelint: --local-size 128
// oracle: none
__global__ void halves_at_different_barriers(const int *in, int *out) {
    asm volatile("bar.sync %0, 128;" ::"r"(1 + threadIdx.x / 64));  // expect: deadlock
    out[threadIdx.x] = in[threadIdx.x];
}

// lanelint: --local-size 128
// oracle: none
__global__ void halves_at_their_own_barriers(const int *in, int *out) {
    for (int step = 0; step < 3; step++) asm volatile("bar.sync %0, 64;" ::"r"(1 + threadIdx.x / 64));
    out[threadIdx.x] = in[threadIdx.x];
}
