// Cooperative groups: blocks, tiles and the grid.
#define _CG_ASM_PTR_CONSTRAINT "l"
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
    struct arrival_token {};
    static arrival_token barrier_arrive() { return {}; }
    static void barrier_wait(arrival_token) { __syncthreads(); }
};
inline thread_block this_thread_block() { return {}; }

template <unsigned Size> struct __lane_tile_ranks {
    static unsigned thread_rank() { return __lane_rank() % Size; }
    static constexpr unsigned size() { return Size; }
    static constexpr unsigned num_threads() { return Size; }
};
template <unsigned Size> struct __lane_warp_tile : __lane_tile_ranks<Size> {
    static unsigned first_lane() { return Size == warpSize ? 0 : __lane_laneid() / Size * Size; }
    static __lane_mask mask() { return ~0ull >> (64 - Size) << first_lane(); }
    static void sync() { __syncwarp(mask()); }
    template <class T> static T shfl(T value, int lane) { return __shfl_sync(mask(), value, lane, Size); }
    template <class T> static T shfl_up(T value, int by) { return __shfl_up_sync(mask(), value, by, Size); }
    template <class T> static T shfl_down(T value, int by) { return __shfl_down_sync(mask(), value, by, Size); }
    template <class T> static T shfl_xor(T value, int by) { return __shfl_xor_sync(mask(), value, by, Size); }
    template <class T> static __lane_ballot match_any(T value) { return __match_any_sync(mask(), value) >> first_lane(); }
    template <class T> static __lane_ballot match_all(T value, int &same) { return __match_all_sync(mask(), value, &same) >> first_lane(); }
    static int any(int holds) { return __any_sync(mask(), holds); }
    static int all(int holds) { return __all_sync(mask(), holds); }
    static __lane_ballot ballot(int holds) { return __ballot_sync(mask(), holds) >> first_lane(); }
};
// A tile of several warps meets at a counter, and every one of its collectives orders memory.
template <unsigned Size> struct __lane_wide_tile : __lane_tile_ranks<Size> {
    // Its barrier is none of the hardware's sixteen.
    static void sync() { __lane_bar_sync(Size + __lane_rank() / Size, Size); }
    // Combines the values of the ranks from `first` to `last`.
    template <class T, class F> __device__ static T fold(T value, unsigned first, unsigned last, F combine) {
        __shared__ unsigned long long __lane_tile_values[1024 / Size][Size * ((sizeof(T) + 7) / 8)];
        T *values = (T *)__lane_tile_values[__lane_rank() / Size];
        values[__lane_rank() % Size] = value;
        sync();
        T total = values[first];
        for (unsigned rank = first + 1; rank <= last; rank++) total = combine(total, values[rank]);
        sync();
        return total;
    }
    template <class T> __device__ static T shfl(T value, unsigned rank) { return fold(value, rank % Size, 0, [](T a, T) { return a; }); }
    __device__ static int any(int holds) { return fold(int(holds != 0), 0, Size - 1, [](int a, int b) { return a | b; }); }
    __device__ static int all(int holds) { return !any(!holds); }
};
template <unsigned Size> using __lane_tile = std::conditional_t<(Size > warpSize), __lane_wide_tile<Size>, __lane_warp_tile<Size>>;

// The meta group is the tiles of one parent. A tile whose type does not name its parent remembers its place there.
template <unsigned Size, class Parent = void> struct thread_block_tile : __lane_tile<Size> {
    static unsigned meta_group_rank() { return Parent::thread_rank() / Size; }
    static unsigned meta_group_size() { return (Parent::size() + Size - 1) / Size; }
};
template <unsigned Size> struct thread_block_tile<Size, void> : __lane_tile<Size> {
    unsigned place, siblings;
    thread_block_tile(unsigned place = 0, unsigned siblings = 1) : place(place), siblings(siblings) {}
    template <class Parent> thread_block_tile(thread_block_tile<Size, Parent> tile)
        : place(tile.meta_group_rank()), siblings(tile.meta_group_size()) {}
    unsigned meta_group_rank() const { return place; }
    unsigned meta_group_size() const { return siblings; }
};
// Setting up the counters of wide tiles takes a barrier: from sm_80 on at each partition, and before that once.
#if __LANE_ROCM
constexpr bool __lane_partition_syncs = false, __lane_memory_syncs = false;
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
constexpr bool __lane_partition_syncs = false, __lane_memory_syncs = true;
#else
constexpr bool __lane_partition_syncs = true, __lane_memory_syncs = false;
#endif
template <unsigned Size, class Parent> __device__ thread_block_tile<Size, Parent> tiled_partition(const Parent &parent) {
    if constexpr (Size > warpSize && __lane_partition_syncs) parent.sync();
    return {};
}
template <unsigned Size = 1024> struct block_tile_memory {};
template <unsigned Size> thread_block this_thread_block(block_tile_memory<Size> &) {
    if constexpr (__lane_memory_syncs) __syncthreads();
    return {};
}
__LANE_OWN thread_block_tile<1> this_thread() { return {}; }

