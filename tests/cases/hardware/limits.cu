// lanelint-file: --num-groups 1 --local-size 256
#define THREADS 128

template <int Floats> __device__ void use_static(float *data) {
    __shared__ float tile[Floats];
    tile[threadIdx.x] = data[threadIdx.x];
    data[threadIdx.x] = tile[threadIdx.x] + 1;
}

__device__ void use_dynamic(float *data) {
    extern __shared__ float tile[];
    tile[threadIdx.x] = data[threadIdx.x];
    data[threadIdx.x] = tile[threadIdx.x] + 1;
}

// lanelint: --target sm_90
__global__ void static_fits(float *data) { use_static<12288>(data); }

// lanelint: --target sm_90
__global__ void static_too_large(float *data) { use_static<12289>(data); }  // expect: resource-limit

// lanelint: --target sm_90a
__global__ void static_on_the_special_variant(float *data) { use_static<12289>(data); }

// lanelint: --target a100 --dynamic-shared 166912
__global__ void dynamic_opts_in(float *data) { use_dynamic(data); }

// lanelint: --target t4 --dynamic-shared 65537
__global__ void dynamic_too_large(float *data) { use_dynamic(data); }  // expect: resource-limit

// lanelint: --target gtx-1080 --dynamic-shared 49153
__global__ void no_opting_in(float *data) { use_dynamic(data); }  // expect: resource-limit

// lanelint: --target h200 --local-size 1024 --registers 72
__global__ void too_many_registers(float *data) { data[threadIdx.x] = 0; }  // expect: resource-limit

// lanelint: --target sm_11 --local-size 1024
__global__ void large_group(float *data) { data[threadIdx.x] = 0; }  // expect: launch-size

__global__ void __launch_bounds__(THREADS, 2) past_its_bound(float *data) { data[threadIdx.x] = 0; }  // expect: launch-size

__global__ void __launch_bounds__(2 * THREADS) within_its_bound(float *data) { data[threadIdx.x] = 0; }

// lanelint: --target sm_61,sm_90 --local-size 32
__global__ void follows_the_architecture(int *data) {
    __shared__ volatile int tile[32];
    tile[threadIdx.x] = data[threadIdx.x];
#if __CUDA_ARCH__ >= 700
    __syncwarp();
#endif
    data[threadIdx.x] = tile[threadIdx.x ^ 1];
}
