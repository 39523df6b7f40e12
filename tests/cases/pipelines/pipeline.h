#define SHARED(pointer) unsigned(__cvta_generic_to_shared(pointer))
__device__ inline void init(uint64_t *at, int count) { asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(SHARED(at)), "r"(count)); }
__device__ inline void arrive(uint64_t *at) { asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(SHARED(at))); }
__device__ inline void expect(uint64_t *at, int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(SHARED(at)), "r"(bytes));
}
__device__ inline void wait(uint64_t *at, int parity) {
    asm volatile("{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @p bra.uni done; bra.uni again; done: }"
                 ::"r"(SHARED(at)), "r"(parity));
}
__device__ inline void load(void *to, const void *from, int bytes, uint64_t *barrier) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                 ::"r"(SHARED(to)), "l"(from), "r"(bytes), "r"(SHARED(barrier)));
}
__device__ inline void load_box(void *to, const CUtensorMap *map, int x, uint64_t *barrier) {
    asm volatile("cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2}], [%3];"
                 ::"r"(SHARED(to)), "l"(map), "r"(x), "r"(SHARED(barrier)));
}
__device__ inline void store(void *to, const void *from, int bytes) {
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2; cp.async.bulk.commit_group;"
                 ::"l"(to), "r"(SHARED(from)), "r"(bytes));
}
__device__ inline void multiply(float (&d)[4], const void *a, const void *b) {
    uint64_t first = SHARED(a) >> 4 | 16ull << 32, second = SHARED(b) >> 4 | 16ull << 32;
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0; wgmma.commit_group.sync.aligned;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(first), "l"(second));
}
__device__ inline void sync_cluster() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;"); }
