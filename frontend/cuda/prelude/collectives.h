// CUB's collectives, by their contract: they synchronise, and their storage needs a barrier before it is used again.
namespace cub {
struct Sum { template <class T> T operator()(T a, T b) const { return a + b; } };
struct Max { template <class T> T operator()(T a, T b) const { return a < b ? b : a; } };
struct Min { template <class T> T operator()(T a, T b) const { return b < a ? b : a; } };
enum BlockReduceAlgorithm { BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY, BLOCK_REDUCE_RAKING, BLOCK_REDUCE_WARP_REDUCTIONS };
enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };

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

template <class T, int X, int = 0, int Y = 1, int Z = 1> struct BlockReduce {
    using Exchange = __lane_board<T, X * Y * Z>;
    using TempStorage = typename Exchange::TempStorage;
    Exchange exchange;
    __device__ BlockReduce() {}
    BlockReduce(TempStorage &storage) : exchange(storage) {}
    // Only the first thread gets the result.
    template <class F> T Reduce(T value, F combine, int count = X * Y * Z) {
        exchange.publish(value);
        if (__lane_rank() == 0) value = exchange.fold(min(count, int(__lane_threads())), combine);
        return value;
    }
    T Sum(T value, int count = X * Y * Z) { return Reduce(value, cub::Sum(), count); }
};

template <class T, int X, int = 0, int Y = 1, int Z = 1> struct BlockScan {
    using Exchange = __lane_board<T, X * Y * Z>;
    using TempStorage = typename Exchange::TempStorage;
    Exchange exchange;
    __device__ BlockScan() {}
    BlockScan(TempStorage &storage) : exchange(storage) {}
    template <class F> void InclusiveScan(T value, T &result, F combine) {
        exchange.publish(value);
        result = exchange.fold(__lane_rank() + 1, combine);
    }
    template <class F> void ExclusiveScan(T value, T &result, T first, F combine) {
        exchange.publish(value);
        result = __lane_rank() ? combine(first, exchange.fold(__lane_rank(), combine)) : first;
    }
    void InclusiveSum(T value, T &result) { InclusiveScan(value, result, Sum()); }
    void ExclusiveSum(T value, T &result) { ExclusiveScan(value, result, T(), Sum()); }
    void InclusiveSum(T value, T &result, T &total) { InclusiveSum(value, result), total = exchange.fold(X * Y * Z, Sum()); }
    void ExclusiveSum(T value, T &result, T &total) { ExclusiveSum(value, result), total = exchange.fold(X * Y * Z, Sum()); }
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
};
}  // namespace cub
namespace hipcub = cub;
