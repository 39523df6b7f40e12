// Which of CUB's collectives are barriers, what they need before their storage is reused, and tiles of tiles.
#include <cooperative_groups.h>
#include <cub/cub.cuh>
#include <mma.h>
namespace cg = cooperative_groups;

template <class Scan> __device__ int swap_across_a_scan(int *slots, int last) {
    __shared__ typename Scan::TempStorage storage;
    slots[threadIdx.x] = threadIdx.x;  // expect(scan_of_one_warp): lockstep-assumption
    int place;
    Scan(storage).ExclusiveSum(1, place);
    return slots[last - threadIdx.x] + place;
}

// lanelint: --local-size 32 --num-groups 1
__global__ void scan_of_one_warp(int *out) {
    __shared__ int slots[32];
    out[threadIdx.x] = swap_across_a_scan<cub::BlockScan<int, 32>>(slots, 31);
}

__global__ void scan_of_two_warps(int *out) {
    __shared__ int slots[64];
    out[threadIdx.x] = swap_across_a_scan<cub::BlockScan<int, 64>>(slots, 63);
}

__global__ void half_of_the_stated_block(const float *in, float *out) {
    using Reduce = cub::BlockReduce<float, 512>;
    __shared__ Reduce::TempStorage storage;
    float value = in[blockIdx.x * blockDim.x + threadIdx.x];
    if (threadIdx.x < 256) value = Reduce(storage).Sum(value);  // expect: divergent-barrier
    if (threadIdx.x == 0) out[blockIdx.x] = value;
}

__global__ void reduced_twice(const float *in, float *out) {
    using Reduce = cub::BlockReduce<float, 128>;
    __shared__ Reduce::TempStorage storage;
    float sum = Reduce(storage).Sum(in[threadIdx.x]);  // expect: local-race
    float most = Reduce(storage).Reduce(in[threadIdx.x], cub::Max());
    if (threadIdx.x == 0) out[blockIdx.x] = sum / most;
}

// lanelint: --local-size 96
__global__ void fewer_threads_than_stated(const float *in, int *out) {
    using Reduce = cub::BlockReduce<cub::KeyValuePair<int, float>, 1024>;
    __shared__ Reduce::TempStorage storage;
    auto best = Reduce(storage).Reduce({int(threadIdx.x), in[threadIdx.x]}, cub::ArgMax(), blockDim.x);
    if (threadIdx.x == 0) out[blockIdx.x] = best.key;
}

// lanelint: --local-size 64,4 --num-groups 1
__global__ void a_reduction_in_each_row(const float *in, float *out) {
    using Reduce = cub::BlockReduce<float, 64>;
    __shared__ Reduce::TempStorage storage[4];
    float sum = Reduce(storage[threadIdx.y]).Sum(in[threadIdx.y * 64 + threadIdx.x]);
    if (threadIdx.x == 0) out[threadIdx.y] = sum;
}

struct Running {
    int total;
    __device__ int operator()(int more) { return (total += more) - more; }
};

__global__ void a_callback_adds_a_barrier(int *data) {
    using Scan = cub::BlockScan<int, 128, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ Scan::TempStorage storage;
    Running running{0};
    for (int at = threadIdx.x; at < 512; at += 128) Scan(storage).InclusiveSum(data[at], data[at], running);
}

__global__ void stored_by_another_thread(int *data, int *out) {
    using Store = cub::BlockStore<int, 64, 2, cub::BLOCK_STORE_TRANSPOSE>;
    __shared__ Store::TempStorage storage;
    int items[2] = {1, 2};
    Store(storage).Store(data, items);  // expect: global-race
    out[threadIdx.x] = data[2 * threadIdx.x];
}

__global__ void through_warp_transposes(const float *in, float *out, int count) {
    using Load = cub::BlockLoad<float, 128, 8, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Store = cub::BlockStore<float, 128, 8, cub::BLOCK_STORE_WARP_TRANSPOSE>;
    __shared__ union { Load::TempStorage load; Store::TempStorage store; } storage;
    float items[8];
    Load(storage.load).Load(in + blockIdx.x * 1024, items, count - blockIdx.x * 1024, 0.0f);
    __syncthreads();
    Store(storage.store).Store(out + blockIdx.x * 1024, items, count - blockIdx.x * 1024);
}

__global__ void sorted_pairs(int *keys, float *values) {
    using Sort = cub::BlockRadixSort<int, 16, 2, float, 4, true, cub::BLOCK_SCAN_WARP_SCANS, cudaSharedMemBankSizeFourByte, 4>;
    __shared__ Sort::TempStorage storage;
    int rank = threadIdx.y * 16 + threadIdx.x, own_keys[2];
    float own_values[2];
    cub::LoadDirectBlocked(rank, keys, own_keys);
    cub::LoadDirectBlocked(rank, values, own_values);
    Sort(storage).Sort(own_keys, own_values);
    cub::StoreDirectStriped<64>(rank, values, own_values);
}

// lanelint: --local-size 64 --num-groups 1
__global__ void ranks_within_the_parent(int *out) {
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    cg::thread_block_tile<8> part = cg::tiled_partition<8>(warp);
    if (part.thread_rank() == 0) out[part.meta_group_rank()] = threadIdx.x;  // expect: global-race
}

template <unsigned Size> __device__ void swap_in_a_tile(int *out) {
    __shared__ int slots[128];
    auto tile = cg::tiled_partition<Size>(cg::this_thread_block());
    slots[threadIdx.x] = threadIdx.x;  // expect(past_a_wide_tile): local-race
    tile.sync();
    out[threadIdx.x] = slots[threadIdx.x ^ 64];
}

// lanelint: --local-size 128 --num-groups 1
__global__ void within_a_wide_tile(int *out) { swap_in_a_tile<128>(out); }

// lanelint: --local-size 128 --num-groups 1
__global__ void past_a_wide_tile(int *out) { swap_in_a_tile<64>(out); }

// lanelint: --local-size 64 --num-groups 1
__global__ void a_fragment_in_shared_memory(const half *in, float *out) {
    using namespace nvcuda::wmma;
    __shared__ fragment<matrix_a, 16, 16, 16, half, row_major> a[32];
    fragment<matrix_b, 16, 16, 16, half, row_major> b;
    fragment<accumulator, 16, 16, 16, float> c;
    load_matrix_sync(b, in, 16);
    fill_fragment(c, 0);
    if (threadIdx.x < 32) load_matrix_sync(a[threadIdx.x], in, 16);
    mma_sync(c, a[threadIdx.x % 32], b, c);  // expect: local-race
    store_matrix_sync(out + threadIdx.x / 32 * 256, c, 16, mem_row_major);
}

__global__ void a_block_smaller_than_a_warp(float *data) {
    using Reduce = cub::BlockReduce<float, 8>;
    __shared__ Reduce::TempStorage storage;
    float sum = 0;
    for (int at = threadIdx.x; at < 64; at += 8) sum += data[blockIdx.x * 64 + at]++;
    sum = Reduce(storage).Sum(sum);
    if (threadIdx.x == 0) data[blockIdx.x * 64] = sum;
}
