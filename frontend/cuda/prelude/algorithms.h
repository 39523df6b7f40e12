// What one thread can use of Thrust and libcu++: views, iterators and sequential algorithms.
namespace cuda::std {
constexpr size_t dynamic_extent = -1;
template <class T, size_t = dynamic_extent> struct span {
    using element_type = T;
    T *first;
    size_t count;
    span() = default;
    constexpr span(T *start, size_t size) : first(start), count(size) {}
    template <size_t N> constexpr span(T (&all)[N]) : first(all), count(N) {}
    constexpr T &operator[](size_t at) const { return first[at]; }
    constexpr T *data() const { return first; }
    constexpr T *begin() const { return first; }
    constexpr T *end() const { return first + count; }
    constexpr size_t size() const { return count; }
    constexpr bool empty() const { return count == 0; }
    constexpr span<T> subspan(size_t start, size_t size = dynamic_extent) const { return {first + start, size == dynamic_extent ? count - start : size}; }
};

template <class I, class T, class F = ::std::less<>> I lower_bound(I first, I last, const T &value, F is_before = {}) {
    for (long count = last - first; count > 0;) {
        long half = count / 2;
        if (is_before(first[half], value)) first = first + (half + 1), count -= half + 1;
        else count = half;
    }
    return first;
}
template <class I, class T, class F = ::std::less<>> I upper_bound(I first, I last, const T &value, F is_before = {}) {
    for (long count = last - first; count > 0;) {
        long half = count / 2;
        if (is_before(value, first[half])) count = half;
        else first = first + (half + 1), count -= half + 1;
    }
    return first;
}
template <class I, class T> void fill(I first, I last, const T &value) {
    for (long at = 0; at < last - first; at++) first[at] = value;
}
template <class I, class O> O copy(I first, I last, O to) {
    for (long at = 0; at < last - first; at++) to[at] = first[at];
    return to + (last - first);
}
template <class I, class T, class F = ::std::plus<>> T accumulate(I first, I last, T total, F combine = {}) {
    for (long at = 0; at < last - first; at++) total = combine(total, first[at]);
    return total;
}
template <class I> constexpr long distance(I first, I last) { return last - first; }
}  // namespace cuda::std

namespace thrust {
using __lane_tuples::tuple, std::make_tuple, std::tie, std::get, std::tuple_size, std::tuple_element, std::pair, std::make_pair;
using std::swap, std::min, std::max, std::plus, std::multiplies, std::less, std::greater, std::equal_to;
using std::unary_function, std::binary_function;
using ::cuda::maximum, ::cuda::minimum, ::cuda::std::distance;

template <class T> struct device_ptr {
    T *held;
    device_ptr() = default;
    explicit device_ptr(T *raw) : held(raw) {}
    T *get() const { return held; }
    T &operator*() const { return *held; }
    T &operator[](long at) const { return held[at]; }
    device_ptr operator+(long by) const { return device_ptr(held + by); }
    long operator-(device_ptr other) const { return held - other.held; }
};
template <class T> device_ptr<T> device_pointer_cast(T *raw) { return device_ptr<T>(raw); }
template <class T> T *raw_pointer_cast(device_ptr<T> pointer) { return pointer.held; }
template <class T> T *raw_pointer_cast(T *pointer) { return pointer; }

// Only this policy says that the calling thread does all the work.
struct __lane_sequential {};
constexpr __lane_sequential seq;
#define __LANE_SEQUENTIAL(name, as) template <class... A> auto name(__lane_sequential, A... given) { return ::cuda::std::as(given...); }
__LANE_SEQUENTIAL(lower_bound, lower_bound) __LANE_SEQUENTIAL(upper_bound, upper_bound) __LANE_SEQUENTIAL(fill, fill)
__LANE_SEQUENTIAL(copy, copy)
template <class I, class T, class... F> T reduce(__lane_sequential, I first, I last, T start, F... combine) {
    return ::cuda::std::accumulate(first, last, start, combine...);
}
template <class I> auto reduce(__lane_sequential, I first, I last) { return reduce(seq, first, last, std::decay_t<decltype(*first)>()); }
}  // namespace thrust

namespace cub {
template <class I, class N, class T> N LowerBound(I items, N count, T value) { return ::cuda::std::lower_bound(items, items + count, value) - items; }
template <class I, class N, class T> N UpperBound(I items, N count, T value) { return ::cuda::std::upper_bound(items, items + count, value) - items; }
}  // namespace cub
