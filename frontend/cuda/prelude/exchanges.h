// CUB's collectives that move items between threads: exchanges, loads, stores, sorts and neighbours.
enum cudaSharedMemConfig { cudaSharedMemBankSizeDefault, cudaSharedMemBankSizeFourByte, cudaSharedMemBankSizeEightByte };
enum hipSharedMemConfig { hipSharedMemBankSizeDefault, hipSharedMemBankSizeFourByte, hipSharedMemBankSizeEightByte };

namespace cub {
// Where a thread's item lies in the block's tile.
enum { __lane_blocked, __lane_striped, __lane_warp_striped };
template <int Arrangement, int Threads, int Items> int __lane_place(int rank, int item) {
    constexpr int warp = min(Threads, warpSize);
    if constexpr (Arrangement == __lane_blocked) return rank * Items + item;
    else if constexpr (Arrangement == __lane_striped) return item * Threads + rank;
    else return rank / warp * (warp * Items) + item * warp + rank % warp;
}

#define __LANE_DIRECT(Name, arrangement, Threads, ...) \
    template <__VA_ARGS__ class From, class T, int N> void LoadDirect##Name(int rank, From from, T (&values)[N]) { \
        for (int at = 0; at < N; at++) values[at] = from[__lane_place<arrangement, Threads, N>(rank, at)]; \
    } \
    template <__VA_ARGS__ class From, class T, int N> void LoadDirect##Name(int rank, From from, T (&values)[N], int count) { \
        for (int at = 0; at < N; at++) { \
            int place = __lane_place<arrangement, Threads, N>(rank, at); \
            if (place < count) values[at] = from[place]; \
        } \
    } \
    template <__VA_ARGS__ class From, class T, int N, class U> \
    void LoadDirect##Name(int rank, From from, T (&values)[N], int count, U filler) { \
        for (int at = 0; at < N; at++) { \
            int place = __lane_place<arrangement, Threads, N>(rank, at); \
            if (place < count) values[at] = from[place]; \
            else values[at] = filler; \
        } \
    } \
    template <__VA_ARGS__ class To, class T, int N> void StoreDirect##Name(int rank, To to, T (&values)[N]) { \
        for (int at = 0; at < N; at++) to[__lane_place<arrangement, Threads, N>(rank, at)] = values[at]; \
    } \
    template <__VA_ARGS__ class To, class T, int N> void StoreDirect##Name(int rank, To to, T (&values)[N], int count) { \
        for (int at = 0; at < N; at++) { \
            int place = __lane_place<arrangement, Threads, N>(rank, at); \
            if (place < count) to[place] = values[at]; \
        } \
    }
__LANE_DIRECT(Blocked, __lane_blocked, 1)
__LANE_DIRECT(Striped, __lane_striped, Threads, int Threads, )
__LANE_DIRECT(WarpStriped, __lane_warp_striped, warpSize)
__LANE_DIRECT(__lane_as, Arrangement, Threads, int Arrangement, int Threads, )

// With time slicing the storage holds one warp's items, and the warps take turns.
template <class T, int Threads, int Items, bool IsSliced> struct alignas(16) __lane_tile {
    static constexpr bool is_sliced = IsSliced && !__LANE_ROCM;
    static constexpr int room = (is_sliced ? min(Threads, warpSize) : Threads) * Items;
    T cells[room + (Items > 4 && PowerOfTwo<Items>::VALUE ? room / 32 : 0)];
};

