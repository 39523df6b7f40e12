// The tuple that the C++ library, libcu++ and Thrust share. It is an aggregate, so that its parts can live in registers.
namespace __lane_tuples {
template <class... T> struct tuple;
template <size_t At, class Tuple> constexpr auto &part(Tuple &all) {
    if constexpr (At == 0) return all.first;
    else if constexpr (At == 1) return all.second;
    else if constexpr (At == 2) return all.third;
    else if constexpr (At == 3) return all.fourth;
    else if constexpr (At == 4) return all.fifth;
    else if constexpr (At == 5) return all.sixth;
    else if constexpr (At == 6) return all.seventh;
    else return all.eighth;
}
template <class To, class From, size_t... At> constexpr void assign(To &to, From &from, std::index_sequence<At...>) {
    ((part<At>(to) = part<At>(from)), ...);
}
template <class... T, class From, size_t... At> constexpr tuple<T...> convert(From &from, std::index_sequence<At...>) {
    return {T(part<At>(from))...};
}
#define __LANE_TUPLE(count, ...) \
    template <class... T> requires(sizeof...(T) == count) struct tuple<T...> { \
        __VA_ARGS__; \
        template <class... U> constexpr void operator=(const tuple<U...> &other) { assign(*this, other, std::make_index_sequence<count>()); } \
        template <class A, class B> constexpr void operator=(const std::pair<A, B> &other) { assign(*this, other, std::make_index_sequence<count>()); } \
        constexpr tuple &operator=(const tuple &) requires(!(__is_reference(T) || ...)) = default; \
        template <class... U> constexpr operator tuple<U...>() const { return convert<U...>(*this, std::make_index_sequence<count>()); } \
    };
#define __LANE_PART(at) __type_pack_element<at, T...>
#define __LANE_TWO __LANE_PART(0) first; __LANE_PART(1) second
#define __LANE_FOUR __LANE_TWO; __LANE_PART(2) third; __LANE_PART(3) fourth
#define __LANE_SIX __LANE_FOUR; __LANE_PART(4) fifth; __LANE_PART(5) sixth
__LANE_TUPLE(1, __LANE_PART(0) first)
__LANE_TUPLE(2, __LANE_TWO)
__LANE_TUPLE(3, __LANE_TWO; __LANE_PART(2) third)
__LANE_TUPLE(4, __LANE_FOUR)
__LANE_TUPLE(5, __LANE_FOUR; __LANE_PART(4) fifth)
__LANE_TUPLE(6, __LANE_SIX)
__LANE_TUPLE(7, __LANE_SIX; __LANE_PART(6) seventh)
__LANE_TUPLE(8, __LANE_SIX; __LANE_PART(6) seventh; __LANE_PART(7) eighth)
struct ignored { template <class T> constexpr void operator=(const T &) const {} };
}  // namespace __lane_tuples

namespace std {
template <class... T> struct tuple_size<__lane_tuples::tuple<T...>> : integral_constant<size_t, sizeof...(T)> {};
template <class... T> struct tuple_size<const __lane_tuples::tuple<T...>> : integral_constant<size_t, sizeof...(T)> {};
template <size_t At, class... T> struct tuple_element<At, __lane_tuples::tuple<T...>> { using type = __LANE_PART(At); };
template <size_t At, class... T> struct tuple_element<At, const __lane_tuples::tuple<T...>> { using type = const __LANE_PART(At); };
template <size_t At, class T> using tuple_element_t = typename tuple_element<At, T>::type;
template <class T> constexpr size_t tuple_size_v = tuple_size<T>::value;
constexpr __lane_tuples::ignored ignore;
template <class... T> constexpr __lane_tuples::tuple<T...> make_tuple(T... parts) { return {parts...}; }
template <class... T> constexpr __lane_tuples::tuple<T &...> tie(T &...parts) { return {parts...}; }
template <size_t At, class T> constexpr auto &get(T &&all) requires requires { all.first; } { return __lane_tuples::part<At>(all); }
template <size_t At, class T> constexpr auto &get(T &&all) requires requires { all.items; } { return all.items[At]; }
}  // namespace std
namespace __lane_tuples {
// A structured binding finds this one.
template <size_t At, class... T> constexpr __LANE_PART(At) &&get(tuple<T...> &&all) { return (__LANE_PART(At) &&)part<At>(all); }
template <size_t At, class... T> constexpr auto &get(tuple<T...> &all) { return part<At>(all); }
template <size_t At, class... T> constexpr auto &get(const tuple<T...> &all) { return part<At>(all); }
}
namespace cuda::std { using __lane_tuples::tuple; }
