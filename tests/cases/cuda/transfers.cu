// Groups whose lanes are known only at run time, and CUB's transposing transfers.
#include <cooperative_groups.h>
#include <cub/cub.cuh>
namespace cg = cooperative_groups;

__device__ int taken;

// oracle: --local-size 64 --num-groups 1
__global__ void aggregated_tickets(const int *in, int *out) {  // expect: tested
    if (threadIdx.x % 3) return;
    cg::coalesced_group active = cg::coalesced_threads();
    int first = 0;
    if (active.thread_rank() == 0) first = atomicAdd(&taken, active.size());
    out[active.shfl(first, 0) + active.thread_rank()] = in[threadIdx.x];
}

__device__ int swap_halves(cg::thread_group group, int *slots, int value) {
    slots[group.thread_rank()] = value;
    group.sync();
    return slots[group.thread_rank() ^ (group.size() / 2)];
}

// oracle: --local-size 64 --num-groups 1
__global__ void any_kind_of_group(const int *in, int *out) {
    __shared__ int slots[64];
    out[threadIdx.x] = swap_halves(cg::this_thread_block(), slots, in[threadIdx.x]);
}

template <bool Waits> __device__ void copy_through(const int *in, int *out) {
    using Load = cub::BlockLoad<int, 64, 2, cub::BLOCK_LOAD_TRANSPOSE>;
    using Store = cub::BlockStore<int, 64, 2, cub::BLOCK_STORE_TRANSPOSE>;
    __shared__ union { typename Load::TempStorage load; typename Store::TempStorage store; } storage;
    int items[2];
    Load(storage.load).Load(in, items);  // expect(storage_reused_at_once): local-race
    if (Waits) __syncthreads();
    Store(storage.store).Store(out, items);  // expect(storage_reused_at_once): local-race
}

// oracle: --local-size 64 --num-groups 1
__global__ void storage_reused_after_a_barrier(const int *in, int *out) { copy_through<true>(in, out); }

// oracle: --local-size 64 --num-groups 1
__global__ void storage_reused_at_once(const int *in, int *out) { copy_through<false>(in, out); }
