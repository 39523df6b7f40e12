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
    static int any(int holds) { return __any_sync(mask(), holds); }
    static int all(int holds) { return __all_sync(mask(), holds); }
    static unsigned ballot(int holds) { return __ballot_sync(mask(), holds) >> first_lane(); }
};
template <unsigned Size, class Parent> thread_block_tile<Size> tiled_partition(Parent) { return {}; }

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
inline grid_group this_grid() { return {}; }
template <class Group> __device__ void sync(const Group &group) { group.sync(); }

template <class T> struct plus { T operator()(T a, T b) const { return a + b; } };
template <class T> struct less { T operator()(T a, T b) const { return b < a ? b : a; } };
template <class T> struct greater { T operator()(T a, T b) const { return a < b ? b : a; } };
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
