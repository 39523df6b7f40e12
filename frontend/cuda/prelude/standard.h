// The parts of the C and C++ libraries that device code uses.
typedef unsigned long size_t, uintptr_t, uint64_t, ulong;
typedef long ptrdiff_t, intptr_t, int64_t, ssize_t, clock_t;
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t, ushort;
typedef unsigned uint32_t, uint;

#define NULL __null
#define offsetof(type, member) ((size_t)&((type *)0)->member)
#define CHAR_BIT 8
#define CHAR_MAX 127
#define CHAR_MIN (-128)
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295u
#define LONG_MAX 9223372036854775807l
#define LLONG_MAX 9223372036854775807ll
#define ULONG_MAX 18446744073709551615ul
#define ULLONG_MAX 18446744073709551615ull
#define SIZE_MAX ULONG_MAX
#define INT32_MAX INT_MAX
#define INT32_MIN INT_MIN
#define INT64_MAX LONG_MAX
#define UINT32_MAX UINT_MAX
#define UINT64_MAX ULONG_MAX
#define INT8_MAX 127
#define INT8_MIN (-128)
#define UINT8_MAX 255
#define INT16_MAX 32767
#define INT16_MIN (-32768)
#define UINT16_MAX 65535
#define INT64_MIN (-LONG_MAX - 1)
#define LONG_MIN INT64_MIN
#define LLONG_MIN INT64_MIN
#define UINT8_C(n) n
#define UINT16_C(n) n
#define INT32_C(n) n
#define UINT32_C(n) n##u
#define INT64_C(n) n##l
#define UINT64_C(n) n##ul
#define PRId64 "ld"
#define PRIu64 "lu"
#define RAND_MAX INT_MAX
#define FLT_MAX __FLT_MAX__
#define FLT_MIN __FLT_MIN__
#define FLT_EPSILON __FLT_EPSILON__
#define DBL_MAX __DBL_MAX__
#define DBL_MIN __DBL_MIN__
#define DBL_EPSILON __DBL_EPSILON__
#define INFINITY 1e100f
#define HUGE_VALF INFINITY
#define HUGE_VAL 1e999
#define NAN __lane_bits<float>(0x7fffffff)

extern "C" int printf(const char *, ...);
extern "C" void *memcpy(void *, const void *, size_t);
extern "C" void *memset(void *, int, size_t);
typedef struct __lane_file FILE;
void *operator new(size_t, void *place) noexcept;

