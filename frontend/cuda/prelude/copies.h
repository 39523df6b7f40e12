// Barrier objects, pipelines and the copies that they wait for.
namespace cuda {
template <size_t Alignment> struct aligned_size_t {
    size_t value;
    explicit constexpr aligned_size_t(size_t bytes) : value(bytes) {}
    constexpr operator size_t() const { return value; }
};

template <thread_scope Scope, class = void> struct barrier {
    using arrival_token = uint64_t;
    uint64_t __lane_state;
    __device__ arrival_token arrive(unsigned count = 1) {
        arrival_token token;
        asm("mbarrier.arrive.b64 %0, [%1], %2;" : "=l"(token) : "l"(this), "r"(count));
        return token;
    }
    __device__ void arrive_and_drop() { asm("mbarrier.arrive_drop.b64 _, [%0];" :: "l"(this)); }
    __device__ void wait(arrival_token token) const {
        asm("{ .reg .pred p; again: mbarrier.try_wait.b64 p, [%0], %1; @!p bra again; }" :: "l"(this), "l"(token));
    }
    __device__ void wait_parity(bool parity) const { wait(parity); }
    __device__ void arrive_and_wait() { wait(arrive()); }
    __device__ void __lane_after_copies() { asm("cp.async.mbarrier.arrive.b64 [%0];" :: "l"(this)); }
    __device__ friend void init(barrier *self, unsigned count) { asm("mbarrier.init.b64 [%0], %1;" :: "l"(self), "r"(count)); }
};

template <thread_scope Scope, int Stages> struct pipeline_shared_state { barrier<Scope> produced[Stages], consumed[Stages]; };
enum class pipeline_role { producer, consumer };
template <thread_scope Scope> struct pipeline;
template <> struct pipeline<thread_scope_thread> {
    unsigned waiting;
    void producer_acquire() {}
    void producer_commit() { __pipeline_commit(), waiting++; }
    void consumer_wait() { __pipeline_wait_prior(--waiting); }
    void consumer_release() {}
};
template <> struct pipeline<thread_scope_block> {
    barrier<thread_scope_block> *produced, *consumed;
    unsigned stages, head, tail;
    bool is_producer, is_consumer;
    __device__ void producer_acquire() { consumed[head % stages].wait(head / stages + 1); }
    __device__ void producer_commit() { produced[head % stages].__lane_after_copies(), produced[head++ % stages].arrive(); }
    __device__ void consumer_wait() { produced[tail % stages].wait(tail / stages); }
    __device__ void consumer_release() { consumed[tail++ % stages].arrive(); }
    __device__ void quit() {
        for (unsigned stage = 0; stage < stages; stage++) {
            if (is_producer) produced[stage].arrive_and_drop();
            if (is_consumer) consumed[stage].arrive_and_drop();
        }
    }
};
__LANE_OWN pipeline<thread_scope_thread> make_pipeline() { return {0}; }
template <class Group, int Stages>
__device__ pipeline<thread_scope_block> __lane_pipeline(Group group, pipeline_shared_state<thread_scope_block, Stages> *state,
                                                        unsigned producers, unsigned consumers, bool is_producer, bool is_consumer) {
    if (group.thread_rank() == 0)
        for (int stage = 0; stage < Stages; stage++) init(&state->produced[stage], producers), init(&state->consumed[stage], consumers);
    group.sync();
    return {state->produced, state->consumed, Stages, 0, 0, is_producer, is_consumer};
}
template <class Group, class State> __device__ auto make_pipeline(Group group, State *state) {
    return __lane_pipeline(group, state, group.size(), group.size(), true, true);
}
template <class Group, class State> __device__ auto make_pipeline(Group group, State *state, size_t producers) {
    bool is_producer = group.thread_rank() < producers;
    return __lane_pipeline(group, state, producers, group.size() - producers, is_producer, !is_producer);
}
template <class Group, class State> __device__ auto make_pipeline(Group group, State *state, pipeline_role role) {
    bool is_producer = role == pipeline_role::producer;
    unsigned producers = __syncthreads_count(is_producer);
    return __lane_pipeline(group, state, producers, group.size() - producers, is_producer, !is_producer);
}
template <class Barrier> __device__ void pipeline_producer_commit(pipeline<thread_scope_thread> &, Barrier &barrier) {
    barrier.__lane_after_copies();
}
template <int Newest> void pipeline_consumer_wait_prior(pipeline<thread_scope_thread> &own) {
    __pipeline_wait_prior(Newest);
    own.waiting = min(own.waiting, Newest);
}

template <thread_scope Scope> void __lane_track(pipeline<Scope> &) {}
template <thread_scope Scope, class F> __device__ void __lane_track(barrier<Scope, F> &barrier) { barrier.__lane_after_copies(); }
template <class Tracker> __device__ void memcpy_async(void *to, const void *from, size_t size, Tracker &tracker) {
    __pipeline_memcpy_async(to, from, size), __lane_track(tracker);
}
// The threads of a group take turns, in units as large as the size is known to be aligned.
template <class Size, size_t Element> constexpr size_t __lane_unit = Element;
template <size_t Alignment, size_t Element> constexpr size_t __lane_unit<aligned_size_t<Alignment>, Element> = Alignment < 16 ? Alignment : 16;
template <class Group, class T, class Size, class Tracker>
__device__ void memcpy_async(Group group, T *to, const void *from, Size size, Tracker &tracker) {
    constexpr size_t unit = __lane_unit<Size, sizeof(std::conditional_t<std::is_void_v<T>, char, T>)>;
    struct Unit { std::conditional_t<unit % 4 != 0, char, unsigned> words[unit % 4 ? unit : unit / 4]; };
    for (size_t at = group.thread_rank(); at < size_t(size) / unit; at += group.size())
        __pipeline_memcpy_async((Unit *)to + at, (const Unit *)from + at, unit);
    __lane_track(tracker);
}
}  // namespace cuda

namespace cooperative_groups {
template <class Group, class T, class Size> __device__ void memcpy_async(Group group, T *to, const T *from, Size size) {
    auto own = cuda::make_pipeline();
    cuda::memcpy_async(group, to, from, size, own);
    __pipeline_commit();
}
template <class Group, class T> __device__ void memcpy_async(Group group, T *to, size_t room, const T *from, size_t count) {
    memcpy_async(group, to, from, min(room, count) * sizeof(T));
}
template <unsigned Newest, class Group> void wait_prior(Group group) { __pipeline_wait_prior(Newest), group.sync(); }
template <class Group> void wait(Group group) { wait_prior<0>(group); }
}  // namespace cooperative_groups
