// Cached loads, the clock and the heap, by what they read and write.
#define __LANE_LOAD(name) template <class T> T name(const T *at) { return *at; }
#define __LANE_STORE(name) template <class T> void name(T *at, std::type_identity_t<T> value) { *at = value; }
__LANE_LOAD(__ldg) __LANE_LOAD(__ldca) __LANE_LOAD(__ldcg) __LANE_LOAD(__ldcs) __LANE_LOAD(__ldlu) __LANE_LOAD(__ldcv)
__LANE_STORE(__stcg) __LANE_STORE(__stcs) __LANE_STORE(__stwb) __LANE_STORE(__stwt)

// These give a value that may be anything, and is the same for the same key.
template <class T> T __lane_texels(unsigned key);
template <class T> T __lane_random(unsigned key);
template <class... T> unsigned __lane_key(T... parts) {
    unsigned key = 0;
    ((key = key * 0x01000193u + __lane_bits<unsigned>(float(parts)) / 16), ...);
    return key;
}
__LANE_OWN long clock() { return __lane_anything<long>(); }
__LANE_OWN long long clock64() { return clock(); }

// Each allocation is a fresh part of one heap.
extern __device__ long __lane_heap[];
__device__ unsigned long __lane_heap_used = 0;
__LANE_OWN void *malloc(size_t size) { return __lane_heap + 2 * atomicAdd(&__lane_heap_used, (size + 15) / 16); }
__LANE_OWN void free(void *) {}
