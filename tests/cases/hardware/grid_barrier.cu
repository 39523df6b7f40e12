// An H200 holds 132 x 2 blocks of 1024 threads at once.
#include <cooperative_groups.h>

__device__ void wait_for_grid(unsigned *arrived) {
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        atomicAdd(arrived, 1);
        while (atomicAdd(arrived, 0) < gridDim.x) {}  // expect(spin_one_too_many): grid-residency
        __threadfence();
    }
    __syncthreads();
}

// lanelint: --local-size 1024 --num-groups 264 --target h200
__global__ void spin_fits(unsigned *arrived, int *slots, int *out) {  // expect: tested
    if (threadIdx.x == 0) slots[blockIdx.x] = blockIdx.x;
    wait_for_grid(arrived);
    if (threadIdx.x == 0) out[blockIdx.x] = slots[(blockIdx.x + 1) % gridDim.x];
}

// lanelint: --local-size 1024 --num-groups 265 --target h200
__global__ void spin_one_too_many(unsigned *arrived, int *slots, int *out) {
    if (threadIdx.x == 0) slots[blockIdx.x] = blockIdx.x;
    wait_for_grid(arrived);  // expect: grid-residency
    if (threadIdx.x == 0) out[blockIdx.x] = slots[(blockIdx.x + 1) % gridDim.x];
}

// lanelint: --local-size 256 --num-groups 4096 --target h200
__global__ void cooperative_too_large(int *out) {
    out[blockIdx.x * blockDim.x + threadIdx.x] = 1;
    cooperative_groups::this_grid().sync();  // expect: grid-residency
}
