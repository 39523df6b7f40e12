// What a missing library costs, and what it does not.
// lanelint: --local-size 128
#include <vendor/all.h>
using namespace vendor;

#define TILE __shared__ float tile[128]; const int t = threadIdx.x;
#define FIRST(t) if (t == 0)
typedef vendor::vec<3, float> vec3;
struct Settings { vendor::Handle handle; int n; float *out; };

__device__ float doubled(float x) { return vendor::curve(x) * 2; }
template <class T> __device__ T gathered(T x) { vendor::Sum<T> sum; sum.add(x); return sum.get(); }
template <class T> __device__ void broken_for_numbers(T x) { __syncthreads(); x.missing(); }

__global__ void in_a_helper(const float *in, float *out) {
    TILE
    tile[t] = doubled(in[t]);
    out[t] = tile[127 - t];  // expect: race
}

template <class T, int N> __global__ void in_a_template(const T *in, T *out) {
    __shared__ T tile[N];
    int t = threadIdx.x;
    T v = gathered(in[t]);
    vendor::Fragment<T, N> part;
    if (part.is_valid && vendor::kLimit < 3) v += part[2];
    tile[t] = v;
    out[t] = tile[N - 1 - t];  // expect: race
}
void launch(float *a, float *b) { in_a_template<float, 128><<<1, 128>>>(a, b); }

__global__ void in_the_signature(Settings settings, vendor::View<float> view, const vec3 *points) {
    __shared__ vec3 staged[128];
    int t = threadIdx.x;
    staged[t] = points[t];
    vec3 other = staged[127 - t];  // expect: race
    settings.out[t] = other.x + view(t);
}

__global__ void as_an_operand(float *out) {
    TILE
    tile[t] = t;
    out[t] = vendor::gain(t) * tile[127 - t];  // expect: race
}

__global__ void across_a_wrong_type(float *out, float3 *points) {
    TILE
    tile[t] = t;
    float w = points[t].missing;
    points[t] = w;
    out[t] = tile[127 - t] * w;  // expect: race
}

__global__ void between_two_calls(float *out) {
    TILE
    vendor::prepare();
    tile[t] = t;
    out[t] = tile[127 - t];  // expect: race
    vendor::finish();
}

__global__ void one_race_of_two(float *out) {
    TILE
    tile[t] = t;
    asm volatile("clusterlaunchcontrol.try_cancel.async.b128 [%0], [%0];" ::"r"(t));
    out[t] = tile[127 - t];
    __syncthreads();
    tile[t] = 2;
    out[t] += tile[127 - t];  // expect: race
}

__global__ void a_divergent_barrier(float *out) {
    out[threadIdx.x] = vendor::curve(1.0f);
    if (threadIdx.x < 64) __syncthreads();  // expect: divergent-barrier
}

__global__ void may_synchronise(float *out) {  // expect: tested
    TILE
    tile[t] = t;
    float total = vendor::block_sum(1.0f);
    out[t] = tile[127 - t] / total;
}

__global__ void may_synchronise_each_trip(float *out) {  // expect: tested
    TILE
    for (int trip = 0; trip < 4; trip++) {
        tile[t] = trip;
        __syncthreads();
        out[t] += tile[127 - t];
        vendor::finish();
    }
}

__global__ void lost_its_barrier(float *out) {  // expect: tested
    TILE
    tile[t] = t;
    broken_for_numbers(1.0f);
    out[t] = tile[127 - t];
}

__global__ void gives_an_index(float *out) {  // expect: tested
    TILE
    int slot = 0;
    vendor::claim(slot);
    tile[slot] = t;
    out[vendor::lane()] = t;
}

__global__ void moves_a_pointer(float *out) {  // expect: tested
    vendor::advance(out);
    *out = threadIdx.x;
}

__global__ void picks_a_leader(float *out) {  // expect: tested
    TILE
    if (vendor::elect()) tile[0] = t;
    __syncthreads();
    out[t] = tile[0];
}

__global__ void may_store_one_value(float *out) {  // expect: tested
    out[0] = vendor::curve(1.0f);
    out[1 + threadIdx.x] = 0;
}

__global__ void guards_a_barrier(float *out) {  // expect: tested
    TILE
    tile[t] = t;
    if (vendor::kIsShared) __syncthreads();
    out[t] = tile[127 - t];
}

__global__ void waits_in_the_other_arm(float *out) {  // expect: tested
    if (threadIdx.x < 64) __syncthreads();
    else vendor::finish();
}

__global__ void fills_an_array(float *out) {  // expect: tested
    __shared__ int places[128];
    vendor::iota(places);
    __syncthreads();
    out[places[threadIdx.x]] = threadIdx.x;
}

__global__ void takes_a_lock(float *out, int *mutex) {  // expect: tested
    vendor::lock_guard held(mutex);
    out[0] += threadIdx.x;
}

__global__ void governs_a_block(float *out) {  // expect: tested
    TILE
    VENDOR_ONCE(t, vendor::kFirst) { tile[0] = t; }
    FIRST(t) tile[1] = vendor::curve(1.0f);
    __syncthreads();
    out[t] = tile[0];
}

__global__ void has_an_unknown_size(vec3 *points) {  // expect: tested
    float *parts = (float *)&points[threadIdx.x];
    for (int at = 0; at < 3; at++) parts[at] = threadIdx.x;
}

__global__ void asserts_on_an_unknown(float *out) {  // expect: tested
    int count = vendor::count();
    assert(count > 5);
    out[threadIdx.x] = count;
}

__global__ void uses_none_of_it(float *out) { out[threadIdx.x] = 1; }
