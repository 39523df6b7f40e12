// Matrix loads and stores touch memory on behalf of a whole warp.
#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda;

template <bool Waits> __device__ void multiply(const int *in, int *out) {
    __shared__ __align__(32) half tile[16][16];
    __shared__ __align__(32) float product[2][16][16];
    for (int at = threadIdx.x; at < 256; at += 64) tile[at / 16][at % 16] = in[at];  // expect(loads_too_early): local-race
    if (Waits) __syncthreads();
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> b;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> c;
    wmma::fill_fragment(c, 0.0f);
    wmma::load_matrix_sync(a, &tile[0][0], 16);  // expect(loads_too_early): local-race
    wmma::load_matrix_sync(b, &tile[0][0], 16);
    wmma::mma_sync(c, a, b, c);
    wmma::store_matrix_sync(&product[threadIdx.x / 32][0][0], c, 16, wmma::mem_row_major);
    __syncthreads();
    out[threadIdx.x] = product[1 - threadIdx.x / 32][0][threadIdx.x % 16];
}

// lanelint: --local-size 64
// oracle: --local-size 64 --num-groups 1
__global__ void loads_after_a_barrier(const int *in, int *out) { multiply<true>(in, out); }

// lanelint: --local-size 64
// oracle: --local-size 64 --num-groups 1
__global__ void loads_too_early(const int *in, int *out) { multiply<false>(in, out); }

template <bool Waits> __device__ void gather(const int *in, int *out) {
    __shared__ __align__(16) int rows[64][4];
    for (int at = 0; at < 4; at++) rows[threadIdx.x][at] = in[4 * threadIdx.x + at];  // expect(rows_too_early): local-race
    if (Waits) __syncthreads();
    unsigned address = __cvta_generic_to_shared(rows) + 16 * (threadIdx.x ^ 32), a, b, c, d;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"  // expect(rows_too_early): local-race
                 : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(address));
    out[threadIdx.x] = a + b + c + d;
}

// oracle: --local-size 64 --num-groups 1
__global__ void rows_after_a_barrier(const int *in, int *out) { gather<true>(in, out); }

// oracle: --local-size 64 --num-groups 1
__global__ void rows_too_early(const int *in, int *out) { gather<false>(in, out); }

// lanelint: --local-size 32 --num-groups 2
// oracle: none
__global__ void blocks_share_a_result(const half *in, float *out) {
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> b;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> c;
    wmma::fill_fragment(c, 0.0f);
    wmma::load_matrix_sync(a, in + 256 * blockIdx.x, 16);
    wmma::load_matrix_sync(b, in, 16);
    wmma::mma_sync(c, a, b, c);
    wmma::store_matrix_sync(out, c, 16, wmma::mem_row_major);  // expect: global-race
}
