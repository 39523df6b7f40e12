// Library types that host code keeps beside what its kernels use. Only those that a kernel can use have members.
namespace std {
#define __LANE_HOST_ONLY(name) template <class...> struct name { void *hidden[3]; };
__LANE_HOST_ONLY(vector) __LANE_HOST_ONLY(map) __LANE_HOST_ONLY(unordered_map) __LANE_HOST_ONLY(set)
__LANE_HOST_ONLY(unordered_set) __LANE_HOST_ONLY(unique_ptr) __LANE_HOST_ONLY(shared_ptr) __LANE_HOST_ONLY(function)
struct string { void *hidden[4]; };
struct mutex { void *hidden[5]; };

struct nullopt_t {};
constexpr nullopt_t nullopt;
template <class T> struct optional {
    T held;
    bool is_set;
    optional(nullopt_t = {}) : is_set(false) {}
    optional(T value) : held(value), is_set(true) {}
    bool has_value() const { return is_set; }
    explicit operator bool() const { return is_set; }
    const T &value() const { return held; }
    const T &operator*() const { return held; }
    const T *operator->() const { return &held; }
    T value_or(T other) const { return is_set ? held : other; }
};

template <class... T> struct tuple;
template <class A> struct tuple<A> { A first; };
template <class A, class B> struct tuple<A, B> { A first; B second; };
template <class A, class B, class C> struct tuple<A, B, C> { A first; B second; C third; };
template <class A, class B, class C, class D> struct tuple<A, B, C, D> { A first; B second; C third; D fourth; };
template <class... T> tuple<T...> make_tuple(T... parts) { return {parts...}; }
template <size_t At, class T> auto &get(T &&parts) {
    if constexpr (At == 0) return parts.first;
    else if constexpr (At == 1) return parts.second;
    else if constexpr (At == 2) return parts.third;
    else return parts.fourth;
}
}  // namespace std
