// clang's atomic built-ins: GNU's, and the forms that take a scope. Each name is a macro, since clang has it already.
#pragma clang force_cuda_host_device begin
template <class T> using __lane_plain = std::remove_cv_t<T>;
struct __lane_gnu_scopes {
    static constexpr int of(int) { return __lane_device; }
};
struct __lane_clang_scopes {
    static constexpr int of(int scope) {
        return scope == __MEMORY_SCOPE_SINGLE ? 0 : scope == __MEMORY_SCOPE_WVFRNT ? 1
             : scope == __MEMORY_SCOPE_WRKGRP ? __lane_block : __lane_device;
    }
};
// HIP counts from 1, for a single thread, to 4 for the device. Any later scope is taken for the device too.
struct __lane_hip_scopes {
    static constexpr int of(int scope) { return scope < 4 ? scope - 1 : __lane_device; }
};

template <class Scopes> struct __lane_atomics {
    template <class T> static __lane_plain<T> apply(int operation, T *at, __lane_plain<T> first, __lane_plain<T> second, int order, int scope) {
        bool releases = operation != __lane_load && order >= __ATOMIC_RELEASE;
        bool acquires = operation != __lane_store && order != __ATOMIC_RELAXED && order != __ATOMIC_RELEASE;
        return __lane_atomic(operation, (__lane_plain<T> *)at, first, second, Scopes::of(scope), releases, acquires);
    }
    template <class T> static __lane_plain<T> load_n(T *at, int order, int scope = 0) {
        return apply(__lane_load, at, 0, 0, order, scope);
    }
    template <class T> static void store_n(T *at, __lane_plain<T> value, int order, int scope = 0) {
        apply(__lane_store, at, value, value, order, scope);
    }
    template <class T> static __lane_plain<T> exchange_n(T *at, __lane_plain<T> value, int order, int scope = 0) {
        return apply(__lane_exchange, at, value, value, order, scope);
    }
    template <class T> static bool compare_exchange(T *at, __lane_plain<T> *expected, __lane_plain<T> value, int order, int, int scope) {
        typedef std::conditional_t<sizeof(T) == 8, unsigned long, std::conditional_t<sizeof(T) == 4, unsigned, __lane_plain<T>>> Bits;
        __lane_plain<T> wanted = *expected, old = apply(__lane_swap, at, wanted, value, order, scope);
        if (__lane_bits<Bits>(old) == __lane_bits<Bits>(wanted)) return true;
        *expected = old;
        return false;
    }
    template <class T> static bool compare_exchange_n(T *at, __lane_plain<T> *expected, __lane_plain<T> value, bool, int order, int failure, int scope = 0) {
        return compare_exchange(at, expected, value, order, failure, scope);
    }

    // These pass each value by its address.
    template <class T> static void load_to(T *at, __lane_plain<T> *result, int order, int scope = 0) { *result = load_n(at, order, scope); }
    template <class T> static void store_from(T *at, const __lane_plain<T> *value, int order, int scope = 0) { store_n(at, *value, order, scope); }
    template <class T> static void exchange_from(T *at, const __lane_plain<T> *value, __lane_plain<T> *result, int order, int scope = 0) {
        *result = exchange_n(at, *value, order, scope);
    }
    template <class T> static bool compare_exchange_from(T *at, __lane_plain<T> *expected, const __lane_plain<T> *value, bool, int order, int failure, int scope = 0) {
        return compare_exchange(at, expected, *value, order, failure, scope);
    }

#define __LANE_FETCH(name, result) \
    template <__lane_number T> static T fetch_##name(volatile T *at, __lane_plain<T> value, int order, int scope = 0) { \
        return apply(__lane_##name, at, value, value, order, scope); \
    } \
    template <__lane_number T> static T name##_fetch(volatile T *at, __lane_plain<T> value, int order, int scope = 0) { \
        T old = apply(__lane_##name, at, value, value, order, scope); \
        return result; \
    }
    __LANE_FETCH(add, old + value) __LANE_FETCH(sub, old - value) __LANE_FETCH(and, old & value)
    __LANE_FETCH(or, old | value) __LANE_FETCH(xor, old ^ value)
    __LANE_FETCH(min, old < value ? +old : +value) __LANE_FETCH(max, old < value ? +value : +old)
    // Only the access is modelled here, not what it stores.
    template <__lane_number T> static T fetch_nand(volatile T *at, __lane_plain<T>, int order, int scope = 0) {
        return exchange_n(at, __lane_anything<T>(), order, scope);
    }
    template <__lane_number T> static T nand_fetch(volatile T *at, __lane_plain<T> value, int order, int scope = 0) {
        return ~(fetch_nand(at, value, order, scope) & value);
    }

    static void thread_fence(int order, int scope = 0) {
        __lane_fence(Scopes::of(scope), order >= __ATOMIC_RELEASE, order != __ATOMIC_RELAXED && order != __ATOMIC_RELEASE);
    }
};
typedef __lane_atomics<__lane_gnu_scopes> __lane_gnu;
typedef __lane_atomics<__lane_clang_scopes> __lane_scoped;
typedef __lane_atomics<__lane_hip_scopes> __lane_hip;
#pragma clang force_cuda_host_device end

