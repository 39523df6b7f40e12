// Strides in any order, sizes that are narrowed, and rows behind a table.
struct Tensor { float *data; long long size[3], stride[3]; };
// assumes: `out.stride[0]` and `out.stride[1]` and `out.stride[2]` each span all that the other indices reach
__global__ void fill(Tensor out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z;
    int w = out.size[0], h = out.size[1];
    if (x < w && y < h) out.data[y * out.stride[0] + z * out.stride[1] + x * out.stride[2]] = x + y + z;
}
__global__ void one_stride_twice(Tensor out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    out.data[x * out.stride[0] + y * out.stride[0]] = x;  // expect: global-race
}
__global__ void split(float *out, long long rows, long long columns) {
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < rows * columns; i += gridDim.x * blockDim.x) {
        int row = i / columns, column = i % columns;
        out[row * columns + column] = row;
    }
}
struct Lane { int length; float *in, *out; };
// assumes: each pointer in `lanes` leads to a buffer of its own
__global__ void by_lane(const Lane *lanes) {
    Lane lane = lanes[blockIdx.x];
    for (int i = threadIdx.x; i < lane.length; i += blockDim.x) lane.out[i] = lane.in[lane.length - 1 - i];
}
__global__ void in_place(const Lane *lanes) {
    Lane lane = lanes[blockIdx.x];
    lane.out[threadIdx.x] = lane.out[threadIdx.x + 1];  // expect: global-race
}
__global__ void rewired(float **rows) {  // expect: tested
    if (threadIdx.x == 0) rows[2 * blockIdx.x + 1] = rows[2 * blockIdx.x];
    __syncthreads();
    rows[2 * blockIdx.x][threadIdx.x] = 1;
}