template <class T, int X, int Items, bool IsSliced = false, int Y = 1, int Z = 1, int = 0> struct BlockExchange {
    using Team = __lane_block_team<X, Y, Z>;
    __LANE_COLLECTIVE(BlockExchange, __lane_tile<T, X * Y * Z, Items, IsSliced>)
    template <int Arrangement> static int place(int item) { return __lane_place<Arrangement, Team::size, Items>(Team::rank(), item); }
    template <bool IsWithinWarp> static void meet() {
        if constexpr (IsWithinWarp) __syncwarp();
        else __syncthreads();
    }
    // Each item that `is_kept` goes to `place_of` it, and the threads then take the tile in the arrangement `To`.
    template <int To, bool IsWithinWarp, class U, class Place, class Keep>
    void scatter(const T (&values)[Items], U (&results)[Items], Place place_of, Keep is_kept) {
        if constexpr (!Layout::is_sliced) {
            for (int at = 0; at < Items; at++)
                if (is_kept(at)) layout->cells[place_of(at)] = values[at];
            meet<IsWithinWarp>();
            for (int at = 0; at < Items; at++) results[at] = layout->cells[place<To>(at)];
            // CUB's manual asks for a barrier before reuse, even where each thread would keep to its own cells.
            __lane_read(layout->cells[IsWithinWarp ? Team::rank() / warpSize * (warpSize * Items) : 0]);
        } else {
            T taken[Items];
            for (int slice = 0; slice < __lane_warps<Team::size>; slice++) {
                if (slice || To != __lane_warp_striped) __syncthreads();
                for (int at = 0; at < Items; at++) {
                    int cell = place_of(at) - slice * Layout::room;
                    if (is_kept(at) && cell >= 0 && cell < Layout::room) layout->cells[cell] = values[at];
                }
                meet<IsWithinWarp>();
                for (int at = 0; at < Items; at++) {
                    int cell = place<To>(at) - slice * Layout::room;
                    if (cell >= 0 && cell < Layout::room) taken[at] = layout->cells[cell];
                }
            }
            for (int at = 0; at < Items; at++) results[at] = taken[at];
        }
    }
    struct Every { bool operator()(int) const { return true; } };
    template <int Arrangement> struct Placed { int operator()(int item) const { return place<Arrangement>(item); } };
    template <class V> struct Listed { const V *list; V operator()(int item) const { return list[item]; } };
    template <class V> struct Guarded { const V *ranks; bool operator()(int item) const { return ranks[item] >= 0; } };
    template <int From, int To, class U> void rearrange(const T (&values)[Items], U (&results)[Items]) {
        scatter<To, From == __lane_warp_striped || To == __lane_warp_striped>(values, results, Placed<From>(), Every());
    }
#define __LANE_EXCHANGE(name, from, to) \
    template <class U> void name(const T (&values)[Items], U (&results)[Items]) { rearrange<from, to>(values, results); } \
    void name(T (&values)[Items]) { rearrange<from, to>(values, values); }
    __LANE_EXCHANGE(StripedToBlocked, __lane_striped, __lane_blocked)
    __LANE_EXCHANGE(BlockedToStriped, __lane_blocked, __lane_striped)
    __LANE_EXCHANGE(WarpStripedToBlocked, __lane_warp_striped, __lane_blocked)
    __LANE_EXCHANGE(BlockedToWarpStriped, __lane_blocked, __lane_warp_striped)
#define __LANE_SCATTER(name, to, is_kept) \
    template <class U, class R> void name(const T (&values)[Items], U (&results)[Items], R (&ranks)[Items]) { \
        scatter<to, false>(values, results, Listed<R>{ranks}, is_kept); \
    } \
    template <class R> void name(T (&values)[Items], R (&ranks)[Items]) { name(values, values, ranks); }
    __LANE_SCATTER(ScatterToBlocked, __lane_blocked, Every())
    __LANE_SCATTER(ScatterToStriped, __lane_striped, Every())
    __LANE_SCATTER(ScatterToStripedGuarded, __lane_striped, Guarded<R>{ranks})
    template <class U, class R, class Flag>
    void ScatterToStripedFlagged(const T (&values)[Items], U (&results)[Items], R (&ranks)[Items], Flag (&flags)[Items]) {
        scatter<__lane_striped, false>(values, results, Listed<R>{ranks}, Listed<Flag>{flags});
    }
};

#define __LANE_TRANSFERS(NAME) \
    BLOCK_##NAME##_DIRECT, BLOCK_##NAME##_STRIPED, BLOCK_##NAME##_VECTORIZE, BLOCK_##NAME##_TRANSPOSE, \
    BLOCK_##NAME##_WARP_TRANSPOSE, BLOCK_##NAME##_WARP_TRANSPOSE_TIMESLICED
enum BlockLoadAlgorithm { __LANE_TRANSFERS(LOAD) };
enum BlockStoreAlgorithm { __LANE_TRANSFERS(STORE) };
// A transposing load or store passes through an exchange. The other kinds need no storage and have no barrier.
#define __LANE_TRANSFER \
    using Team = __lane_block_team<X, Y, Z>; \
    using Exchange = BlockExchange<T, X, Items, Algorithm == BLOCK_LOAD_WARP_TRANSPOSE_TIMESLICED, Y, Z>; \
    static constexpr bool transposes = Algorithm >= BLOCK_LOAD_TRANSPOSE; \
    static constexpr int in_memory = Algorithm > BLOCK_LOAD_TRANSPOSE ? __lane_warp_striped \
        : transposes || Algorithm == BLOCK_LOAD_STRIPED ? __lane_striped : __lane_blocked; \
    template <int From, int To> void transpose(T (&values)[Items]) { \
        if constexpr (transposes) Exchange(*(typename Exchange::TempStorage *)layout).template rearrange<From, To>(values, values); \
    }