namespace std {
using ::size_t, ::ptrdiff_t, ::uintptr_t, ::intptr_t, ::int8_t, ::int16_t, ::int32_t, ::int64_t;
using ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t, ::printf, ::memcpy, ::memset;
using nullptr_t = decltype(nullptr);

template <class T, T V> struct integral_constant {
    using value_type = T;
    static constexpr T value = V;
    constexpr operator T() const { return V; }
    constexpr T operator()() const { return V; }
};
template <bool V> using bool_constant = integral_constant<bool, V>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;
template <class A, class B> struct is_same : bool_constant<__is_same(A, B)> {};
template <class A, class B> constexpr bool is_same_v = __is_same(A, B);
#define __LANE_TEST(name) \
    template <class T> struct name : bool_constant<__##name(T)> {}; \
    template <class T> constexpr bool name##_v = __##name(T);
__LANE_TEST(is_integral) __LANE_TEST(is_floating_point) __LANE_TEST(is_arithmetic) __LANE_TEST(is_signed)
__LANE_TEST(is_const) __LANE_TEST(is_enum) __LANE_TEST(is_class) __LANE_TEST(is_reference) __LANE_TEST(is_array)
__LANE_TEST(is_unsigned) __LANE_TEST(is_pointer) __LANE_TEST(is_void) __LANE_TEST(is_trivially_copyable)
#define __LANE_CHANGE(name, builtin) \
    template <class T> using name##_t = builtin(T); \
    template <class T> struct name { using type = builtin(T); };
__LANE_CHANGE(remove_cv, __remove_cv) __LANE_CHANGE(remove_const, __remove_const) __LANE_CHANGE(decay, __decay)
__LANE_CHANGE(remove_reference, __remove_reference_t) __LANE_CHANGE(remove_pointer, __remove_pointer)
__LANE_CHANGE(remove_cvref, __remove_cvref) __LANE_CHANGE(remove_extent, __remove_extent)
__LANE_CHANGE(make_unsigned, __make_unsigned) __LANE_CHANGE(make_signed, __make_signed)
template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { using type = T; };
template <bool B, class T = void> using enable_if_t = typename enable_if<B, T>::type;
template <bool, class A, class B> struct conditional { using type = A; };
template <class A, class B> struct conditional<false, A, B> { using type = B; };
template <bool C, class A, class B> using conditional_t = typename conditional<C, A, B>::type;
template <class T> struct type_identity { using type = T; };
template <class T> using type_identity_t = typename type_identity<T>::type;

template <class T> T &&declval();
template <class T> constexpr T &&forward(remove_reference_t<T> &value) { return (T &&)value; }
template <class T> constexpr remove_reference_t<T> &&move(T &&value) { return (remove_reference_t<T> &&)value; }
template <class T, class U> constexpr T exchange(T &held, U &&value) { T old = move(held); held = forward<U>(value); return old; }
template <class To, class From> constexpr To bit_cast(const From &value) { return __builtin_bit_cast(To, value); }
template <class T> constexpr T *addressof(T &value) { return &value; }
template <class T> void swap(T &a, T &b) { T kept = move(a); a = move(b); b = move(kept); }
template <class T> constexpr T min(T a, T b) { return b < a ? b : a; }
template <class T> constexpr T max(T a, T b) { return a < b ? b : a; }
template <class T> constexpr T clamp(T x, T low, T high) { return min(max(x, low), high); }
template <class A, class B> constexpr bool is_convertible_v = __is_convertible(A, B);
template <class A, class B> constexpr bool is_base_of_v = __is_base_of(A, B);
template <class A, class B> struct is_convertible : bool_constant<__is_convertible(A, B)> {};
template <class A, class B> struct is_base_of : bool_constant<__is_base_of(A, B)> {};
template <class A, class B> using common_type_t = __decay(decltype(true ? declval<A>() : declval<B>()));
template <class A, class B> struct common_type { using type = common_type_t<A, B>; };
template <class...> using void_t = void;
template <class T> using underlying_type_t = __underlying_type(T);
template <class T, T... Values> struct integer_sequence { static constexpr size_t size() { return sizeof...(Values); } };
template <size_t... Values> using index_sequence = integer_sequence<size_t, Values...>;
template <class T, T N> using make_integer_sequence = __make_integer_seq<integer_sequence, T, N>;
template <class... T> using index_sequence_for = __make_integer_seq<integer_sequence, size_t, sizeof...(T)>;
template <size_t N> using make_index_sequence = __make_integer_seq<integer_sequence, size_t, N>;
template <class T> struct initializer_list {
    const T *first;
    size_t count;
    constexpr const T *begin() const { return first; }
    constexpr const T *end() const { return first + count; }
    constexpr size_t size() const { return count; }
};
template <class T> constexpr T min(initializer_list<T> all) {
    T best = *all.begin();
    for (const T &each : all) best = min(best, each);
    return best;
}
template <class T> constexpr T max(initializer_list<T> all) {
    T best = *all.begin();
    for (const T &each : all) best = max(best, each);
    return best;
}
template <class C> constexpr auto begin(C &all) -> decltype(all.begin()) { return all.begin(); }
template <class C> constexpr auto end(C &all) -> decltype(all.end()) { return all.end(); }
template <class C> constexpr auto size(const C &all) -> decltype(all.size()) { return all.size(); }
template <class T, size_t N> constexpr T *begin(T (&all)[N]) { return all; }
template <class T, size_t N> constexpr T *end(T (&all)[N]) { return all + N; }
template <class T, size_t N> constexpr size_t size(const T (&)[N]) { return N; }
template <class> struct tuple_size;
template <size_t, class> struct tuple_element;
#define __LANE_FUNCTOR(name, Result, result) \
    template <class T = void> struct name { constexpr Result operator()(const T &a, const T &b) const { return result; } }; \
    template <> struct name<void> { template <class A, class B> constexpr auto operator()(A a, B b) const { return result; } };
__LANE_FUNCTOR(plus, T, a + b) __LANE_FUNCTOR(less, bool, a < b) __LANE_FUNCTOR(greater, bool, b < a)
__LANE_FUNCTOR(multiplies, T, a * b) __LANE_FUNCTOR(equal_to, bool, a == b)
template <class A, class R> struct unary_function { using argument_type = A; using result_type = R; };
template <class A, class B, class R> struct binary_function { using result_type = R; };
template <class A, class B> struct pair {
    using first_type = A;
    using second_type = B;
    A first;
    B second;
    template <class C, class D> constexpr operator pair<C, D>() const { return {C(first), D(second)}; }
};
template <class A, class B> constexpr pair<A, B> make_pair(A first, B second) { return {first, second}; }
template <class I> struct reverse_iterator {
    I after;
    reverse_iterator() = default;
    constexpr reverse_iterator(I end) : after(end) {}
    constexpr I base() const { return after; }
    constexpr decltype(auto) operator[](long at) const { return *(after - (at + 1)); }
    constexpr decltype(auto) operator*() const { return (*this)[0]; }
    constexpr reverse_iterator &operator++() { return --after, *this; }
    constexpr reverse_iterator operator++(int) { return reverse_iterator(after--); }
    constexpr reverse_iterator operator+(long by) const { return reverse_iterator(after - by); }
    constexpr bool operator==(const reverse_iterator &other) const { return after == other.after; }
};
template <class T, size_t N> struct array {
    using value_type = T;
    T items[N];
    constexpr T &operator[](size_t at) { return items[at]; }
    constexpr const T &operator[](size_t at) const { return items[at]; }
    constexpr T *data() { return items; }
    constexpr const T *data() const { return items; }
    constexpr T &at(size_t place) { return items[place]; }
    constexpr const T &at(size_t place) const { return items[place]; }
    constexpr T &front() { return items[0]; }
    constexpr T &back() { return items[N - 1]; }
    constexpr const T &front() const { return items[0]; }
    constexpr const T &back() const { return items[N - 1]; }
    constexpr void fill(const T &value) { for (size_t at = 0; at < N; at++) items[at] = value; }
    constexpr T *begin() { return items; }
    constexpr T *end() { return items + N; }
    constexpr const T *begin() const { return items; }
    constexpr const T *end() const { return items + N; }
    constexpr const T *cbegin() const { return items; }
    constexpr const T *cend() const { return items + N; }
    constexpr reverse_iterator<T *> rbegin() { return {items + N}; }
    constexpr reverse_iterator<T *> rend() { return {items}; }
    constexpr reverse_iterator<const T *> rbegin() const { return {items + N}; }
    constexpr reverse_iterator<const T *> rend() const { return {items}; }
    constexpr size_t size() const { return N; }
    constexpr bool empty() const { return N == 0; }
    template <size_t At> constexpr T &get() { return items[At]; }
    template <size_t At> constexpr const T &get() const { return items[At]; }
};
template <class T, size_t N> struct tuple_size<array<T, N>> : integral_constant<size_t, N> {};
template <class T, size_t N> struct tuple_size<const array<T, N>> : integral_constant<size_t, N> {};
template <size_t At, class T, size_t N> struct tuple_element<At, array<T, N>> { using type = T; };
template <size_t At, class T, size_t N> struct tuple_element<At, const array<T, N>> { using type = const T; };

template <class T> struct numeric_limits {
    static constexpr bool is_float = __is_floating_point(T), is_wide = sizeof(T) > 4;
    static constexpr T max() {
        if constexpr (is_float) return is_wide ? DBL_MAX : FLT_MAX;
        else return T(~0ull >> (64 - 8 * sizeof(T) + __is_signed(T)));
    }
    static constexpr T lowest() { return is_float ? -max() : __is_signed(T) ? -max() - 1 : 0; }
    static constexpr T min() { return is_float ? T(is_wide ? DBL_MIN : FLT_MIN) : lowest(); }
    static constexpr T epsilon() { return is_wide ? DBL_EPSILON : FLT_EPSILON; }
    static T quiet_NaN() { return T(NAN); }
    static constexpr T infinity() { return is_float ? T(HUGE_VAL) : 0; }
};
}  // namespace std
namespace cuda {
namespace std { using namespace ::std; }
template <class A, class B> constexpr auto ceil_div(A a, B b) { return (a + b - 1) / b; }
template <class A, class B> constexpr auto round_up(A a, B b) { return ceil_div(a, b) * b; }
__LANE_FUNCTOR(maximum, T, a < b ? b : a) __LANE_FUNCTOR(minimum, T, b < a ? b : a)
}  // namespace cuda
