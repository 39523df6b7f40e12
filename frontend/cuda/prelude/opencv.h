// The views through which kernels see OpenCV's GpuMat. A step counts bytes.
using uchar = unsigned char;
using schar = signed char;
#define __CV_CUDA_HOST_DEVICE__ __host__ __device__
namespace cv {
using ::uchar;
using ::schar;
namespace cuda {
template <class T> struct DevPtr {
    using elem_type = T;
    using index_type = int;
    static constexpr int elem_size = sizeof(T);
    T *data;
    DevPtr(T *first = nullptr) : data(first) {}
    size_t elemSize() const { return sizeof(T); }
    operator T *() { return data; }
    operator const T *() const { return data; }
};
template <class T> struct PtrSz : DevPtr<T> {
    size_t size;
    PtrSz() : size(0) {}
    PtrSz(T *first, size_t count) : DevPtr<T>(first), size(count) {}
};
template <class T> struct PtrStep : DevPtr<T> {
    size_t step;
    PtrStep() : step(0) {}
    PtrStep(T *first, size_t bytes) : DevPtr<T>(first), step(bytes) {}
    T *ptr(int row = 0) { return (T *)((char *)this->data + row * step); }
    const T *ptr(int row = 0) const { return (T *)((char *)this->data + row * step); }
    T &operator()(int row, int column) { return *(ptr(row) + column); }
    const T &operator()(int row, int column) const { return *(ptr(row) + column); }
};
template <class T> struct PtrStepSz : PtrStep<T> {
    int cols, rows;
    PtrStepSz() : cols(0), rows(0) {}
    PtrStepSz(int height, int width, T *first, size_t bytes) : PtrStep<T>(first, bytes), cols(width), rows(height) {}
    template <class U> explicit PtrStepSz(const PtrStepSz<U> &other) : PtrStepSz(other.rows, other.cols, (T *)other.data, other.step) {}
};
#define __LANE_VIEWS(suffix, T) using PtrStep##suffix = PtrStep<T>; using PtrStepSz##suffix = PtrStepSz<T>;
__LANE_VIEWS(b, uchar) __LANE_VIEWS(us, unsigned short) __LANE_VIEWS(i, int) __LANE_VIEWS(f, float)

namespace device {
constexpr int divUp(int count, int size) { return (count + size - 1) / size; }
template <class T> struct DynamicSharedMem {
    operator T *() const { extern __shared__ int __lane_dynamic[]; return (T *)__lane_dynamic; }
};
// Every device since compute capability 2.0 has what this class once emulated.
struct Emulation {
    static int syncthreadsOr(int vote) { return __syncthreads_or(vote); }
    struct smem {
#define __LANE_FORWARD(name) template <class T> static T name(T *at, T value) { return ::name(at, value); }
        __LANE_FORWARD(atomicAdd) __LANE_FORWARD(atomicMin) __LANE_FORWARD(atomicMax) __LANE_FORWARD(atomicInc)
    };
    using glob = smem;
};
}  // namespace device
}  // namespace cuda
}  // namespace cv
