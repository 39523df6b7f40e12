// CUB's collectives, by their contract: they synchronise, and their storage needs a barrier before it is used again.
namespace cub {
struct Sum { template <class T> T operator()(T a, T b) const { return a + b; } };
struct Max { template <class T> T operator()(T a, T b) const { return a < b ? b : a; } };
struct Min { template <class T> T operator()(T a, T b) const { return b < a ? b : a; } };
enum BlockReduceAlgorithm { BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY, BLOCK_REDUCE_RAKING, BLOCK_REDUCE_WARP_REDUCTIONS };
struct ArgMax { template <class T> T operator()(T a, T b) const { return b.value > a.value || (b.value == a.value && b.key < a.key) ? b : a; } };
struct ArgMin { template <class T> T operator()(T a, T b) const { return b.value < a.value || (b.value == a.value && b.key < a.key) ? b : a; } };
template <class K, class V> struct KeyValuePair { K key; V value; };
struct NullType {};
#define __LANE_TRANSFERS(NAME) \
    BLOCK_##NAME##_DIRECT, BLOCK_##NAME##_STRIPED, BLOCK_##NAME##_VECTORIZE, BLOCK_##NAME##_TRANSPOSE, \
    BLOCK_##NAME##_WARP_TRANSPOSE, BLOCK_##NAME##_WARP_TRANSPOSE_TIMESLICED
enum BlockLoadAlgorithm { __LANE_TRANSFERS(LOAD) };
enum BlockStoreAlgorithm { __LANE_TRANSFERS(STORE) };
enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };

template <class T, class F, int N> T __lane_total(T (&values)[N], F combine) {
    T total = values[0];
    for (int at = 1; at < N; at++) total = combine(total, values[at]);
    return total;
}

template <class T, int Threads> struct __lane_board {
    struct TempStorage { T values[Threads]; };
    TempStorage *storage;
    __lane_board(TempStorage &given) : storage(&given) {}
    __device__ __lane_board() {
        __shared__ TempStorage own;
        storage = &own;
    }
    void publish(T value) {
        storage->values[__lane_rank()] = value;
        __syncthreads();
    }
    template <class F> T fold(int count, F combine) {
        T total = storage->values[0];
        for (int at = 1; at < count; at++) total = combine(total, storage->values[at]);
        return total;
    }
};

#define __LANE_COLLECTIVE(Name, T, Threads) \
    using Exchange = __lane_board<T, Threads>; \
    using TempStorage = typename Exchange::TempStorage; \
    Exchange exchange; \
    __device__ Name() {} \
    Name(TempStorage &storage) : exchange(storage) {}

template <class T, int X, int = 0, int Y = 1, int Z = 1> struct BlockReduce {
    __LANE_COLLECTIVE(BlockReduce, T, X * Y * Z)
    // Only the first thread gets the result.
    template <class F> T Reduce(T value, F combine, int count = X * Y * Z) {
        exchange.publish(value);
        if (__lane_rank() == 0) value = exchange.fold(min(count, int(__lane_threads())), combine);
        return value;
    }
    template <int N, class F> T Reduce(T (&values)[N], F combine) { return Reduce(__lane_total(values, combine), combine); }
    T Sum(T value, int count = X * Y * Z) { return Reduce(value, cub::Sum(), count); }
    template <int N> T Sum(T (&values)[N]) { return Reduce(values, cub::Sum()); }
};

