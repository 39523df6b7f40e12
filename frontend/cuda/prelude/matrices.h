// Warp matrix operations, by what they read and write. Which lane holds which element is not specified.
void __lane_matrix_step();
namespace nvcuda { namespace wmma {
struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };
namespace precision { struct tf32; }
__LANE_OWN float __float_to_tf32(float x) { return x; }

template <class Use, int M, int N, int K, class T, class Layout = void> struct fragment {
    static constexpr int rows = __is_same(Use, matrix_b) ? K : M, columns = __is_same(Use, matrix_a) ? K : N;
    static constexpr int num_elements = (rows * columns + 31) / 32, num_storage_elements = num_elements;
    static constexpr layout_t layout = __is_same(Layout, col_major) ? mem_col_major : mem_row_major;
    using element_type = std::conditional_t<__is_same(T, precision::tf32), float, T>;
    element_type x[num_elements];
};

template <class F, class Visit> void __lane_each_element(unsigned stride, layout_t layout, Visit visit) {
    __lane_matrix_step();
    constexpr int size = F::rows * F::columns;
    int run = layout == mem_row_major ? F::columns : F::rows;
    for (int at = 0; at < F::num_elements; at++) {
        int element = at * 32 + __lane_laneid() % 32;
        if (size % 32 == 0 || element < size) visit(at, element / run * size_t(stride) + element % run);
    }
    __lane_matrix_step();
}
template <class F, class T> void load_matrix_sync(F &to, const T *from, unsigned stride, layout_t layout = F::layout) {
    __lane_each_element<F>(stride, layout, [&](int, size_t place) { T unused = from[place]; });
    to = __lane_anything<F>();
}
template <class F, class T> void store_matrix_sync(T *to, const F &from, unsigned stride, layout_t layout) {
    __lane_each_element<F>(stride, layout, [&](int at, size_t place) { to[place] = from.x[at]; });
}
template <class F, class T> void fill_fragment(F &to, T value) {
    for (int at = 0; at < F::num_elements; at++) to.x[at] = value;
}
template <class D, class A, class B, class C> void mma_sync(D &result, const A &, const B &, const C &, bool = false) {
    __lane_meet(~0ull);
    result = __lane_anything<D>();
}
}}  // namespace nvcuda::wmma
namespace rocwmma = nvcuda::wmma;
