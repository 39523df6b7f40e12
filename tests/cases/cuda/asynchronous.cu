// Copies that land at some time before their thread waits for them.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda/pipeline>
#include <cuda_pipeline.h>

__device__ void start_copy(int *to, const int *from) {
    unsigned address = __cvta_generic_to_shared(to);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(address), "l"(from));  // expect(never_waits): local-race
    asm volatile("cp.async.commit_group;");
}

// oracle: --local-size 64 --num-groups 1
__global__ void waits_and_meets(const int *in, int *out) {
    __shared__ int tile[64];
    start_copy(&tile[threadIdx.x], &in[threadIdx.x]);
    asm volatile("cp.async.wait_group 0;");
    __syncthreads();
    out[threadIdx.x] = tile[63 - threadIdx.x];
}

// oracle: --local-size 64 --num-groups 1
__global__ void never_waits(const int *in, int *out) {
    __shared__ int tile[64];
    start_copy(&tile[threadIdx.x], &in[threadIdx.x]);
    __syncthreads();
    out[threadIdx.x] = tile[63 - threadIdx.x];  // expect: local-race
}

// oracle: --local-size 64 --num-groups 1
__global__ void waits_after_the_barrier(const int *in, int *out) {
    __shared__ int tile[64];
    __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], 4);  // expect: local-race
    __pipeline_commit();
    __syncthreads();
    __pipeline_wait_prior(0);
    out[threadIdx.x] = tile[63 - threadIdx.x];  // expect: local-race
}

// oracle: --local-size 64 --num-groups 1
__global__ void reads_its_own_copy(const int *in, int *out) {
    __shared__ int tile[64];
    __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], 4);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    out[threadIdx.x] = tile[threadIdx.x];
}

// oracle: --local-size 64 --num-groups 1
__global__ void never_commits(const int *in, int *out) {
    __shared__ int tile[64];
    __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], 4);  // expect: local-race
    __pipeline_wait_prior(0);
    out[threadIdx.x] = tile[threadIdx.x];  // expect: local-race
}

template <int Newest> __device__ void stream(const int *in, int *out) {
    __shared__ int tiles[2][64];
    int sum = 0;
    __pipeline_memcpy_async(&tiles[0][threadIdx.x], &in[threadIdx.x], 4);
    __pipeline_commit();
    for (int step = 0; step < 4; step++) {
        if (step < 3) __pipeline_memcpy_async(&tiles[(step + 1) % 2][threadIdx.x], &in[64 * step + 64 + threadIdx.x], 4);
        __pipeline_commit();
        __pipeline_wait_prior(Newest);
        __syncthreads();
        sum += tiles[step % 2][63 - threadIdx.x];  // expect(waits_for_too_few): local-race
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// oracle: --local-size 64 --num-groups 1
__global__ void double_buffered(const int *in, int *out) { stream<1>(in, out); }

// oracle: --local-size 64 --num-groups 1
__global__ void waits_for_too_few(const int *in, int *out) { stream<2>(in, out); }

// oracle: --local-size 64 --num-groups 1
__global__ void group_copy(const int *in, int *out) {
    __shared__ int tile[64];
    auto block = cooperative_groups::this_thread_block();
    cooperative_groups::memcpy_async(block, tile, in, sizeof tile);
    cooperative_groups::wait(block);
    out[threadIdx.x] = tile[63 - threadIdx.x];
}

// oracle: --local-size 64 --num-groups 1
__global__ void shared_pipeline(const int *in, int *out) {
    __shared__ int tile[64];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 1> state;
    auto block = cooperative_groups::this_thread_block();
    auto pipeline = cuda::make_pipeline(block, &state);
    for (int step = 0; step < 2; step++) {
        pipeline.producer_acquire();
        cuda::memcpy_async(block, tile, in + 64 * step, sizeof tile, pipeline);
        pipeline.producer_commit();
        pipeline.consumer_wait();
        out[64 * step + threadIdx.x] = tile[63 - threadIdx.x];
        pipeline.consumer_release();
    }
}
