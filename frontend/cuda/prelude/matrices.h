// Warp matrix operations, by what they read and write. Which lane holds which element is not specified.
void __lane_unknown_wave();
namespace __lane_matrices {
struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

// `Lanes` share the matrix, whose elements lie `Packed` to a word.
template <class Use, int M, int N, int K, class Layout, int Lanes, int Packed = 1> struct shape {
    static constexpr int rows = __is_same(Use, matrix_b) ? K : M, columns = __is_same(Use, matrix_a) ? K : N;
    static constexpr int lanes = Lanes, packed = Packed, words = rows * columns / Packed, share = (words + Lanes - 1) / Lanes;
    static constexpr layout_t layout = __is_same(Layout, col_major) ? mem_col_major : mem_row_major;
};

template <class F, class Visit> void each_word(unsigned stride, layout_t layout, Visit visit) {
    if constexpr (F::lanes != warpSize) __lane_unknown_wave();
    __lane_matrix_step();
    int run = (layout == mem_row_major ? F::columns : F::rows) / F::packed;
    for (int at = 0; at < F::share; at++) {
        int word = at * F::lanes + __lane_rank() % F::lanes;
        if (F::words % F::lanes == 0 || word < F::words) visit(at, word / run * size_t(stride / F::packed) + word % run);
    }
    __lane_matrix_step();
}
template <class F, class T> void load_matrix_sync(F &to, const T *from, unsigned stride, layout_t layout = F::layout) {
    using Word = std::conditional_t<(F::packed > 1), unsigned, T>;
    each_word<F>(stride, layout, [&](int, size_t place) { Word unused = ((const Word *)from)[place]; });
    to = __lane_anything<F>();
}
template <class F, class T> void store_matrix_sync(T *to, const F &from, unsigned stride, layout_t layout = F::layout) {
    each_word<F>(stride, layout, [&](int at, size_t place) { to[place] = from.x[at]; });
}
template <class F, class T> void fill_fragment(F &to, T value) {
    for (int at = 0; at < F::num_storage_elements; at++) to.x[at] = value;
}
// The operands are taken by value, since reading a fragment that lies in shared memory can race.
template <class D, class A, class B, class C> void mma_sync(D &result, A, B, C, bool = false) {
    __lane_meet(~0ull);
    result = __lane_anything<D>();
}
}  // namespace __lane_matrices
#define __LANE_WITH_MATRICES \
    using __lane_matrices::matrix_a, __lane_matrices::matrix_b, __lane_matrices::accumulator, __lane_matrices::row_major, \
        __lane_matrices::col_major, __lane_matrices::layout_t, __lane_matrices::mem_row_major, __lane_matrices::mem_col_major, \
        __lane_matrices::load_matrix_sync, __lane_matrices::store_matrix_sync, __lane_matrices::fill_fragment, __lane_matrices::mma_sync;

namespace nvcuda { namespace wmma {
__LANE_WITH_MATRICES
namespace precision { struct tf32; }
namespace experimental {
namespace precision { struct u4; struct s4; struct b1; }
enum bmmaBitOp { bmmaBitOpXOR = 1, bmmaBitOpAND };
enum bmmaAccumulateOp { bmmaAccumulateOpPOPC = 1 };
}
__LANE_OWN float __float_to_tf32(float x) { return x; }

template <class T, int Packed = 1> struct __lane_word { using type = T; static constexpr int packed = Packed; };
template <class T> struct __lane_stored : __lane_word<T> {};
template <> struct __lane_stored<precision::tf32> : __lane_word<float> {};
template <> struct __lane_stored<experimental::precision::u4> : __lane_word<unsigned, 8> {};
template <> struct __lane_stored<experimental::precision::s4> : __lane_word<int, 8> {};
template <> struct __lane_stored<experimental::precision::b1> : __lane_word<unsigned, 32> {};

// An operand of halves has 16 elements in each lane whatever its shape, so some lanes hold copies.
template <class Use, int M, int N, int K, class T, class Layout = void>
struct fragment : __lane_matrices::shape<Use, M, N, K, Layout, 32, __lane_stored<T>::packed> {
    static constexpr int num_storage_elements = __is_same(T, __half) && !__is_same(Use, accumulator) ? 16 : fragment::share;
    static constexpr int num_elements = num_storage_elements * fragment::packed;
    using storage_element_type = typename __lane_stored<T>::type;
    using element_type = storage_element_type;
    alignas(8) storage_element_type x[num_storage_elements];
};
template <class D, class A, class B> void bmma_sync(D &result, A a, B b, D c, int = 1, int = 1) { mma_sync(result, a, b, c); }
}}  // namespace nvcuda::wmma

namespace rocwmma {
__LANE_WITH_MATRICES
using ::int8_t, ::uint8_t, ::int32_t, ::uint32_t;
using float16_t = _Float16;
using hfloat16_t = __half;
using bfloat16_t = __nv_bfloat16;
using float32_t = float;
using float64_t = double;
// Where the source is not read for AMD, the wave may have 64 lanes, and two warps of 32 must not seem to store one matrix.
#ifdef __AMDGCN__
constexpr int __lane_lanes = warpSize;
#else
constexpr int __lane_lanes = 64;
#endif
struct Constants { static constexpr unsigned AMDGCN_WAVE_SIZE = __lane_lanes; };
template <class Use, int M, int N, int K, class T, class Layout = void>
struct fragment : __lane_matrices::shape<Use, M, N, K, Layout, __lane_lanes> {
    static constexpr int num_elements = fragment::share, num_storage_elements = num_elements;
    using element_type = T;
    T x[num_elements];
    static constexpr unsigned size() { return num_elements; }
    T &operator[](unsigned at) { return x[at]; }
    const T &operator[](unsigned at) const { return x[at]; }
};
__LANE_OWN void synchronize_workgroup() { __syncthreads(); }
}  // namespace rocwmma
