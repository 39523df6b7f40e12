// Barriers, fences, warp intrinsics and atomics.
enum { __lane_block = 2, __lane_device = 3 };
enum {
    __lane_load, __lane_store, __lane_exchange, __lane_add, __lane_sub, __lane_min, __lane_max, __lane_and, __lane_or,
    __lane_xor, __lane_swap, __lane_increment, __lane_decrement
};
typedef unsigned long long __lane_mask;
#ifdef __HIPCC__
typedef unsigned long long __lane_ballot;
#else
typedef unsigned __lane_ballot;
#endif

void __lane_block_barrier();
#define __syncthreads __lane_block_barrier
void __syncwarp(__lane_mask mask = ~0ull);
void __lane_meet(__lane_mask);
void __lane_matrix_step();  // a meeting of the whole warp that orders its accesses
void __lane_fence(int scope, bool releases, bool acquires);
int __lane_block_sum(int);
unsigned __lane_wave_size();
void __lane_spans(int lanes);  // says that a wave has at least so many
__lane_ballot __lane_warp_or(__lane_ballot);
template <class T> T __lane_shuffle(T value, int lane);
template <class T> T __lane_atomic(int operation, T *, T first, T second, int scope, bool releases, bool acquires);

unsigned __lane_rank();
inline unsigned __lane_threads() { return blockDim.x * blockDim.y * blockDim.z; }
inline unsigned __lane_laneid() { return __lane_rank() % __lane_wave_size(); }
// %warpid names a slot on the SM, not a part of the block, and may change while the warp runs.
void __lane_reads_slot();
inline unsigned __lane_warpid() { return __lane_reads_slot(), __lane_anything<unsigned>(); }
inline unsigned __lane_id() { return __lane_laneid(); }
inline unsigned __lane_lanemask_eq() { return 1u << __lane_laneid(); }
inline unsigned __lane_lanemask_lt() { return __lane_lanemask_eq() - 1; }
inline unsigned __lane_lanemask_le() { return __lane_lanemask_lt() | __lane_lanemask_eq(); }
inline unsigned __lane_lanemask_gt() { return ~__lane_lanemask_le(); }
inline unsigned __lane_lanemask_ge() { return ~__lane_lanemask_lt(); }

inline void __threadfence_block() { __lane_fence(__lane_block, true, true); }
inline void __threadfence() { __lane_fence(__lane_device, true, true); }
inline void __threadfence_system() { __threadfence(); }
inline int __syncthreads_count(int holds) { __syncthreads(); return __lane_block_sum(holds != 0); }
inline int __syncthreads_or(int holds) { return __syncthreads_count(holds) != 0; }
inline int __syncthreads_and(int holds) { return __syncthreads_count(!holds) == 0; }
inline void __nanosleep(unsigned) {}
__LANE_OWN void __brkpt() {}  // a debugger may go on from there
__LANE_OWN void __prof_trigger(int) {}
inline void __trap() { __lane_assume(false); }
__LANE_OWN void __assert_fail(const char *, const char *, unsigned, const char *) { __lane_assume(false); }

// The forms with no mask take whichever lanes are present.
inline __lane_ballot __ballot(int holds) { return __lane_warp_or(__lane_ballot(holds != 0) << __lane_laneid()); }
inline __lane_ballot __activemask() { return __ballot(1); }
inline int __any(int holds) { return __ballot(holds) != 0; }
inline int __all(int holds) { return __ballot(!holds) == 0; }
inline __lane_ballot __ballot_sync(__lane_mask mask, int holds) { __lane_meet(mask); return __ballot(holds) & mask; }
inline int __any_sync(__lane_mask mask, int holds) { return __ballot_sync(mask, holds) != 0; }
inline int __all_sync(__lane_mask mask, int holds) { return __ballot_sync(mask, !holds) == 0; }
__LANE_OWN int __uni_sync(__lane_mask mask, int holds) { return !__any_sync(mask, holds) | __all_sync(mask, holds); }

#define __LANE_SHUFFLE(name, source) \
    template <class T> T name(T value, int by, int width = __lane_wave_size()) { \
        __lane_spans(width); \
        int lane = __lane_laneid(), place = lane % width; \
        return __lane_shuffle(value, source); \
    } \
    template <class T> T name##_sync(__lane_mask mask, T value, int by, int width = __lane_wave_size()) { \
        __lane_meet(mask); \
        return name(value, by, width); \
    }
