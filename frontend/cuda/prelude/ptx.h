// libcu++'s wrappers of the PTX for barrier objects and bulk copies. A form that is missing here is an unknown call.
namespace cuda::ptx {
template <int> struct __lane_tag {};
struct sem_relaxed_t {};
constexpr sem_relaxed_t sem_relaxed;
constexpr __lane_tag<0> sem_release, sem_acquire, sem_acq_rel, scope_cta, scope_cluster, scope_gpu, scope_sys;
constexpr __lane_tag<1> space_shared, space_cluster;
constexpr __lane_tag<2> space_global;
template <int N> struct n32_t {};
using __lane_shared_t = __lane_tag<1>;
using __lane_global_t = __lane_tag<2>;
// These orders and scopes are the defaults or wider, and the pointers say where things are.
#define __LANE_TAGGED(name) \
    template <int Tag, class... A> __device__ auto name(__lane_tag<Tag>, A... rest) { return name(rest...); }

__LANE_OWN __device__ void mbarrier_init(uint64_t *at, unsigned count) { asm("mbarrier.init.b64 [%0], %1;" :: "l"(at), "r"(count)); }
#define __LANE_ARRIVAL(name, opcode) \
    __LANE_OWN __device__ uint64_t name(uint64_t *at, unsigned operand = 1) { \
        uint64_t token; \
        asm(opcode ".b64 %0, [%1], %2;" : "=l"(token) : "l"(at), "r"(operand)); \
        return token; \
    } \
    __LANE_TAGGED(name)
__LANE_ARRIVAL(mbarrier_arrive, "mbarrier.arrive") __LANE_ARRIVAL(mbarrier_arrive_no_complete, "mbarrier.arrive")
__LANE_ARRIVAL(mbarrier_arrive_expect_tx, "mbarrier.arrive.expect_tx")
template <class Scope, class Space> __device__ void mbarrier_expect_tx(sem_relaxed_t, Scope, Space, uint64_t *at, unsigned bytes) {
    asm("mbarrier.expect_tx.b64 [%0], %1;" :: "l"(at), "r"(bytes));
}
#define __LANE_TEST(name) \
    __LANE_OWN __device__ bool name(uint64_t *at, uint64_t phase, unsigned = 0) { \
        unsigned has_ended; \
        asm("{ .reg .pred p; mbarrier.test_wait.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }" : "=r"(has_ended) : "l"(at), "l"(phase)); \
        return has_ended; \
    } \
    __LANE_TAGGED(name)
__LANE_TEST(mbarrier_test_wait) __LANE_TEST(mbarrier_test_wait_parity)
__LANE_TEST(mbarrier_try_wait) __LANE_TEST(mbarrier_try_wait_parity)
__LANE_OWN __device__ void cp_async_mbarrier_arrive(uint64_t *at) { asm("cp.async.mbarrier.arrive.b64 [%0];" :: "l"(at)); }
__LANE_OWN __device__ void cp_async_mbarrier_arrive_noinc(uint64_t *at) { asm("cp.async.mbarrier.arrive.noinc.b64 [%0];" :: "l"(at)); }

#define __LANE_COUNTED ".mbarrier::complete_tx::bytes"
__LANE_OWN __device__ void cp_async_bulk(__lane_shared_t, __lane_global_t, void *to, const void *from, unsigned size, uint64_t *barrier) {
    asm("cp.async.bulk.shared::cluster.global" __LANE_COUNTED " [%0], [%1], %2, [%3];" :: "l"(to), "l"(from), "r"(size), "l"(barrier));
}
__LANE_OWN __device__ void cp_async_bulk(__lane_shared_t, __lane_global_t, void *to, const void *from, unsigned size, uint64_t *barrier, unsigned mask) {
    asm("cp.async.bulk.shared::cluster.global" __LANE_COUNTED ".multicast::cluster [%0], [%1], %2, [%3], %4;"
        :: "l"(to), "l"(from), "r"(size), "l"(barrier), "r"(mask));
}
__LANE_OWN __device__ void cp_async_bulk(__lane_shared_t, __lane_shared_t, void *to, const void *from, unsigned size, uint64_t *barrier) {
    asm("cp.async.bulk.shared::cluster.shared::cta" __LANE_COUNTED " [%0], [%1], %2, [%3];" :: "l"(to), "l"(from), "r"(size), "l"(barrier));
}
__LANE_OWN __device__ void cp_async_bulk(__lane_global_t, __lane_shared_t, void *to, const void *from, unsigned size) {
    asm("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" :: "l"(to), "l"(from), "r"(size));
}
template <int N> __device__ void cp_async_bulk_tensor(__lane_shared_t, __lane_global_t, void *to, const void *map, const int (&at)[N], uint64_t *barrier) {
    asm("cp.async.bulk.tensor.2d.shared::cluster.global" __LANE_COUNTED " [%0], [%1, {%2, %3}], [%4];"
        :: "l"(to), "l"(map), "r"(at[0]), "r"(at[N - 1]), "l"(barrier));
}
template <int N> __device__ void cp_async_bulk_tensor(__lane_shared_t, __lane_global_t, void *to, const void *map, const int (&at)[N], uint64_t *barrier, unsigned mask) {
    asm("cp.async.bulk.tensor.2d.shared::cluster.global" __LANE_COUNTED ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;"
        :: "l"(to), "l"(map), "r"(at[0]), "r"(at[N - 1]), "l"(barrier), "r"(mask));
}
template <int N> __device__ void cp_async_bulk_tensor(__lane_global_t, __lane_shared_t, const void *map, const int (&at)[N], const void *from) {
    asm("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%0, {%1}], [%2];" :: "l"(map), "r"(at[0]), "l"(from));
}
__LANE_OWN __device__ void cp_async_bulk_commit_group() { asm("cp.async.bulk.commit_group;"); }
template <int N> __device__ void cp_async_bulk_wait_group(n32_t<N>) { asm("cp.async.bulk.wait_group %0;" :: "n"(N)); }
template <int N> __device__ void cp_async_bulk_wait_group_read(n32_t<N>) { asm("cp.async.bulk.wait_group.read %0;" :: "n"(N)); }

__LANE_OWN __device__ void fence_proxy_async(__lane_shared_t = {}) { asm("fence.proxy.async;"); }
__LANE_OWN __device__ void fence_proxy_async(__lane_global_t) {}
template <class Order, class Scope> __device__ void fence_mbarrier_init(Order, Scope) { asm("fence.mbarrier_init.release.cluster;"); }
__LANE_OWN __device__ void barrier_cluster_arrive(__lane_tag<0> = {}) { asm("barrier.cluster.arrive;"); }
__LANE_OWN __device__ void barrier_cluster_arrive(sem_relaxed_t) { asm("barrier.cluster.arrive.relaxed;"); }
__LANE_OWN __device__ void barrier_cluster_wait(__lane_tag<0> = {}) { asm("barrier.cluster.wait;"); }
template <class T> __device__ T *mapa(__lane_shared_t, const T *pointer, unsigned rank) {
    T *mapped;
    asm("mapa.u64 %0, %1, %2;" : "=l"(mapped) : "l"(pointer), "r"(rank));
    return mapped;
}
__LANE_OWN __device__ bool elect_sync(unsigned mask) {
    unsigned is_elected;
    asm("{ .reg .pred p; elect.sync _|p, %1; selp.u32 %0, 1, 0, p; }" : "=r"(is_elected) : "r"(mask));
    return is_elected;
}
template <int N> __device__ void setmaxnreg_inc(n32_t<N>) {}
template <int N> __device__ void setmaxnreg_dec(n32_t<N>) {}
}  // namespace cuda::ptx

