// CUB 3.0's reductions and scans, with the storage and the barriers that each algorithm really has.
// Values pass by shuffles, and the storage is touched as CUB touches it, so that reusing it too soon is a race.
// hipCUB has the same interface. Its layouts change between releases, so only what they all hold is counted.
#if !__LANE_ROCM
#define CUB_VERSION 300001
#define __LANE_IN_CUB(...) __VA_ARGS__
#else
#define __LANE_IN_CUB(...)
#define HIPCUB_DEVICE_WARP_THREADS warpSize
#define HIPCUB_WARP_THREADS warpSize
#define HIPCUB_ARCH 1
#endif
#define CUB_PTX_WARP_THREADS warpSize
#define CUB_WARP_THREADS(arch) warpSize
#define CUB_PTX_ARCH __CUDA_ARCH__

// Says for which block the kernel was written.
void __lane_collective_size(int x, int y, int z);
template <class T> T __lane_block_shuffle(T value, int rank);

namespace cub {
struct Sum { template <class T> T operator()(T a, T b) const { return a + b; } };
struct Max { template <class T> T operator()(T a, T b) const { return a < b ? b : a; } };
struct Min { template <class T> T operator()(T a, T b) const { return b < a ? b : a; } };
struct ArgMax { template <class T> T operator()(T a, T b) const { return b.value > a.value || (b.value == a.value && b.key < a.key) ? b : a; } };
struct ArgMin { template <class T> T operator()(T a, T b) const { return b.value < a.value || (b.value == a.value && b.key < a.key) ? b : a; } };
struct Equality { template <class T> bool operator()(T a, T b) const { return a == b; } };
struct Inequality { template <class T> bool operator()(T a, T b) const { return a != b; } };
struct Difference { template <class T> T operator()(T a, T b) const { return a - b; } };
template <class K, class V> struct KeyValuePair {
    using Key = K;
    using Value = V;
    K key;
    V value;
};
struct NullType {};
template <int N> struct Int2Type { enum { VALUE = N }; };
template <class T> struct FpLimits {
    static T Max() { return __lane_small<T> ? T(65504.0f) : T(std::numeric_limits<T>::max()); }
    static T Lowest() { return -Max(); }
};
template <class T> struct Traits {
    static T Max() { return std::numeric_limits<T>::max(); }
    static T Lowest() { return std::numeric_limits<T>::lowest(); }
    // A key's bits, changed so that they sort as unsigned numbers.
    using UnsignedBits = std::conditional_t<sizeof(T) < 4, std::conditional_t<sizeof(T) == 1, unsigned char, unsigned short>,
                                            std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>>;
    static constexpr UnsignedBits HIGH_BIT = UnsignedBits(1) << (8 * sizeof(T) - 1);
    static UnsignedBits __flips(bool is_negative) {
        return __is_unsigned(T) ? 0 : !__is_integral(T) && is_negative ? UnsignedBits(-1) : HIGH_BIT;
    }
    static UnsignedBits TwiddleIn(UnsignedBits bits) { return bits ^ __flips(bits & HIGH_BIT); }
    static UnsignedBits TwiddleOut(UnsignedBits bits) { return bits ^ __flips(!(bits & HIGH_BIT)); }
};
template <class T> struct NumericTraits : Traits<T> {};
template <int N> struct PowerOfTwo { static constexpr bool VALUE = (N & (N - 1)) == 0; };
template <int N> struct Log2 { static constexpr int VALUE = N > 1 ? 32 - __builtin_clz(N - 1) : 0; };
enum BlockReduceAlgorithm { BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY, BLOCK_REDUCE_RAKING, BLOCK_REDUCE_WARP_REDUCTIONS };
enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };

inline unsigned LaneId() { return __lane_laneid(); }
__LANE_OWN unsigned WarpId() {
    if constexpr (__LANE_ROCM) return __lane_rank() / warpSize;
    else return __lane_warpid();
}
inline int RowMajorTid(int x, int y, int z) {
    return (z == 1 ? 0 : threadIdx.z * x * y) + (y == 1 ? 0 : threadIdx.y * x) + threadIdx.x;
}
template <int Width, int Arch = 0> unsigned WarpMask(unsigned warp) {
    return Width >= 32 ? ~0u : ((1u << Width % 32) - 1) << (Width & (Width - 1) ? 0 : warp * Width);
}
template <int Width, class T> T ShuffleIndex(T value, int lane, unsigned mask) { return __shfl_sync(mask, value, lane, Width); }
template <int Width, class T> T ShuffleUp(T value, int by, int first, unsigned mask) {
    return __shfl_sync(mask, value, int(LaneId() % Width) - by >= first ? LaneId() - by : LaneId(), Width);
}
template <int Width, class T> T ShuffleDown(T value, int by, int last, unsigned mask) {
    return __shfl_sync(mask, value, int(LaneId() % Width) + by <= last ? LaneId() + by : LaneId(), Width);
}

