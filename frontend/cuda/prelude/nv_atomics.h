// nvcc's built-in atomics. Which blocks share a cluster is not modelled, so that scope is left undefined.
enum { __NV_ATOMIC_RELAXED, __NV_ATOMIC_CONSUME, __NV_ATOMIC_ACQUIRE, __NV_ATOMIC_RELEASE, __NV_ATOMIC_ACQ_REL, __NV_ATOMIC_SEQ_CST };
enum { __NV_THREAD_SCOPE_THREAD, __NV_THREAD_SCOPE_BLOCK, __NV_THREAD_SCOPE_DEVICE = 3, __NV_THREAD_SCOPE_SYSTEM };
#define __LANE_NV_ORDER int order, int scope = __NV_THREAD_SCOPE_SYSTEM
#define __LANE_NV_SCOPE (scope == __NV_THREAD_SCOPE_BLOCK ? __lane_block : scope == __NV_THREAD_SCOPE_THREAD ? 0 : __lane_device)
#define __LANE_NV_RELEASES (order >= __NV_ATOMIC_RELEASE)
#define __LANE_NV_ACQUIRES (order != __NV_ATOMIC_RELAXED && order != __NV_ATOMIC_RELEASE)
template <class T> T __lane_nv_atomic(int operation, const volatile T *at, T first, T second, int order, int scope) {
    bool releases = operation != __lane_load && __LANE_NV_RELEASES, acquires = operation != __lane_store && __LANE_NV_ACQUIRES;
    return __lane_atomic(operation, (T *)at, first, second, __LANE_NV_SCOPE, releases, acquires);
}
#define __LANE_NV_UPDATE(name, operation) \
    template <class T> T __nv_atomic_##name(volatile T *at, std::type_identity_t<T> value, __LANE_NV_ORDER) { \
        return __lane_nv_atomic(operation, at, value, value, order, scope); \
    }
#define __LANE_NV_ARITHMETIC(name) __LANE_NV_UPDATE(name, __lane_##name) __LANE_NV_UPDATE(fetch_##name, __lane_##name)
__LANE_NV_ARITHMETIC(add) __LANE_NV_ARITHMETIC(sub) __LANE_NV_ARITHMETIC(min) __LANE_NV_ARITHMETIC(max)
__LANE_NV_ARITHMETIC(and) __LANE_NV_ARITHMETIC(or) __LANE_NV_ARITHMETIC(xor)
__LANE_NV_UPDATE(store_n, __lane_store) __LANE_NV_UPDATE(exchange_n, __lane_exchange)
template <class T> T __nv_atomic_load_n(const volatile T *at, __LANE_NV_ORDER) { return __lane_nv_atomic(__lane_load, at, T(), T(), order, scope); }
template <class T> void __nv_atomic_load(const volatile T *at, T *to, __LANE_NV_ORDER) { *to = __nv_atomic_load_n(at, order, scope); }
template <class T> void __nv_atomic_store(volatile T *at, const T *from, __LANE_NV_ORDER) { __nv_atomic_store_n(at, *from, order, scope); }
template <class T> void __nv_atomic_exchange(volatile T *at, const T *from, T *to, __LANE_NV_ORDER) {
    *to = __nv_atomic_exchange_n(at, *from, order, scope);
}
template <class T> bool __nv_atomic_compare_exchange_n(volatile T *at, T *expected, std::type_identity_t<T> value, bool, int order, int,
                                                       int scope = __NV_THREAD_SCOPE_SYSTEM) {
    T wanted = *expected, found = __lane_nv_atomic(__lane_swap, at, wanted, value, order, scope);
    if (found != wanted) *expected = found;
    return found == wanted;
}
__LANE_OWN void __nv_atomic_thread_fence(__LANE_NV_ORDER) { __lane_fence(__LANE_NV_SCOPE, __LANE_NV_RELEASES, __LANE_NV_ACQUIRES); }
