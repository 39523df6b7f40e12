#include <cub/cub.cuh>
#include <cooperative_groups.h>

// lanelint: --local-size 64 --num-groups 1
__global__ void storage_used_twice(const int *in, int *out) {
    using Scan = cub::BlockScan<int, 64>;
    __shared__ Scan::TempStorage storage;
    int v = in[threadIdx.x];
    Scan(storage).InclusiveSum(v, v);  // expect: local-race
    Scan(storage).InclusiveSum(v, v);  // expect: local-race
    out[threadIdx.x] = v;
}

// lanelint: --local-size 64 --num-groups 1
__global__ void barrier_before_reuse(const int *in, int *out) {
    using Scan = cub::BlockScan<int, 64>;
    __shared__ Scan::TempStorage storage;
    int v = in[threadIdx.x];
    Scan(storage).InclusiveSum(v, v);
    __syncthreads();
    Scan(storage).InclusiveSum(v, v);
    out[threadIdx.x] = v;
}

// lanelint: --local-size 64 --num-groups 1
__global__ void producer_and_consumer(int *out) {
    __shared__ int slots[32];
    if (threadIdx.x < 32) {
        slots[threadIdx.x] = threadIdx.x;
        asm volatile("bar.arrive 1, 64;");
    } else {
        asm volatile("bar.sync %0, 64;" ::"r"(1));
        out[threadIdx.x] = slots[63 - threadIdx.x];
    }
}

// lanelint: --local-size 32 --num-groups 3
__global__ void whole_grid(int *slots, int *out) {  // expect: tested
    auto grid = cooperative_groups::this_grid();
    slots[grid.thread_rank()] = grid.thread_rank();
    grid.sync();
    out[grid.thread_rank()] = slots[grid.size() - 1 - grid.thread_rank()];
}

// lanelint: --local-size 32 --num-groups 2
__global__ void locked_update(int *lock, int *total) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    *total += 1;
    __threadfence();
    atomicExch(lock, 0);
}

// lanelint: --local-size 32 --num-groups 2
__global__ void lock_with_block_fences(int *lock, int *total) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence_block();
    *total += 1;  // expect: fence-not-barrier
    __threadfence_block();
    atomicExch(lock, 0);
}

// lanelint: --local-size 32 --num-groups 1
__global__ void shuffles_from_a_returned_lane(const int *in, int *out) {
    if (threadIdx.x >= 20) return;
    int v = in[threadIdx.x];
    for (int by = 16; by > 0; by /= 2) v += __shfl_down_sync(0xffffffff, v, by);  // expect: sync-mask
    if (threadIdx.x == 0) *out = v;
}

// lanelint: --local-size 64 --num-groups 1
__global__ void returns_after_going_around(int *out) {
    if (threadIdx.x < 16) __syncthreads();  // expect: divergent-barrier
    if (threadIdx.x != 0) return;
    *out = 1;
}

// lanelint: --local-size 64 --num-groups 1
__global__ void race_after_a_return(int *out) {
    __shared__ int slots[64];
    if (threadIdx.x >= 48) return;
    slots[threadIdx.x] = threadIdx.x;  // expect: local-race
    out[threadIdx.x] = slots[47 - threadIdx.x];  // expect: local-race
}
