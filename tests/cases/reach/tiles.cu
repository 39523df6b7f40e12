// Masks that cut a warp into tiles.
// lanelint-file: --local-size 64
__global__ void whole_tiles(float *x) {
    unsigned mask = 0xffu << threadIdx.x % 32 / 8 * 8;
    float v = x[blockIdx.x * 64 + threadIdx.x];
    if (threadIdx.x / 8 % 2) v += __shfl_xor_sync(mask, v, 1);
    x[blockIdx.x * 64 + threadIdx.x] = v;
}
__global__ void chained(float *x) {  // expect: tested
    __shared__ float s[64];
    int t = threadIdx.x;
    s[t] = x[blockIdx.x * 64 + t];
    __syncwarp(t % 32 < 16 ? 0x0000ffff : 0xffff0000);
    __syncwarp(t % 2 ? 0xaaaaaaaa : 0x55555555);
    x[blockIdx.x * 64 + t] = s[t ^ 31];
}
__global__ void tile_orders_too_little(float *x) {
    __shared__ float s[64];
    s[threadIdx.x] = x[blockIdx.x * 64 + threadIdx.x];
    __syncwarp(0xffu << threadIdx.x % 32 / 8 * 8);
    x[blockIdx.x * 64 + threadIdx.x] = s[threadIdx.x ^ 8];  // expect: race
}