template <class T, int X, int = 0, int Y = 1, int Z = 1> struct BlockScan {
    __LANE_COLLECTIVE(BlockScan, T, X * Y * Z)
    // Gives the total. With `has_first`, the scan starts from `first`.
    template <int N, class F> T scan(T *values, T *results, F combine, bool is_inclusive, bool has_first, T first) {
        exchange.publish(__lane_total(*(T(*)[N])values, combine));
        T before = first, total = exchange.storage->values[0];
        for (unsigned rank = 1; rank < min(X * Y * Z, __lane_threads()); rank++) {
            T prefix = has_first ? combine(first, total) : total;
            before = rank == __lane_rank() ? prefix : before;
            total = combine(total, exchange.storage->values[rank]);
        }
        for (int at = 0; at < N; at++) {
            T next = at || has_first || __lane_rank() ? combine(before, values[at]) : values[at];
            results[at] = is_inclusive ? next : before;
            before = next;
        }
        return total;
    }
#define __LANE_SCANS(N, Values, in, out, ...) \
    template <__VA_ARGS__ class F> void InclusiveScan(Values, F combine) { scan<N>(in, out, combine, true, false, T()); } \
    template <__VA_ARGS__ class F> void InclusiveScan(Values, F combine, T &total) { total = scan<N>(in, out, combine, true, false, T()); } \
    template <__VA_ARGS__ class F> void ExclusiveScan(Values, T first, F combine) { scan<N>(in, out, combine, false, true, first); } \
    template <__VA_ARGS__ class F> void ExclusiveScan(Values, T first, F combine, T &total) { total = scan<N>(in, out, combine, false, true, first); } \
    template <__VA_ARGS__ class = void> void InclusiveSum(Values) { InclusiveScan(values, results, Sum()); } \
    template <__VA_ARGS__ class = void> void InclusiveSum(Values, T &total) { InclusiveScan(values, results, Sum(), total); } \
    template <__VA_ARGS__ class = void> void ExclusiveSum(Values) { ExclusiveScan(values, results, T(), Sum()); } \
    template <__VA_ARGS__ class = void> void ExclusiveSum(Values, T &total) { ExclusiveScan(values, results, T(), Sum(), total); }
#define __LANE_ONE T values, T &results
#define __LANE_MANY T (&values)[N], T (&results)[N]
    __LANE_SCANS(1, __LANE_ONE, &values, &results)
    __LANE_SCANS(N, __LANE_MANY, values, results, int N, )
};

// A transposing load or store passes through the storage. The other kinds leave it alone.
template <int Threads, int Items, int Algorithm> struct __lane_transfer {
    __LANE_COLLECTIVE(__lane_transfer, char, Threads)
    static int place(int item) { return Algorithm == BLOCK_LOAD_STRIPED ? item * Threads + __lane_rank() : __lane_rank() * Items + item; }
    void transpose() {
        if constexpr (Algorithm == BLOCK_LOAD_TRANSPOSE) {
            exchange.publish(0);
            char unused = exchange.storage->values[Threads - 1 - __lane_rank()];
        } else if constexpr (Algorithm > BLOCK_LOAD_TRANSPOSE) {
            exchange.storage->values[__lane_rank()] = 0;
            __syncwarp();
            char unused = exchange.storage->values[min(__lane_rank() ^ 1, Threads - 1u)];
        }
    }
};
template <class T, int X, int Items, int Algorithm = 0, int Y = 1, int Z = 1> struct BlockLoad {
    using Transfer = __lane_transfer<X * Y * Z, Items, Algorithm>;
    using TempStorage = typename Transfer::TempStorage;
    Transfer transfer;
    __device__ BlockLoad() {}
    BlockLoad(TempStorage &storage) : transfer(storage) {}
    template <class From> void Load(From from, T (&values)[Items], int count = X * Y * Z * Items) {
        for (int at = 0; at < Items; at++)
            if (transfer.place(at) < count) values[at] = from[transfer.place(at)];
        transfer.transpose();
    }
    template <class From, class U> void Load(From from, T (&values)[Items], int count, U filler) {
        for (int at = 0; at < Items; at++) values[at] = filler;
        Load(from, values, count);
    }
};
template <class T, int X, int Items, int Algorithm = 0, int Y = 1, int Z = 1> struct BlockStore {
    using Transfer = __lane_transfer<X * Y * Z, Items, Algorithm>;
    using TempStorage = typename Transfer::TempStorage;
    Transfer transfer;
    __device__ BlockStore() {}
    BlockStore(TempStorage &storage) : transfer(storage) {}
    template <class To> void Store(To to, T (&values)[Items], int count = X * Y * Z * Items) {
        transfer.transpose();
        for (int at = 0; at < Items; at++)
            if (transfer.place(at) < count) to[transfer.place(at)] = values[at];
    }
};