// Any lanes of one warp.
struct coalesced_group {
    __lane_ballot lanes;
    unsigned place, siblings;
    coalesced_group(__lane_ballot lanes, unsigned place = 0, unsigned siblings = 1) : lanes(lanes), place(place), siblings(siblings) {}
    unsigned meta_group_rank() const { return place; }
    unsigned meta_group_size() const { return siblings; }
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
    __lane_ballot by_rank(__lane_ballot by_lane) const {
        __lane_ballot bits = 0;
        for (unsigned rank = 0; rank < size(); rank++) bits |= (by_lane >> lane_of(rank) & 1) << rank;
        return bits;
    }
    __lane_ballot ballot(int holds) const { return by_rank(__ballot_sync(lanes, holds)); }
    template <class T> __lane_ballot match_any(T value) const { return by_rank(__match_any_sync(lanes, value)); }
    template <class T> __lane_ballot match_all(T value, int &same) const { return by_rank(__match_all_sync(lanes, value, &same)); }
    __lane_ballot mask() const { return lanes; }
};
__LANE_OWN coalesced_group coalesced_threads() { return {__activemask()}; }
// The parts of a labelled partition are numbered by their first lanes.
template <class Tile, class T> coalesced_group labeled_partition(Tile tile, T label) {
    __lane_ballot lanes = __match_any_sync(tile.mask(), label), below = (lanes & -lanes) - 1;
    __lane_ballot leaders = __ballot_sync(tile.mask(), __lane_laneid() == __ffsll(lanes) - 1);
    return {lanes, unsigned(__popcll(leaders & below)), unsigned(__popcll(leaders))};
}
template <class Tile> coalesced_group binary_partition(Tile tile, bool side) {
    __lane_ballot chosen = __ballot_sync(tile.mask(), side), others = tile.mask() & ~chosen;
    bool is_split = chosen && others;
    return {side ? chosen : others, is_split && side, 1u + is_split};
}
__LANE_OWN coalesced_group tiled_partition(coalesced_group parent, unsigned size) {
    unsigned place = parent.thread_rank() / size;
    __lane_ballot rest = parent.lanes, lanes = 0;
    for (unsigned rank = 0; rest && rank < (place + 1) * size; rank++, rest &= rest - 1)
        if (rank >= place * size) lanes |= rest & -rest;
    return {lanes, place, (parent.size() + size - 1) / size};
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
// The block's last tile may be short.
__LANE_OWN thread_group tiled_partition(thread_block, unsigned size) {
    unsigned present = __lane_threads() % size ? min(size, __lane_threads() - __lane_rank() / size * size) : size;
    return coalesced_group(~0ull >> (64 - present) << __lane_laneid() / size * size);
}
template <unsigned Size, class Parent> thread_group tiled_partition(thread_block_tile<Size, Parent>, unsigned size) {
    return tiled_partition(thread_block(), min(size, Size));
}
__LANE_OWN thread_group tiled_partition(thread_group parent, unsigned size) {
    if (parent.is_block) return tiled_partition(thread_block(), size);
    return tiled_partition(parent.part, size);
}

void __lane_cl___ockl_grid_sync();
struct grid_group {
    static unsigned num_blocks() { return gridDim.x * gridDim.y * gridDim.z; }
    static unsigned block_rank() { return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
    static size_t thread_rank() { return size_t(block_rank()) * __lane_threads() + __lane_rank(); }
    static size_t size() { return size_t(num_blocks()) * __lane_threads(); }
    static size_t num_threads() { return size(); }
    static dim3 block_index() { return blockIdx; }
    static dim3 dim_blocks() { return gridDim; }
    static dim3 group_dim() { return gridDim; }
    static dim3 dim_threads() { return {gridDim.x * blockDim.x, gridDim.y * blockDim.y, gridDim.z * blockDim.z}; }
    static dim3 thread_index() {
        return {blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y, blockIdx.z * blockDim.z + threadIdx.z};
    }
    static bool is_valid() { return true; }
    __device__ static void sync() { __lane_cl___ockl_grid_sync(); }
};
template <class Group> __device__ void synchronize(const Group &group) { group.sync(); }
inline grid_group this_grid() { return {}; }
template <class Group> __device__ void sync(const Group &group) { group.sync(); }
template <class Group> auto thread_rank(const Group &group) { return group.thread_rank(); }
template <class Group> auto group_size(const Group &group) { return group.size(); }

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
template <class Tile> concept __lane_is_wide = Tile::size() > warpSize;
template <class Tile, class T, class F> __device__ T reduce(const Tile &tile, T value, F combine) {
    if constexpr (__lane_is_wide<Tile>) {
        return tile.fold(value, 0, tile.size() - 1, combine);
    } else {
        for (int by = tile.size() / 2; by > 0; by /= 2) value = combine(value, tile.shfl_xor(value, by));
        return value;
    }
}
template <class Tile, class T, class F = plus<T>> __device__ T inclusive_scan(const Tile &tile, T value, F combine = {}) {
    if constexpr (__lane_is_wide<Tile>) {
        return tile.fold(value, 0, tile.thread_rank(), combine);
    } else {
        for (unsigned by = 1; by < tile.size(); by *= 2) {
            T earlier = tile.shfl_up(value, by);
            if (tile.thread_rank() >= by) value = combine(earlier, value);
        }
        return value;
    }
}
template <class Tile, class T, class F = plus<T>> __device__ T exclusive_scan(const Tile &tile, T value, F combine = {}) {
    unsigned rank = tile.thread_rank();
    T earlier = tile.shfl(inclusive_scan(tile, value, combine), rank ? rank - 1 : 0);
    return rank ? earlier : T();
}
}  // namespace cooperative_groups
