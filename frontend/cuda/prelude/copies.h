// Barrier objects, pipelines and the copies that they wait for.
void __lane_untracked_copy();
namespace cuda {
template <size_t Alignment> struct aligned_size_t {
    size_t value;
    explicit constexpr aligned_size_t(size_t bytes) : value(bytes) {}
    constexpr operator size_t() const { return value; }
};

template <thread_scope Scope, class = void> struct barrier {
    using arrival_token = unsigned;
    unsigned arrivals, expected;
    arrival_token arrive() { return __lane_arrive(&arrivals, min(Scope, 3)); }
    void wait(arrival_token ticket) { __lane_await(&arrivals, ticket, expected, min(Scope, 3)); }
    void arrive_and_wait() { wait(arrive()); }
    friend void init(barrier *self, unsigned count) { self->arrivals = 0, self->expected = count; }
};

template <thread_scope Scope, int Stages> struct pipeline_shared_state { unsigned counters[2 * Stages]; };
enum class pipeline_role { producer, consumer };
template <thread_scope Scope> struct pipeline;
template <> struct pipeline<thread_scope_thread> {
    unsigned waiting;
    void producer_acquire() {}
    void producer_commit() { __pipeline_commit(), waiting++; }
    void consumer_wait() { __pipeline_wait_prior(--waiting); }
    void consumer_release() {}
};
// Each stage has a counter of the producers that have filled it, and one of the consumers that have left it.
template <> struct pipeline<thread_scope_block> {
    unsigned *counters, stages, producers, consumers, head, tail;
    void await(unsigned *counter, unsigned total) { __lane_await(counter, total - 1, 1, __lane_block); }
    void producer_acquire() { await(&counters[2 * (head % stages) + 1], head / stages * consumers); }
    void producer_commit() { __lane_arrive(&counters[2 * (head++ % stages)], __lane_block); }
    void consumer_wait() { await(&counters[2 * (tail % stages)], (tail / stages + 1) * producers); }
    void consumer_release() { __lane_arrive(&counters[2 * (tail++ % stages) + 1], __lane_block); }
};
__LANE_OWN pipeline<thread_scope_thread> make_pipeline() { return {0}; }
template <class Group, int Stages>
pipeline<thread_scope_block> make_pipeline(Group group, pipeline_shared_state<thread_scope_block, Stages> *state,
                                           unsigned producers = 0) {
    for (int at = group.thread_rank(); at < 2 * Stages; at += group.size()) state->counters[at] = 0;
    group.sync();
    return {state->counters, Stages, producers ? producers : group.size(), group.size() - producers, 0, 0};
}
template <class Group, class State> auto make_pipeline(Group group, State *state, pipeline_role role) {
    return make_pipeline(group, state, __syncthreads_count(role == pipeline_role::producer));
}
template <int Newest> void pipeline_consumer_wait_prior(pipeline<thread_scope_thread> &own) {
    __pipeline_wait_prior(Newest);
    own.waiting = min(own.waiting, Newest);
}

// A copy that a shared object waits for ends before its thread's arrival counts, so it can be made at once.
template <class Tracker> void memcpy_async(void *to, const void *from, size_t size, Tracker &) {
    if constexpr (__is_same(Tracker, pipeline<thread_scope_thread>)) __pipeline_memcpy_async(to, from, size);
    else __lane_untracked_copy(), memcpy(to, from, size);
}
template <class Group, class T, class Tracker> void memcpy_async(Group group, T *to, const void *from, size_t size, Tracker &tracker) {
    using Unit = std::conditional_t<std::is_void_v<T>, char, T>;
    for (size_t at = group.thread_rank(); at < size / sizeof(Unit); at += group.size())
        memcpy_async((Unit *)to + at, (const Unit *)from + at, sizeof(Unit), tracker);
}
}  // namespace cuda

namespace cooperative_groups {
template <class Group, class T> void memcpy_async(Group group, T *to, const T *from, size_t size) {
    auto own = cuda::make_pipeline();
    cuda::memcpy_async(group, to, from, size, own);
    __pipeline_commit();
}
template <class Group, class T> void memcpy_async(Group group, T *to, size_t room, const T *from, size_t count) {
    memcpy_async(group, to, from, min(room, count) * sizeof(T));
}
template <unsigned Newest, class Group> void wait_prior(Group group) { __pipeline_wait_prior(Newest), group.sync(); }
template <class Group> void wait(Group group) { wait_prior<0>(group); }
}  // namespace cooperative_groups