namespace cuda::device {
template <class Barrier> __device__ uint64_t *barrier_native_handle(Barrier &barrier) { return &barrier.__lane_state; }
template <class Barrier> __device__ void barrier_expect_tx(Barrier &barrier, unsigned bytes) {
    ptx::mbarrier_expect_tx(ptx::sem_relaxed, 0, 0, &barrier.__lane_state, bytes);
}
template <class Barrier> __device__ uint64_t barrier_arrive_tx(Barrier &barrier, unsigned count, unsigned bytes) {
    return barrier_expect_tx(barrier, bytes), barrier.arrive(count);
}
template <class Barrier> __device__ void memcpy_async_tx(void *to, const void *from, size_t size, Barrier &barrier) {
    ptx::cp_async_bulk(ptx::space_shared, ptx::space_global, to, from, size, &barrier.__lane_state);
}

namespace experimental {
template <class Barrier> __device__ void cp_async_bulk_global_to_shared(void *to, const void *from, unsigned size, Barrier &barrier) {
    memcpy_async_tx(to, from, size, barrier);
}
__LANE_OWN __device__ void cp_async_bulk_shared_to_global(void *to, const void *from, unsigned size) {
    ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, to, from, size);
}
#define __LANE_TENSOR_COPIES(rank, last, ...) \
    template <class Barrier> __device__ void cp_async_bulk_tensor_##rank##_global_to_shared(void *to, const void *map, __VA_ARGS__, Barrier &barrier) { \
        const int at[] = {a, last}; \
        ptx::cp_async_bulk_tensor(ptx::space_shared, ptx::space_global, to, map, at, &barrier.__lane_state); \
    } \
    __LANE_OWN __device__ void cp_async_bulk_tensor_##rank##_shared_to_global(const void *map, __VA_ARGS__, const void *from) { \
        const int at[] = {a}; \
        ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, map, at, from); \
    }
__LANE_TENSOR_COPIES(1d, 0, int a) __LANE_TENSOR_COPIES(2d, b, int a, int b) __LANE_TENSOR_COPIES(3d, c, int a, int, int c)
__LANE_TENSOR_COPIES(4d, d, int a, int, int, int d) __LANE_TENSOR_COPIES(5d, e, int a, int, int, int, int e)
__LANE_OWN __device__ void fence_proxy_async_shared_cta() { ptx::fence_proxy_async(); }
__LANE_OWN __device__ void cp_async_bulk_commit_group() { ptx::cp_async_bulk_commit_group(); }
template <int N> __device__ void cp_async_bulk_wait_group_read() { ptx::cp_async_bulk_wait_group_read(ptx::n32_t<N>()); }
}  // namespace experimental
}  // namespace cuda::device