// Room for a T that runs no constructor. It is aligned to 16 bytes at most.
template <class T> struct Uninitialized {
    using Narrow = std::conditional_t<alignof(T) == 1, unsigned char, std::conditional_t<alignof(T) == 2, unsigned short, unsigned>>;
    using Word = std::conditional_t<alignof(T) < 8, Narrow, unsigned long long>;
    alignas(alignof(T) < 16 ? alignof(T) : 16) Word storage[sizeof(T) / sizeof(Word)];
    T &Alias() { return *(T *)storage; }
};
// One slot for each thread, in rows that the threads of one warp go through. Rows of an even length above 2 are padded.
template <class T, int Threads, int Arch = 0> struct BlockRakingLayout {
    static constexpr int SHARED_ELEMENTS = Threads, MAX_RAKING_THREADS = Threads < warpSize ? Threads : warpSize;
    static constexpr int SEGMENT_LENGTH = (Threads - 1) / MAX_RAKING_THREADS + 1;
    static constexpr int RAKING_THREADS = (Threads - 1) / SEGMENT_LENGTH + 1;
    static constexpr int USE_SEGMENT_PADDING = SEGMENT_LENGTH > 2 && SEGMENT_LENGTH % 2 == 0;
    static constexpr int pitch = SEGMENT_LENGTH + USE_SEGMENT_PADDING, GRID_ELEMENTS = RAKING_THREADS * pitch;
    static constexpr int UNGUARDED = Threads % RAKING_THREADS == 0;
    struct alignas(16) Rows { T slots[GRID_ELEMENTS]; };
    using TempStorage = Uninitialized<Rows>;
    static T *RakingPtr(TempStorage &rows, unsigned row) { return (T *)&rows + row * pitch; }
    static T *PlacementPtr(TempStorage &rows, unsigned rank) { return RakingPtr(rows, rank / SEGMENT_LENGTH) + rank % SEGMENT_LENGTH; }
};
#define __LANE_COLLECTIVE(Name, ...) \
    using Layout = __VA_ARGS__; \
    using TempStorage = Uninitialized<Layout>; \
    Layout *layout; \
    Name(TempStorage &given) : layout((Layout *)&given) {} \
    __device__ Name() { \
        __shared__ TempStorage own; \
        layout = (Layout *)&own; \
    }
template <class T> void __lane_read(const T &cell) { T unused = cell; }

// The threads that take part in a collective. A warp holds several teams only if their size is a power of two.
template <int Size> struct __lane_warp_team {
    static constexpr int size = Size;
    static int rank() { return __lane_laneid() % Size; }
    static int present() { return Size; }
    static int first_lane() { return Size < warpSize && PowerOfTwo<Size>::VALUE ? __lane_laneid() / Size * Size : 0; }
    static __lane_mask mask() { return ~0ull >> (64 - Size) << first_lane(); }
    template <class T> static T fetch(T value, int from) { return __lane_shuffle(value, first_lane() + from); }
};
template <int X, int Y, int Z> struct __lane_block_team {
    static constexpr int size = X * Y * Z;
    static int rank() { return __lane_collective_size(X, Y, Z), RowMajorTid(X, Y, Z); }
    static int present() { return min(size, int(__lane_threads())); }
    template <class T> static T fetch(T value, int from) {
        if constexpr (size <= warpSize) return __lane_shuffle(value, from);
        else return __lane_block_shuffle(value, int(__lane_rank()) - rank() + from);
    }
};
template <int Threads> constexpr int __lane_warps = (Threads + warpSize - 1) / warpSize;

template <int N, class T, class F> T __lane_total(const T *values, F combine) {
    T total = values[0];
    for (int at = 1; at < N; at++) total = combine(total, values[at]);
    return total;
}
// Each thread gets the total from its own rank up to `end`.
template <class Team, class T, class F> T __lane_reduce(int rank, T value, F combine, int end) {
    for (int by = 1; by < Team::size; by *= 2) {
        T later = Team::fetch(value, rank + by < end ? rank + by : rank);
        if (rank + by < end) value = combine(value, later);
    }
    return value;
}
template <class Team, class T, class F> T __lane_scan(int rank, T value, F combine) {
    for (int by = 1; by < Team::size; by *= 2) {
        T earlier = Team::fetch(value, rank >= by ? rank - by : rank);
        if (rank >= by) value = combine(earlier, value);
    }
    return value;
}

