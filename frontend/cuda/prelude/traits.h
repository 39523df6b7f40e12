// The rarer traits and utilities of the C++ library.
typedef signed char int_fast8_t, int_least8_t;
typedef unsigned char uint_fast8_t, uint_least8_t;
typedef short int_least16_t;
typedef unsigned short uint_least16_t;
typedef int int_least32_t;
typedef unsigned uint_least32_t;
typedef long int_fast16_t, int_fast32_t, int_fast64_t, int_least64_t, intmax_t;
typedef unsigned long uint_fast16_t, uint_fast32_t, uint_fast64_t, uint_least64_t, uintmax_t;

namespace std {
using ::int_fast8_t, ::int_fast16_t, ::int_fast32_t, ::int_fast64_t, ::intmax_t;
using ::uint_fast8_t, ::uint_fast16_t, ::uint_fast32_t, ::uint_fast64_t, ::uintmax_t;
enum class byte : unsigned char {};
enum float_round_style { round_indeterminate = -1, round_toward_zero, round_to_nearest, round_toward_infinity, round_toward_neg_infinity };
enum float_denorm_style { denorm_indeterminate = -1, denorm_absent, denorm_present };
struct alignas(16) max_align_t { char bytes[32]; };

__LANE_TEST(is_scalar) __LANE_TEST(is_fundamental) __LANE_TEST(is_compound) __LANE_TEST(is_object) __LANE_TEST(is_union)
__LANE_TEST(is_empty) __LANE_TEST(is_final) __LANE_TEST(is_aggregate) __LANE_TEST(is_polymorphic) __LANE_TEST(is_function)
__LANE_TEST(is_trivial) __LANE_TEST(is_pod) __LANE_TEST(is_standard_layout) __LANE_TEST(is_volatile)
__LANE_TEST(is_lvalue_reference) __LANE_TEST(is_rvalue_reference) __LANE_TEST(is_member_pointer)
__LANE_TEST(is_trivially_destructible)
__LANE_CHANGE(remove_volatile, __remove_volatile) __LANE_CHANGE(remove_all_extents, __remove_all_extents)
__LANE_CHANGE(add_pointer, __add_pointer) __LANE_CHANGE(add_lvalue_reference, __add_lvalue_reference)
__LANE_CHANGE(add_rvalue_reference, __add_rvalue_reference)
template <class T> using add_const_t = const T;
template <class T> struct add_const { using type = const T; };
template <class T> struct underlying_type { using type = __underlying_type(T); };

template <class T, class... A> constexpr bool is_constructible_v = __is_constructible(T, A...);
template <class T, class... A> struct is_constructible : bool_constant<__is_constructible(T, A...)> {};
template <class T> constexpr bool is_default_constructible_v = __is_constructible(T);
template <class T> struct is_default_constructible : bool_constant<__is_constructible(T)> {};
template <class T> constexpr bool is_copy_constructible_v = __is_constructible(T, const T &);
template <class T> struct is_copy_constructible : bool_constant<__is_constructible(T, const T &)> {};
template <class A, class B> constexpr bool is_assignable_v = __is_assignable(A, B);
template <class A, class B> struct is_assignable : bool_constant<__is_assignable(A, B)> {};
template <class T> constexpr size_t alignment_of_v = alignof(T);
template <class T> struct alignment_of : integral_constant<size_t, alignof(T)> {};
template <class T> constexpr size_t rank_v = __array_rank(T);
template <class T, unsigned Axis = 0> constexpr size_t extent_v = __array_extent(T, Axis);
template <class T, unsigned Axis = 0> struct extent : integral_constant<size_t, __array_extent(T, Axis)> {};

template <class... B> struct conjunction : bool_constant<(bool(B::value) && ...)> {};
template <class... B> struct disjunction : bool_constant<(bool(B::value) || ...)> {};
template <class B> struct negation : bool_constant<!B::value> {};
template <class... B> constexpr bool conjunction_v = conjunction<B...>::value;
template <class... B> constexpr bool disjunction_v = disjunction<B...>::value;
template <class B> constexpr bool negation_v = !B::value;
template <class F, class... A> using invoke_result_t = decltype(declval<F>()(declval<A>()...));
template <class F, class... A> struct invoke_result { using type = invoke_result_t<F, A...>; };
template <class F, class... A> constexpr bool is_invocable_v = requires { declval<F>()(declval<A>()...); };
template <class A, class B> concept same_as = __is_same(A, B);
template <class T> concept integral = __is_integral(T);
template <class T> concept floating_point = __is_floating_point(T);

template <size_t Size, size_t Alignment = 16> struct aligned_storage { struct alignas(Alignment) type { unsigned char bytes[Size]; }; };
template <size_t Size, size_t Alignment = 16> using aligned_storage_t = typename aligned_storage<Size, Alignment>::type;
template <class I> struct iterator_traits {
    using value_type = typename I::value_type;
    using difference_type = ptrdiff_t;
};
template <class T> struct iterator_traits<T *> {
    using value_type = __remove_cv(T);
    using difference_type = ptrdiff_t;
    using pointer = T *;
    using reference = T &;
};

template <class T> constexpr const T &as_const(T &value) { return value; }
template <class T> constexpr auto to_underlying(T value) { return underlying_type_t<T>(value); }
template <class T> constexpr bool has_single_bit(T x) { return x && !(x & (x - 1)); }
template <class T> constexpr int bit_width(T x) { return x ? 64 - __builtin_clzll(x) : 0; }
template <class T> constexpr T bit_floor(T x) { return x ? T(1) << (bit_width(x) - 1) : 0; }
template <class T> constexpr T bit_ceil(T x) { return x > 1 ? T(1) << bit_width(T(x - 1)) : 1; }
template <class A, class B> constexpr auto gcd(A a, B b) {
    common_type_t<A, B> x = a < 0 ? -a : a, y = b < 0 ? -b : b;
    while (y) x = exchange(y, x % y);
    return x;
}
template <class A, class B> constexpr auto lcm(A a, B b) { return a && b ? a / gcd(a, b) * b : 0; }
__LANE_FUNCTOR(minus, T, a - b) __LANE_FUNCTOR(less_equal, bool, a <= b) __LANE_FUNCTOR(greater_equal, bool, a >= b)
__LANE_FUNCTOR(bit_and, T, a & b) __LANE_FUNCTOR(bit_or, T, a | b) __LANE_FUNCTOR(bit_xor, T, a ^ b)
__LANE_FUNCTOR(logical_and, bool, a && b) __LANE_FUNCTOR(logical_or, bool, a || b)
}  // namespace std