__LANE_SHUFFLE(__shfl, lane - place + unsigned(by) % width)
__LANE_SHUFFLE(__shfl_up, place < by ? lane : lane - by)
__LANE_SHUFFLE(__shfl_down, place + by < width ? lane + by : lane)
__LANE_SHUFFLE(__shfl_xor, (lane ^ by) < lane - place + width ? lane ^ by : lane)

// Folds the values of the lanes in `mask` that are present.
template <class R, class T, class F> R __lane_fold(__lane_mask mask, T value, R total, F combine) {
    __lane_ballot present = __ballot_sync(mask, 1);
    for (int lane = 0; lane < int(__lane_wave_size()); lane++) {
        R next = combine(total, __lane_shuffle(value, lane), lane);
        total = present >> lane & 1 ? +next : +total;
    }
    return total;
}
template <class T> __lane_ballot __match_any_sync(__lane_mask mask, T value) {
    return __lane_fold(mask, value, __lane_ballot(0), [&](__lane_ballot found, T other, int lane) {
        return found | __lane_ballot(other == value) << lane;
    });
}
template <class T> __lane_ballot __match_all_sync(__lane_mask mask, T value, int *same) {
    *same = __match_any_sync(mask, value) == (__activemask() & mask);
    return *same ? mask : 0;
}
#define __LANE_REDUCE(name, start, step) \
    template <class T> T __reduce_##name##_sync(__lane_mask mask, T value) { \
        return __lane_fold(mask, value, T(start), [](T a, T b, int) { return T(step); }); \
    }
__LANE_REDUCE(add, 0, a + b) __LANE_REDUCE(min, value, min(a, b)) __LANE_REDUCE(max, value, max(a, b))
__LANE_REDUCE(and, value, a & b) __LANE_REDUCE(or, 0, a | b) __LANE_REDUCE(xor, 0, a ^ b)

#define __LANE_ATOMIC_IN(name, operation, scope) \
    template <__lane_number T> T name(volatile T *at, std::type_identity_t<T> value) { \
        return __lane_atomic(operation, (T *)at, value, value, scope, false, false); \
    }