// A warp's collective needs storage only if its size is no power of two.
template <int Size> constexpr int __lane_warp_cells = Size + (1 << Log2<Size>::VALUE) / 2;
template <class T, int Size> struct __lane_warp_scan_cells { T cells[__lane_warp_cells<Size>]; };
template <class T, int Size> struct __lane_warp_reduce_cells {
    T cells[__lane_warp_cells<Size>];
    char flags[__lane_warp_cells<Size>];
};
template <class Cells, int Size> using __lane_warp_layout = std::conditional_t<PowerOfTwo<Size>::VALUE, NullType, Cells>;
template <int Size, class Layout, class T> void __lane_warp_meet(Layout *layout, T value) {
    using Team = __lane_warp_team<Size>;
    if constexpr (PowerOfTwo<Size>::VALUE) {
        __lane_meet(Team::mask());
    } else {
        layout->cells[Team::rank()] = value;
        __syncwarp(Team::mask());
    }
}

template <class T, int Size = warpSize, int = 0> struct WarpReduce {
    __LANE_COLLECTIVE(WarpReduce, __lane_warp_layout<__lane_warp_reduce_cells<T, Size>, Size>)
    using Team = __lane_warp_team<Size>;
    template <class F> T Reduce(T value, F combine, int count = Size) {
        __lane_warp_meet<Size>(layout, value);
        return __lane_reduce<Team>(Team::rank(), value, combine, min(count, Size));
    }
    T Sum(T value, int count = Size) { return Reduce(value, cub::Sum(), count); }
    // `tails` has a bit for the last thread of each segment.
    template <class F> T segments(T value, __lane_mask tails, F combine) {
        __lane_mask later = (tails >> Team::first_lane() | 1ull << (Size - 1)) >> Team::rank();
        return Reduce(value, combine, Team::rank() + __ffsll(later));
    }
    template <class Flag, class F> T HeadSegmentedReduce(T value, Flag is_head, F combine) {
        return segments(value, __ballot_sync(Team::mask(), bool(is_head)) >> 1, combine);
    }
    template <class Flag, class F> T TailSegmentedReduce(T value, Flag is_tail, F combine) {
        return segments(value, __ballot_sync(Team::mask(), bool(is_tail)), combine);
    }
    template <class Flag> T HeadSegmentedSum(T value, Flag is_head) { return HeadSegmentedReduce(value, is_head, cub::Sum()); }
    template <class Flag> T TailSegmentedSum(T value, Flag is_tail) { return TailSegmentedReduce(value, is_tail, cub::Sum()); }
};

// What a scan starts from. Any other type is the caller's function, which is given the total and returns the prefix.
struct __lane_no_prefix {};
template <class T> struct __lane_prefix { T value; };
template <class P, class T> constexpr bool __lane_is_callback = !__is_same(P, __lane_no_prefix) && !__is_same(P, __lane_prefix<T>);
template <class F, class T> concept __lane_combines = requires(F combine, T value) { combine(value, value); };

// Scans each thread's N values and returns the total. `Collective::share` meets the others, and `::ask` runs a callback.
template <class Team, bool IsInclusive, int N, class Collective, class T, class F, class P>
T __lane_scan_items(Collective *collective, const T *values, T *results, F combine, P &prefix) {
    T own = __lane_total<N>(values, combine);
    int rank = collective->share(own);
    T through = __lane_scan<Team>(rank, own, combine);
    T total = Team::fetch(through, Team::present() - 1), before = Team::fetch(through, rank ? rank - 1 : 0);
    constexpr bool has_prefix = !__is_same(P, __lane_no_prefix);
    if constexpr (has_prefix) {
        T first = total;
        if constexpr (__lane_is_callback<P, T>) first = collective->ask(prefix, total);
        else first = prefix.value;
        if (rank) before = combine(first, before);
        else before = first;
    }
    for (int at = 0; at < N; at++) {
        T next = values[at];
        if (has_prefix || at || rank) next = combine(before, next);
        if constexpr (IsInclusive) results[at] = next;
        else results[at] = before;
        before = next;
    }
    return total;
}
#define __LANE_SCAN(Kind, is_inclusive, sum_prefix, N, Values, in, out, ...) \
    template <__VA_ARGS__ class F, class P> T Kind##From(Values, F combine, P &&prefix) { \
        return __lane_scan_items<Team, is_inclusive, N>(this, in, out, combine, prefix); \
    } \
    template <__VA_ARGS__ __lane_combines<T> F> void Kind##Scan(Values, F combine) { Kind##From(values, results, combine, __lane_no_prefix()); } \
    template <__VA_ARGS__ __lane_combines<T> F> void Kind##Scan(Values, F combine, T &total) { \
        total = Kind##From(values, results, combine, __lane_no_prefix()); \
    } \
    template <__VA_ARGS__ __lane_combines<T> F, class P> void Kind##Scan(Values, F combine, P &callback) { \
        Kind##From(values, results, combine, callback); \
    } \
    template <__VA_ARGS__ __lane_combines<T> F> void Kind##Scan(Values, T first, F combine) { \
        Kind##From(values, results, combine, __lane_prefix<T>{first}); \
    } \
    template <__VA_ARGS__ __lane_combines<T> F> void Kind##Scan(Values, T first, F combine, T &total) { \
        total = Kind##From(values, results, combine, __lane_prefix<T>{first}); \
    } \
    template <__VA_ARGS__ class = void> void Kind##Sum(Values) { Kind##From(values, results, Sum(), sum_prefix); } \
    template <__VA_ARGS__ class = void> void Kind##Sum(Values, T &total) { total = Kind##From(values, results, Sum(), sum_prefix); } \
    template <__VA_ARGS__ class P> void Kind##Sum(Values, P &callback) { Kind##From(values, results, Sum(), callback); }
