// Starts and lengths from two lists cannot be made to agree, so stores that meet are undecided.
struct Part { int start, length; };
__global__ void fill_parts(const Part *parts, int *out) {
    Part part = parts[blockIdx.x];
    for (int i = threadIdx.x; i < part.length; i += blockDim.x) out[part.start + i] = blockIdx.x;  // expect: tested
}
__global__ void fill_first_part(const Part *parts, int *out) {
    Part part = parts[0];
    for (int i = threadIdx.x; i < part.length; i += blockDim.x) out[part.start + i] = blockIdx.x;  // expect: race
}