#define __sync_synchronize() __lane_gnu::thread_fence(__ATOMIC_SEQ_CST)
#define __atomic_load_n __lane_gnu::load_n
#define __atomic_store_n __lane_gnu::store_n
#define __atomic_exchange_n __lane_gnu::exchange_n
#define __atomic_compare_exchange_n __lane_gnu::compare_exchange_n
#define __atomic_load __lane_gnu::load_to
#define __atomic_store __lane_gnu::store_from
#define __atomic_exchange __lane_gnu::exchange_from
#define __atomic_compare_exchange __lane_gnu::compare_exchange_from
#define __atomic_thread_fence __lane_gnu::thread_fence
#define __atomic_fetch_add __lane_gnu::fetch_add
#define __atomic_fetch_sub __lane_gnu::fetch_sub
#define __atomic_fetch_and __lane_gnu::fetch_and
#define __atomic_fetch_or __lane_gnu::fetch_or
#define __atomic_fetch_xor __lane_gnu::fetch_xor
#define __atomic_fetch_min __lane_gnu::fetch_min
#define __atomic_fetch_max __lane_gnu::fetch_max
#define __atomic_fetch_nand __lane_gnu::fetch_nand
#define __atomic_add_fetch __lane_gnu::add_fetch
#define __atomic_sub_fetch __lane_gnu::sub_fetch
#define __atomic_and_fetch __lane_gnu::and_fetch
#define __atomic_or_fetch __lane_gnu::or_fetch
#define __atomic_xor_fetch __lane_gnu::xor_fetch
#define __atomic_min_fetch __lane_gnu::min_fetch
#define __atomic_max_fetch __lane_gnu::max_fetch
#define __atomic_nand_fetch __lane_gnu::nand_fetch

#define __scoped_atomic_load_n __lane_scoped::load_n
#define __scoped_atomic_store_n __lane_scoped::store_n
#define __scoped_atomic_exchange_n __lane_scoped::exchange_n
#define __scoped_atomic_compare_exchange_n __lane_scoped::compare_exchange_n
#define __scoped_atomic_load __lane_scoped::load_to
#define __scoped_atomic_store __lane_scoped::store_from
#define __scoped_atomic_exchange __lane_scoped::exchange_from
#define __scoped_atomic_compare_exchange __lane_scoped::compare_exchange_from
#define __scoped_atomic_thread_fence __lane_scoped::thread_fence
#define __scoped_atomic_fetch_add __lane_scoped::fetch_add
#define __scoped_atomic_fetch_sub __lane_scoped::fetch_sub
#define __scoped_atomic_fetch_and __lane_scoped::fetch_and
#define __scoped_atomic_fetch_or __lane_scoped::fetch_or
#define __scoped_atomic_fetch_xor __lane_scoped::fetch_xor
#define __scoped_atomic_fetch_min __lane_scoped::fetch_min
#define __scoped_atomic_fetch_max __lane_scoped::fetch_max
#define __scoped_atomic_fetch_nand __lane_scoped::fetch_nand
#define __scoped_atomic_add_fetch __lane_scoped::add_fetch
#define __scoped_atomic_sub_fetch __lane_scoped::sub_fetch
#define __scoped_atomic_and_fetch __lane_scoped::and_fetch
#define __scoped_atomic_or_fetch __lane_scoped::or_fetch
#define __scoped_atomic_xor_fetch __lane_scoped::xor_fetch
#define __scoped_atomic_min_fetch __lane_scoped::min_fetch
#define __scoped_atomic_max_fetch __lane_scoped::max_fetch
#define __scoped_atomic_nand_fetch __lane_scoped::nand_fetch

#define __hip_atomic_load __lane_hip::load_n
#define __hip_atomic_store __lane_hip::store_n
#define __hip_atomic_exchange __lane_hip::exchange_n
#define __hip_atomic_compare_exchange_strong __lane_hip::compare_exchange
#define __hip_atomic_compare_exchange_weak __lane_hip::compare_exchange
#define __hip_atomic_fetch_add __lane_hip::fetch_add
#define __hip_atomic_fetch_sub __lane_hip::fetch_sub
#define __hip_atomic_fetch_and __lane_hip::fetch_and
#define __hip_atomic_fetch_or __lane_hip::fetch_or
#define __hip_atomic_fetch_xor __lane_hip::fetch_xor
#define __hip_atomic_fetch_min __lane_hip::fetch_min
#define __hip_atomic_fetch_max __lane_hip::fetch_max
