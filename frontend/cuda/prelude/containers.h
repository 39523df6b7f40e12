// Library types that host code keeps beside what its kernels use. Only those that a kernel can use have members.
namespace std {
#define __LANE_HOST_ONLY(name) template <class...> struct name { void *hidden[3]; };
__LANE_HOST_ONLY(vector) __LANE_HOST_ONLY(map) __LANE_HOST_ONLY(unordered_map) __LANE_HOST_ONLY(set)
__LANE_HOST_ONLY(unordered_set) __LANE_HOST_ONLY(unique_ptr) __LANE_HOST_ONLY(shared_ptr) __LANE_HOST_ONLY(function)
struct string {
    void *hidden[4];
    string() = default;
    string(const char *);
};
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
using __lane_tuples::tuple;
}  // namespace std
