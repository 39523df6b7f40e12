// `cuda::atomic` and `cuda::atomic_ref`.
namespace cuda {
#define __LANE_ORDERED(name, operation) \
    T name(T value, memory_order order = memory_order_seq_cst) const { return apply(operation, value, value, order); }
#define __LANE_ATOMIC_METHODS(address) \
    T apply(int operation, T first, T second, memory_order order) const { \
        bool releases = operation != __lane_load && __lane_releases(order); \
        bool acquires = operation != __lane_store && __lane_acquires(order); \
        return __lane_atomic(operation, (T *)address, first, second, min(Scope, 3), releases, acquires); \
    } \
    __LANE_ORDERED(store, __lane_store) __LANE_ORDERED(exchange, __lane_exchange) __LANE_ORDERED(fetch_add, __lane_add) \
    __LANE_ORDERED(fetch_sub, __lane_sub) __LANE_ORDERED(fetch_min, __lane_min) __LANE_ORDERED(fetch_max, __lane_max) \
    __LANE_ORDERED(fetch_and, __lane_and) __LANE_ORDERED(fetch_or, __lane_or) __LANE_ORDERED(fetch_xor, __lane_xor) \
    T load(memory_order order = memory_order_seq_cst) const { return apply(__lane_load, T(), T(), order); } \
    bool compare_exchange_strong(T &expected, T value, memory_order order = memory_order_seq_cst, memory_order = {}) const { \
        T wanted = expected, found = apply(__lane_swap, wanted, value, order); \
        if (found != wanted) expected = found; \
        return found == wanted; \
    } \
    bool compare_exchange_weak(T &expected, T value, memory_order order = memory_order_seq_cst, memory_order = {}) const { \
        return compare_exchange_strong(expected, value, order); \
    } \
    operator T() const { return load(); } \
    T operator=(T value) const { store(value); return value; } \
    T operator+=(T value) const { return fetch_add(value) + value; } \
    T operator-=(T value) const { return fetch_sub(value) - value; } \
    T operator&=(T value) const { return fetch_and(value) & value; } \
    T operator|=(T value) const { return fetch_or(value) | value; } \
    T operator^=(T value) const { return fetch_xor(value) ^ value; } \
    void wait(T old, memory_order order = memory_order_seq_cst) const { while (load(order) == old) {} } \
    void notify_one() const {} \
    void notify_all() const {} \
    T operator--() const { return fetch_sub(1) - 1; } \
    T operator--(int) const { return fetch_sub(1); } \
    T operator++() const { return fetch_add(1) + 1; } \
    T operator++(int) const { return fetch_add(1); }
template <class T, thread_scope Scope = thread_scope_system> struct atomic {
    T held;
    __LANE_ATOMIC_METHODS(&held)
};
template <class T, thread_scope Scope = thread_scope_system> struct atomic_ref {
    T *at;
    explicit atomic_ref(T &object) : at(&object) {}
    __LANE_ATOMIC_METHODS(at)
};
}  // namespace cuda