template <class T, int X, int Items, int Algorithm = BLOCK_LOAD_DIRECT, int Y = 1, int Z = 1, int = 0> struct BlockLoad {
    __LANE_TRANSFER
    __LANE_COLLECTIVE(BlockLoad, std::conditional_t<transposes, typename Exchange::Layout, NullType>)
    template <class From> void Load(From from, T (&values)[Items]) {
        LoadDirect__lane_as<in_memory, Team::size>(Team::rank(), from, values);
        transpose<in_memory, __lane_blocked>(values);
    }
    template <class From> void Load(From from, T (&values)[Items], int count) {
        LoadDirect__lane_as<in_memory, Team::size>(Team::rank(), from, values, count);
        transpose<in_memory, __lane_blocked>(values);
    }
    template <class From, class U> void Load(From from, T (&values)[Items], int count, U filler) {
        LoadDirect__lane_as<in_memory, Team::size>(Team::rank(), from, values, count, filler);
        transpose<in_memory, __lane_blocked>(values);
    }
};

template <class Tile> struct __lane_store_layout {
    Tile tile;
    __LANE_IN_CUB(int count;)
};
template <class T, int X, int Items, int Algorithm = BLOCK_STORE_DIRECT, int Y = 1, int Z = 1, int = 0> struct BlockStore {
    __LANE_TRANSFER
    __LANE_COLLECTIVE(BlockStore, std::conditional_t<transposes, __lane_store_layout<typename Exchange::TempStorage>, NullType>)
    template <class To> void Store(To to, T (&values)[Items]) {
        transpose<__lane_blocked, in_memory>(values);
        StoreDirect__lane_as<in_memory, Team::size>(Team::rank(), to, values);
    }
    template <class To> void Store(To to, T (&values)[Items], int count) {
        transpose<__lane_blocked, in_memory>(values);
        if constexpr (transposes && !__LANE_ROCM) {  // the count passes through the storage
            if (Team::rank() == 0) layout->count = count;
            __syncthreads();
            __lane_read(layout->count);
        }
        StoreDirect__lane_as<in_memory, Team::size>(Team::rank(), to, values, count);
    }
};

// Each thread counts its digits in words that hold two or four counters, and has one word to spare.
template <int Threads, int Bits, int ScanAlgorithm, int Banks> struct alignas(16) __lane_digit_counters {
    using Word = std::conditional_t<Banks == cudaSharedMemBankSizeEightByte, unsigned long long, unsigned>;
    Word words[(max((1 << Bits) / int(sizeof(Word) / 2), 1) + 1) * Threads];
    typename BlockScan<Word, Threads, ScanAlgorithm>::TempStorage scan;
};
template <class Keys, class Values, class Counters> union __lane_sort_layout {
    Keys keys;
    Values values;
    __LANE_IN_CUB(Counters counters;)
};
// The order is left unknown.
template <class Key, int X, int Items, class Value = NullType, int Bits = 4, bool = true, int ScanAlgorithm = BLOCK_SCAN_WARP_SCANS,
          int Banks = cudaSharedMemBankSizeFourByte, int Y = 1, int Z = 1, int = 0>
struct BlockRadixSort {
    template <class T> using Exchange = BlockExchange<T, X, Items, false, Y, Z>;
    __LANE_COLLECTIVE(BlockRadixSort, __lane_sort_layout<typename Exchange<Key>::Layout, typename Exchange<Value>::Layout,
                                                         __lane_digit_counters<X * Y * Z, Bits, ScanAlgorithm, Banks>>)
    template <class T> void permute(T (&values)[Items]) {
        __syncthreads();
        Exchange<T>(*(typename Exchange<T>::TempStorage *)layout).StripedToBlocked(values);
        for (int at = 0; at < Items; at++) values[at] = __lane_anything<T>();
    }
    void sort(Key (&keys)[Items]) {
        int rank = __lane_block_team<X, Y, Z>::rank();
#if __LANE_ROCM
        layout->keys.cells[rank] = keys[0];
#else
        for (int at = rank; at < sizeof(layout->counters.words) / sizeof(layout->counters.words[0]); at += X * Y * Z)
            layout->counters.words[at] = 0;
#endif
        permute(keys);
    }
#define __LANE_SORT(name) \
    void name(Key (&keys)[Items], int = 0, int = 0) { sort(keys); } \
    void name(Key (&keys)[Items], Value (&values)[Items], int = 0, int = 0) { \
        sort(keys); \
        if constexpr (!__is_same(Value, NullType)) permute(values); \
    }
    __LANE_SORT(Sort) __LANE_SORT(SortDescending) __LANE_SORT(SortBlockedToStriped) __LANE_SORT(SortDescendingBlockedToStriped)
};