#define __LANE_ONE T values, T &results
#define __LANE_MANY T (&values)[N], T (&results)[N]
#define __LANE_SCANS_OF_ONE \
    __LANE_SCAN(Inclusive, true, __lane_no_prefix(), 1, __LANE_ONE, &values, &results) \
    __LANE_SCAN(Exclusive, false, __lane_prefix<T>{T()}, 1, __LANE_ONE, &values, &results)

template <class T, int Size = warpSize, int = 0> struct WarpScan {
    __LANE_COLLECTIVE(WarpScan, __lane_warp_layout<__lane_warp_scan_cells<T, Size>, Size>)
    using Team = __lane_warp_team<Size>;
    int share(T value) { return __lane_warp_meet<Size>(layout, value), Team::rank(); }
    T Broadcast(T value, unsigned rank) { return share(value), Team::fetch(value, rank); }
    __LANE_SCANS_OF_ONE
    template <class F> void Scan(T value, T &inclusive, T &exclusive, F combine) {
        InclusiveScan(value, inclusive, combine);
        ExclusiveScan(value, exclusive, combine);
    }
    template <class F> void Scan(T value, T &inclusive, T &exclusive, T first, F combine) {
        InclusiveScan(value, inclusive, first, combine);
        ExclusiveScan(value, exclusive, first, combine);
    }
};

// In a raking algorithm each thread has a cell, and one warp goes through them in segments.
template <class T, int Threads> struct alignas(16) __lane_rake {
    static constexpr int segment = __lane_warps<Threads>, rakers = (Threads + segment - 1) / segment;
    T cells[rakers * (segment + (segment > 2 && segment % 2 == 0))];
};
template <class T, int Threads> union __lane_raking_reduce {
    typename WarpReduce<T, __lane_rake<T, Threads>::rakers>::Layout warp;
    __lane_rake<T, Threads> rake;
};
// The first warp keeps its values in registers.
template <class T, int Threads> union __lane_commutative_reduce {
    struct {
        char warp;
        __lane_rake<T, max(1, Threads - warpSize)> rake;
    } others;
    __lane_raking_reduce<T, Threads> all;
};
template <class T, int Threads> struct __lane_reduce_by_warps {
    __LANE_IN_CUB(typename WarpReduce<T, min(Threads, warpSize)>::Layout warps[__lane_warps<Threads>];)
    T totals[__lane_warps<Threads>];
    __LANE_IN_CUB(T prefix;)
};
template <class T, int Threads, int Algorithm> using __lane_reduce_layout = std::conditional_t<
    Algorithm == BLOCK_REDUCE_WARP_REDUCTIONS, __lane_reduce_by_warps<T, Threads>,
    std::conditional_t<Algorithm == BLOCK_REDUCE_RAKING, __lane_raking_reduce<T, Threads>, __lane_commutative_reduce<T, Threads>>>;

