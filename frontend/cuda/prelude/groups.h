// Cooperative groups: blocks, tiles and the grid.
namespace cooperative_groups {
struct thread_block {
    static void sync() { __syncthreads(); }
    static unsigned thread_rank() { return __lane_rank(); }
    static unsigned size() { return __lane_threads(); }
    static unsigned num_threads() { return size(); }
    static dim3 thread_index() { return threadIdx; }
    static dim3 group_index() { return blockIdx; }
    static dim3 group_dim() { return blockDim; }
    static dim3 dim_threads() { return blockDim; }
};
inline thread_block this_thread_block() { return {}; }

template <unsigned Size, class Parent = void> struct thread_block_tile {
    static_assert(Size <= 32, "tiles wider than a warp are not supported");
    thread_block_tile() = default;
    template <class Other> thread_block_tile(thread_block_tile<Size, Other>) {}
    static unsigned first_lane() { return Size == warpSize ? 0 : __lane_laneid() / Size * Size; }
    static __lane_mask mask() { return ~0ull >> (64 - Size) << first_lane(); }
    static void sync() { __syncwarp(mask()); }
    static unsigned thread_rank() { return __lane_rank() % Size; }
    static constexpr unsigned size() { return Size; }
    static constexpr unsigned num_threads() { return Size; }
    static unsigned meta_group_rank() { return __lane_rank() / Size; }
    static unsigned meta_group_size() { return (__lane_threads() + Size - 1) / Size; }
    template <class T> static T shfl(T value, int lane) { return __shfl_sync(mask(), value, lane, Size); }
    template <class T> static T shfl_up(T value, int by) { return __shfl_up_sync(mask(), value, by, Size); }
    template <class T> static T shfl_down(T value, int by) { return __shfl_down_sync(mask(), value, by, Size); }
    template <class T> static T shfl_xor(T value, int by) { return __shfl_xor_sync(mask(), value, by, Size); }
    template <class T> static unsigned match_any(T value) { return __match_any_sync(mask(), value) >> first_lane(); }
    static int any(int holds) { return __any_sync(mask(), holds); }
    static int all(int holds) { return __all_sync(mask(), holds); }
    static unsigned ballot(int holds) { return __ballot_sync(mask(), holds) >> first_lane(); }
};
template <unsigned Size, class Parent> thread_block_tile<Size> tiled_partition(Parent) { return {}; }
template <unsigned Size = 0> struct block_tile_memory {};
template <unsigned Size> thread_block this_thread_block(block_tile_memory<Size> &) { return {}; }
__LANE_OWN thread_block_tile<1> this_thread() { return {}; }

// Any lanes of one warp.
struct coalesced_group {
    __lane_ballot lanes;
    void sync() const { __syncwarp(lanes); }
    unsigned size() const { return __popcll(lanes); }
    unsigned num_threads() const { return size(); }
    unsigned thread_rank() const { return __popcll(lanes & ((1ull << __lane_laneid()) - 1)); }
    int lane_of(unsigned rank) const {
        __lane_ballot rest = lanes;
        for (unsigned skipped = 0; skipped < rank; skipped++) rest &= rest - 1;
        return __ffsll(rest) - 1;
    }
    template <class T> T shfl(T value, unsigned rank) const { return __shfl_sync(lanes, value, lane_of(rank % size())); }
    template <class T> T shfl_up(T value, unsigned by) const { return shfl(value, thread_rank() - (thread_rank() < by ? 0 : by)); }
    template <class T> T shfl_down(T value, unsigned by) const { return shfl(value, thread_rank() + (thread_rank() + by < size() ? by : 0)); }
    int any(int holds) const { return __any_sync(lanes, holds); }
    int all(int holds) const { return __all_sync(lanes, holds); }
    __lane_ballot ballot(int holds) const { // by rank, not by lane
        __lane_ballot by_lane = __ballot_sync(lanes, holds), by_rank = 0;
        for (unsigned rank = 0; rank < size(); rank++) by_rank |= (by_lane >> lane_of(rank) & 1) << rank;
        return by_rank;
    }
    __lane_ballot mask() const { return lanes; }
};
__LANE_OWN coalesced_group coalesced_threads() { return {__activemask()}; }
template <class Tile, class T> coalesced_group labeled_partition(Tile tile, T label) { return {__match_any_sync(tile.mask(), label)}; }
template <class Tile> coalesced_group binary_partition(Tile tile, bool side) {
    __lane_ballot chosen = __ballot_sync(tile.mask(), side);
    return {side ? chosen : __lane_ballot(tile.mask() & ~chosen)};
}

// The block, or some lanes of a warp.
struct thread_group {
    coalesced_group part;
    bool is_block;
    thread_group(thread_block) : part{0}, is_block(true) {}
    template <class Tile> thread_group(Tile tile) : part{__lane_ballot(tile.mask())}, is_block(false) {}
    void sync() const {
        if (is_block) __syncthreads();
        else part.sync();
    }
    unsigned size() const { return is_block ? __lane_threads() : part.size(); }
    unsigned num_threads() const { return size(); }
    unsigned thread_rank() const { return is_block ? __lane_rank() : part.thread_rank(); }
};
template <class Parent> thread_group tiled_partition(Parent, unsigned size) {
    return coalesced_group{__lane_ballot(~0ull >> (64 - size) << __lane_laneid() / size * size)};
}

void __lane_cl___ockl_grid_sync();
struct grid_group {
    static unsigned num_blocks() { return gridDim.x * gridDim.y * gridDim.z; }
    static unsigned block_rank() { return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
    static size_t thread_rank() { return size_t(block_rank()) * __lane_threads() + __lane_rank(); }
    static size_t size() { return size_t(num_blocks()) * __lane_threads(); }
    static size_t num_threads() { return size(); }
    static bool is_valid() { return true; }
    __device__ static void sync() { __lane_cl___ockl_grid_sync(); }
};
template <class Group> __device__ void synchronize(const Group &group) { group.sync(); }
inline grid_group this_grid() { return {}; }
template <class Group> __device__ void sync(const Group &group) { group.sync(); }

template <class Group, class F, class... A> void invoke_one(const Group &group, F work, A &&...given) {
    if (group.thread_rank() == 0) work(given...);
}

template <class T> struct plus { T operator()(T a, T b) const { return a + b; } };
template <class T> struct less { T operator()(T a, T b) const { return b < a ? b : a; } };
template <class T> struct greater { T operator()(T a, T b) const { return a < b ? b : a; } };
template <class T> struct bit_and { T operator()(T a, T b) const { return a & b; } };
template <class T> struct bit_or { T operator()(T a, T b) const { return a | b; } };
template <class T> struct bit_xor { T operator()(T a, T b) const { return a ^ b; } };
template <class T, class F> T reduce(const coalesced_group &group, T value, F combine) {
    T total = group.shfl(value, 0);
    for (unsigned rank = 1; rank < group.size(); rank++) total = combine(total, group.shfl(value, rank));
    return total;
}
template <class Tile, class T, class F> T reduce(const Tile &tile, T value, F combine) {
    for (int by = tile.size() / 2; by > 0; by /= 2) value = combine(value, tile.shfl_xor(value, by));
    return value;
}
template <class Tile, class T, class F = plus<T>> T inclusive_scan(const Tile &tile, T value, F combine = {}) {
    for (unsigned by = 1; by < tile.size(); by *= 2) {
        T earlier = tile.shfl_up(value, by);
        if (tile.thread_rank() >= by) value = combine(earlier, value);
    }
    return value;
}
template <class Tile, class T, class F = plus<T>> T exclusive_scan(const Tile &tile, T value, F combine = {}) {
    T earlier = tile.shfl_up(inclusive_scan(tile, value, combine), 1);
    return tile.thread_rank() ? earlier : T();
}
}  // namespace cooperative_groups