#define __LANE_ATOMIC(name, operation) \
    __LANE_ATOMIC_IN(name, operation, __lane_device) __LANE_ATOMIC_IN(name##_block, operation, __lane_block) \
    __LANE_ATOMIC_IN(name##_system, operation, __lane_device)
__LANE_ATOMIC(atomicAdd, __lane_add) __LANE_ATOMIC(atomicSub, __lane_sub) __LANE_ATOMIC(atomicExch, __lane_exchange)
__LANE_ATOMIC(atomicMin, __lane_min) __LANE_ATOMIC(atomicMax, __lane_max) __LANE_ATOMIC(atomicAnd, __lane_and)
__LANE_ATOMIC(atomicOr, __lane_or) __LANE_ATOMIC(atomicXor, __lane_xor) __LANE_ATOMIC(atomicInc, __lane_increment)
__LANE_ATOMIC(atomicDec, __lane_decrement)
__LANE_ATOMIC_IN(unsafeAtomicAdd, __lane_add, __lane_device) __LANE_ATOMIC_IN(safeAtomicAdd, __lane_add, __lane_device)
#define __LANE_SWAP(name, scope) \
    template <__lane_number T> T name(volatile T *at, std::type_identity_t<T> expected, std::type_identity_t<T> value) { \
        return __lane_atomic(__lane_swap, (T *)at, expected, value, scope, false, false); \
    }
__LANE_SWAP(atomicCAS, __lane_device) __LANE_SWAP(atomicCAS_block, __lane_block) __LANE_SWAP(atomicCAS_system, __lane_device)
// Only the access is modelled here, not the sum.
template <__lane_smalls T> T atomicAdd(T *at, std::type_identity_t<T> value) {
    atomicXor((std::conditional_t<sizeof(T) == 2, unsigned short, unsigned> *)at, 1);
    return __lane_anything<T>();
}
template <__lane_vector V> requires(!__lane_smalls<V>) V atomicAdd(V *at, V value) {
#define __LANE_ADD_ATOMICALLY(part) value.part = atomicAdd(&at->part, value.part)
    __LANE_EACH(__LANE_ADD_ATOMICALLY)
    return value;
}

void __lane_bar_all(unsigned id);
void __lane_bar_sync(unsigned id, unsigned count);
__LANE_OWN __device__ void __barrier_sync(unsigned id) { asm("barrier.sync %0;" :: "r"(id)); }
__LANE_OWN void __barrier_sync_count(unsigned id, unsigned count) { __lane_bar_sync(id, count); }

template <class T> T __lane_fetch(const T *from);
template <class T> void __lane_defer(T *to, T value);
void __pipeline_commit();
void __pipeline_wait_prior(size_t newest);
template <class T> void __lane_copy_later(T *to, const T *from, size_t size, size_t zeros) {
    for (size_t at = 0; at < size / sizeof(T); at++) __lane_defer(to + at, at * sizeof(T) < size - zeros ? __lane_fetch(from + at) : T(0));
}
inline void __pipeline_memcpy_async(void *to, const void *from, size_t size, size_t zeros = 0) {
    if (size % 4) __lane_copy_later((char *)to, (const char *)from, size, zeros);
    else __lane_copy_later((unsigned *)to, (const unsigned *)from, size, zeros);
}
size_t __lane_to_shared(const void *);
void *__lane_from_shared(size_t);
inline size_t __cvta_generic_to_shared(const void *pointer) { return __lane_to_shared(pointer); }
__LANE_OWN void *__cvta_shared_to_generic(size_t address) { return __lane_from_shared(address); }
inline size_t __cvta_generic_to_global(const void *pointer) { return size_t(pointer); }
__LANE_UNKNOWN(bool, __isGlobal) __LANE_UNKNOWN(bool, __isShared) __LANE_UNKNOWN(bool, __isConstant) __LANE_UNKNOWN(bool, __isLocal)

// PTX's forms of the warp intrinsics. The low bits of a shuffle's `bounds` clamp the source, and those from bit 8 on
// say which bits of the lane's number pick its segment. A source that is out of range gives the lane's own value.
#define __LANE_PTX_SHUFFLE(mode, source, in_range) \
    inline int __lane_ptx_source_##mode(unsigned operand, unsigned bounds) { \
        int lane = __lane_laneid(), by = operand % 32, segment = bounds >> 8 & 31; \
        int first = segment ? lane & segment : 0, limit = first + (bounds & 31 & ~segment), from = source; \
        return in_range ? from : -1; \
    } \
    inline bool __lane_ptx_in_range_##mode(unsigned by, unsigned bounds) { return __lane_ptx_source_##mode(by, bounds) >= 0; } \
    inline unsigned __lane_ptx_shuffle_##mode(unsigned value, unsigned by, unsigned bounds, unsigned mask) { \
        int from = __lane_ptx_source_##mode(by, bounds); \
        __lane_meet(mask); \
        return __lane_shuffle(value, from < 0 ? __lane_laneid() : from); \
    }
__LANE_PTX_SHUFFLE(up, lane - by, from >= limit) __LANE_PTX_SHUFFLE(down, lane + by, from <= limit)
__LANE_PTX_SHUFFLE(bfly, lane ^ by, from <= limit) __LANE_PTX_SHUFFLE(idx, first + (by & ~segment), from <= limit)
inline unsigned __lane_ptx_bar_popc(unsigned id, unsigned holds) { return __lane_bar_all(id), __lane_block_sum(holds != 0); }
inline unsigned __lane_ptx_bar_or(unsigned id, unsigned holds) { return __lane_ptx_bar_popc(id, holds) != 0; }
inline unsigned __lane_ptx_bar_and(unsigned id, unsigned holds) { return __lane_ptx_bar_popc(id, !holds) == 0; }
inline unsigned __lane_ptx_any(unsigned holds, unsigned mask) { return __any_sync(mask, holds); }
inline unsigned __lane_ptx_all(unsigned holds, unsigned mask) { return __all_sync(mask, holds); }
inline unsigned __lane_ptx_ballot(unsigned holds, unsigned mask) { return __ballot_sync(mask, holds); }

namespace std {
enum memory_order {
    memory_order_relaxed, memory_order_consume, memory_order_acquire, memory_order_release, memory_order_acq_rel,
    memory_order_seq_cst
};
}
namespace cuda {
using ::std::memory_order;
using enum ::std::memory_order;
enum thread_scope { thread_scope_thread = 0, thread_scope_block = 2, thread_scope_device = 3, thread_scope_system = 4 };
constexpr bool __lane_releases(memory_order order) { return order >= memory_order_release; }
constexpr bool __lane_acquires(memory_order order) { return order != memory_order_relaxed && order != memory_order_release; }
inline void atomic_thread_fence(memory_order order, thread_scope scope = thread_scope_system) {
    __lane_fence(min(scope, 3), __lane_releases(order), __lane_acquires(order));
}

}  // namespace cuda