// These exchange values between all threads. The results are left unknown.
template <int Threads> struct __lane_mixer {
    __LANE_COLLECTIVE(__lane_mixer, char, Threads)
    template <class T, int N> void mix(T (&values)[N]) {
        exchange.publish(0);
        char unused = exchange.storage->values[Threads - 1 - __lane_rank()];
        for (int at = 0; at < N; at++) values[at] = __lane_anything<T>();
    }
};
#define __LANE_MIXER(Name, Threads) \
    using TempStorage = typename __lane_mixer<Threads>::TempStorage; \
    __lane_mixer<Threads> mixer; \
    __device__ Name() {} \
    Name(TempStorage &storage) : mixer(storage) {}
template <class Key, int X, int Items, class Value = NullType, int...> struct BlockRadixSort {
    __LANE_MIXER(BlockRadixSort, X)
#define __LANE_SORT(name) \
    void name(Key (&keys)[Items], int = 0, int = 0) { mixer.mix(keys); } \
    void name(Key (&keys)[Items], Value (&values)[Items], int = 0, int = 0) { \
        mixer.mix(keys); \
        for (int at = 0; at < Items; at++) values[at] = __lane_anything<Value>(); \
    }
    __LANE_SORT(Sort) __LANE_SORT(SortDescending) __LANE_SORT(SortBlockedToStriped) __LANE_SORT(SortDescendingBlockedToStriped)
};
template <class T, int X, int Items, bool = false, int Y = 1, int Z = 1> struct BlockExchange {
    __LANE_MIXER(BlockExchange, X * Y * Z)
#define __LANE_EXCHANGE(name) \
    void name(T (&values)[Items]) { mixer.mix(values); } \
    template <class U> void name(T (&)[Items], U (&results)[Items]) { mixer.mix(results); }
    __LANE_EXCHANGE(StripedToBlocked) __LANE_EXCHANGE(BlockedToStriped)
};
template <class T, int X, int Y = 1, int Z = 1> struct BlockAdjacentDifference {
    __LANE_MIXER(BlockAdjacentDifference, X * Y * Z)
    template <int N, class U, class... Rest> void SubtractLeft(T (&)[N], U (&results)[N], Rest...) { mixer.mix(results); }
    template <int N, class U, class... Rest> void SubtractRight(T (&)[N], U (&results)[N], Rest...) { mixer.mix(results); }
};

template <class T, int Size = 32> struct WarpReduce {
    struct TempStorage { char unused; };
    WarpReduce(TempStorage &) {}
    template <class F> T Reduce(T value, F combine) {
        return cooperative_groups::reduce(cooperative_groups::thread_block_tile<Size>(), value, combine);
    }
    T Sum(T value) { return Reduce(value, cub::Sum()); }
};

template <class T, int Size = 32> struct WarpScan {
    struct TempStorage { char unused; };
    using Tile = cooperative_groups::thread_block_tile<Size>;
    WarpScan(TempStorage &) {}
    template <class F> void InclusiveScan(T value, T &result, F combine) { result = inclusive_scan(Tile(), value, combine); }
    void InclusiveSum(T value, T &result) { result = inclusive_scan(Tile(), value); }
    void ExclusiveSum(T value, T &result) { result = exclusive_scan(Tile(), value); }
    void InclusiveSum(T value, T &result, T &total) { InclusiveSum(value, result); total = Broadcast(result, Size - 1); }
    void ExclusiveSum(T value, T &result, T &total) { ExclusiveSum(value, result); total = Broadcast(result + value, Size - 1); }
    T Broadcast(T value, unsigned lane) { return Tile().shfl(value, lane); }
};
}  // namespace cub
namespace hipcub = cub;
