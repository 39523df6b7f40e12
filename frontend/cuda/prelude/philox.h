// The seed and offset that PyTorch hands to a kernel which draws random numbers.
namespace at {
struct PhiloxCudaState { uint64_t __lane_seed, __lane_offset; };
namespace cuda::philox {
inline __lane_tuples::tuple<uint64_t, uint64_t> unpack(PhiloxCudaState state) {
    return ::std::make_tuple(state.__lane_seed, state.__lane_offset);
}
}
}  // namespace at
