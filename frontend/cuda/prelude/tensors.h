// What the kernels of a PyTorch extension use of its headers.
namespace c10 {
using Half = ::__half;
using BFloat16 = ::__nv_bfloat16;
namespace cuda { namespace compat { using ::exp, ::log, ::sqrt, ::rsqrt, ::tanh, ::abs, ::ceil, ::floor, ::pow, ::min, ::max; } }
}
namespace at {
using c10::Half, c10::BFloat16;
template <class T> using opmath_type = std::conditional_t<__lane_small<T>, float, T>;
template <class T, bool OnDevice>
using acc_type = std::conditional_t<__is_integral(T), long, std::conditional_t<OnDevice, opmath_type<T>, double>>;
template <class T> constexpr T ceil_div(T a, T b) { return (a + b - 1) / b; }
template <class T> constexpr T round_up(T a, T b) { return ceil_div(a, b) * b; }
namespace cuda { template <class T> constexpr T ATenCeilDiv(T a, T b) { return ceil_div(a, b); } }

template <class T> struct DefaultPtrTraits { using PtrType = T *; };
template <class T> struct RestrictPtrTraits { using PtrType = T *; };
// A tensor is taken to be contiguous. Its strides are then fixed by its sizes, and its elements are distinct.
template <class Index, size_t N> struct __lane_sizes {
    Index size;
    __lane_sizes<Index, N - 1> next;
    Index at(long axis) const { return axis == 0 ? size : next.at(axis - 1); }
    Index stride(long axis) const { return axis == 0 ? next.total() : next.stride(axis - 1); }
    Index total() const { return size * next.total(); }
};
template <class Index> struct __lane_sizes<Index, 1> {
    Index size;
    Index at(long) const { return size; }
    Index stride(long) const { return 1; }
    Index total() const { return size; }
};
void __lane_contiguous();
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = long>
struct GenericPackedTensorAccessor {
    T *elements;
    __lane_sizes<Index, N> shape;
    T *data() const { return elements; }
    Index size(long axis) const { return shape.at(axis); }
    Index stride(long axis) const { return __lane_contiguous(), shape.stride(axis); }
    decltype(auto) operator[](Index at) const {
        __lane_contiguous();
        if constexpr (N == 1) return elements[at];
        else return GenericPackedTensorAccessor<T, N - 1, Traits, Index>{elements + at * shape.next.total(), shape.next};
    }
};
#define __LANE_ACCESSOR(name, Index) \
    template <class T, size_t N, template <class> class Traits = DefaultPtrTraits> \
    using name = GenericPackedTensorAccessor<T, N, Traits, Index>;
__LANE_ACCESSOR(PackedTensorAccessor32, int) __LANE_ACCESSOR(PackedTensorAccessor64, long)
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = long>
using PackedTensorAccessor = GenericPackedTensorAccessor<T, N, Traits, Index>;
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = long>
using TensorAccessor = GenericPackedTensorAccessor<T, N, Traits, Index>;

namespace native {
template <class T, int N> struct alignas(sizeof(T) * N) aligned_vector { T val[N]; };
namespace memory { using native::aligned_vector; }
template <class T, class Index> void fastAtomicAdd(T *tensor, Index at, Index, T value, bool) { atomicAdd(tensor + at, value); }
}
}  // namespace at
namespace torch { using namespace at; }

template <class T> T gpuAtomicAdd(T *at, std::type_identity_t<T> value) { return atomicAdd(at, value); }
template <class T> void gpuAtomicAddNoReturn(T *at, std::type_identity_t<T> value) { atomicAdd(at, value); }
#define C10_WARP_SIZE warpSize
#define C10_DEVICE __device__
#define C10_HOST_DEVICE __host__ __device__
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(threads)
#define C10_LAUNCH_BOUNDS_2(threads, blocks) __launch_bounds__(threads)
#define CUDA_KERNEL_ASSERT(...) assert(__VA_ARGS__)
#define CUDA_KERNEL_LOOP_TYPE(i, n, Index) \
    for (Index i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)
#define CUDA_KERNEL_LOOP(i, n) CUDA_KERNEL_LOOP_TYPE(i, n, int)