// Each thread shows its first item to the thread before it, or its last to the one after.
template <class T, int Threads> struct __lane_edges { T firsts[Threads], lasts[Threads]; };
template <class Team, class T> T __lane_neighbour(T *cells, T shown, int by, T otherwise) {
    int rank = Team::rank();
    cells[rank] = shown;
    __syncthreads();
    if (rank + by >= 0 && rank + by < Team::size) otherwise = cells[rank + by];
    return otherwise;
}
// Calls `visit` with each item's number, the item, and its neighbour in the tile. The outermost item gets `edge`.
template <class Team, int N, class T, class Visit> void __lane_with_neighbours(T *cells, T (&values)[N], int by, T edge, Visit visit) {
    T other = __lane_neighbour<Team>(cells, values[by < 0 ? N - 1 : 0], by, edge);
    for (int step = 0; step < N; step++) {
        int at = by < 0 ? step : N - 1 - step;
        T own = values[at];
        visit(at, own, other, step == 0 && Team::rank() == (by < 0 ? 0 : Team::size - 1));
        other = own;
    }
}

template <class T, int X, int Y = 1, int Z = 1, int = 0> struct BlockAdjacentDifference {
    using Team = __lane_block_team<X, Y, Z>;
    __LANE_COLLECTIVE(BlockAdjacentDifference, __lane_edges<T, X * Y * Z>)
    template <int N, class U, class F> void differ(T (&values)[N], U (&results)[N], F subtract, int by, int count, bool has_edge, T edge) {
        U *into = results;
        __lane_with_neighbours<Team>(by < 0 ? layout->lasts : layout->firsts, values, by, edge, [=](int at, T own, T other, bool is_outermost) mutable {
            if ((is_outermost && !has_edge) || Team::rank() * N + at + (by > 0) >= count) into[at] = own;
            else into[at] = subtract(own, other);
        });
    }
#define __LANE_SUBTRACT(name, by) \
    template <int N, class U, class F> void name(T (&values)[N], U (&results)[N], F subtract) { \
        differ(values, results, subtract, by, INT_MAX, false, values[0]); \
    } \
    template <int N, class U, class F> void name(T (&values)[N], U (&results)[N], F subtract, T edge) { \
        differ(values, results, subtract, by, INT_MAX, true, edge); \
    } \
    template <int N, class U, class F> void name##PartialTile(T (&values)[N], U (&results)[N], F subtract, int count) { \
        differ(values, results, subtract, by, count, false, values[0]); \
    }
    __LANE_SUBTRACT(SubtractLeft, -1) __LANE_SUBTRACT(SubtractRight, 1)
    template <int N, class U, class F> void SubtractLeftPartialTile(T (&values)[N], U (&results)[N], F subtract, int count, T edge) {
        differ(values, results, subtract, -1, count, true, edge);
    }
};

template <class T, int X, int Y = 1, int Z = 1, int = 0> struct BlockDiscontinuity {
    using Team = __lane_block_team<X, Y, Z>;
    __LANE_COLLECTIVE(BlockDiscontinuity, __lane_edges<T, X * Y * Z>)
    template <int N, class U, class F> void flag(U (&flags)[N], T (&values)[N], F differs, int by, bool has_edge, T edge) {
        U *into = flags;
        __lane_with_neighbours<Team>(by < 0 ? layout->lasts : layout->firsts, values, by, edge, [=](int at, T own, T other, bool is_outermost) mutable {
            if (is_outermost && !has_edge) into[at] = 1;
            else into[at] = by < 0 ? differs(other, own) : differs(own, other);
        });
    }
#define __LANE_FLAG(name, by) \
    template <int N, class U, class F> void name(U (&flags)[N], T (&values)[N], F differs) { flag(flags, values, differs, by, false, values[0]); } \
    template <int N, class U, class F> void name(U (&flags)[N], T (&values)[N], F differs, T edge) { flag(flags, values, differs, by, true, edge); }
    __LANE_FLAG(FlagHeads, -1) __LANE_FLAG(FlagTails, 1)
};
}  // namespace cub