template <class T, int X, int Algorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int Y = 1, int Z = 1, int = 0> struct BlockReduce {
    using Team = __lane_block_team<X, Y, Z>;
    static constexpr int threads = X * Y * Z;
    __LANE_COLLECTIVE(BlockReduce, __lane_reduce_layout<T, threads, Algorithm>)
    void rake(T *cells, int own, T value, int count) {
        if (own >= 0) cells[own] = value;
        __syncthreads();
        if (Team::rank() < warpSize)
            for (int at = Team::rank(); at < count; at += warpSize) __lane_read(cells[at]);
    }
    void share(int rank, T value, int count) {
        if constexpr (threads <= warpSize && __LANE_ROCM) {
            __lane_meet(__lane_warp_team<threads>::mask());
        } else if constexpr (Algorithm == BLOCK_REDUCE_WARP_REDUCTIONS) {
            if (rank % warpSize == 0) layout->totals[rank / warpSize] = value;
            __syncthreads();
            if (rank == 0)
                for (int warp = 1; warp * warpSize < count; warp++) __lane_read(layout->totals[warp]);
        } else if constexpr (threads <= warpSize) {
            __lane_warp_meet<threads>((typename WarpReduce<T, threads>::Layout *)layout, value);
        } else if constexpr (Algorithm == BLOCK_REDUCE_RAKING || threads % warpSize) {
            rake((T *)layout, rank, value, count);
        } else {
            rake(layout->others.rake.cells, rank - warpSize, value, count - warpSize);
        }
    }
    // Only the first thread gets the result.
    template <class F> T Reduce(T value, F combine, int count = threads) {
        int rank = Team::rank(), end = min(count, Team::present());
        if constexpr (threads <= warpSize) rank = __lane_laneid();
        share(rank, value, end);
        return __lane_reduce<Team>(rank, value, combine, end);
    }
    template <int N, class F> T Reduce(T (&values)[N], F combine) { return Reduce(__lane_total<N>(values, combine), combine); }
    T Sum(T value, int count = threads) { return Reduce(value, cub::Sum(), count); }
    template <int N> T Sum(T (&values)[N]) { return Reduce(values, cub::Sum()); }
};

template <class T, int Threads> struct __lane_raking_scan {
    typename WarpScan<T, __lane_rake<T, Threads>::rakers>::Layout warp;
    __lane_rake<T, Threads> rake;
    __LANE_IN_CUB(T total;)
};
template <class T, int Threads> struct __LANE_IN_CUB(alignas(32)) __lane_scan_by_warps {
    T totals[__lane_warps<Threads>];
    __LANE_IN_CUB(char warps[__lane_warps<Threads>];)
    T prefix;
};

template <class T, int X, int Algorithm = BLOCK_SCAN_RAKING, int Y = 1, int Z = 1, int = 0> struct BlockScan {
    using Team = __lane_block_team<X, Y, Z>;
    static constexpr int threads = X * Y * Z;
    static constexpr bool by_warps = Algorithm == BLOCK_SCAN_WARP_SCANS && threads % warpSize == 0;
    static constexpr bool has_barrier = threads > warpSize || (by_warps && !__LANE_ROCM);
    __LANE_COLLECTIVE(BlockScan, std::conditional_t<by_warps, __lane_scan_by_warps<T, threads>, __lane_raking_scan<T, threads>>)
    int share(T value) {
        int rank = Team::rank();
        if constexpr (threads <= warpSize) rank = __lane_laneid();
        if constexpr (!has_barrier) {
            __lane_warp_meet<threads>((typename WarpScan<T, threads>::Layout *)layout, value);
        } else if constexpr (by_warps) {
            if (rank % warpSize == warpSize - 1) layout->totals[rank / warpSize] = value;
            __syncthreads();
            for (int warp = 0; warp < Team::present() / warpSize; warp++) __lane_read(layout->totals[warp]);
        } else {  // CUB's manual asks for a barrier before reuse, and hipCUB needs it
            layout->rake.cells[rank] = value;
            __syncthreads();
            __lane_read(layout->rake.cells[0]);
        }
        return rank;
    }
    // The first warp runs the callback, and its first thread's answer counts.
    template <class P> T ask(P &callback, T total) {
        T prefix = total;
        if (threads <= warpSize || Team::rank() < warpSize) prefix = callback(total);
        if constexpr (has_barrier && by_warps) {
            if (Team::rank() == 0) layout->prefix = prefix;
            __syncthreads();
            __lane_read(layout->prefix);
        } else if constexpr (has_barrier) {
            __syncthreads();
            __lane_read(layout->rake.cells[Team::rank()]);
        }
        return Team::fetch(prefix, 0);
    }
    __LANE_SCANS_OF_ONE
    __LANE_SCAN(Inclusive, true, __lane_no_prefix(), N, __LANE_MANY, values, results, int N, )
    __LANE_SCAN(Exclusive, false, __lane_prefix<T>{T()}, N, __LANE_MANY, values, results, int N, )
};
}  // namespace cub
namespace hipcub = cub;
