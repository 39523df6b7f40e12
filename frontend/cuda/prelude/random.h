// Drawing a number updates the generator's state, so threads that share one race.
template <int> struct __lane_generator { unsigned position; };
typedef __lane_generator<0> curandState, curandState_t, curandStateXORWOW, curandStateXORWOW_t, hiprandState;
typedef __lane_generator<1> curandStatePhilox4_32_10, curandStatePhilox4_32_10_t;
typedef __lane_generator<2> curandStateMRG32k3a, curandStateMRG32k3a_t;
typedef __lane_generator<3> curandStateSobol32, curandStateSobol32_t, curandStateSobol64, curandStateSobol64_t;
template <int K> void curand_init(size_t seed, size_t sequence, size_t offset, __lane_generator<K> *state) {
    state->position = seed + sequence * 0x9e3779b1u + offset;
}
template <class T> void curand_init(T *directions, size_t offset, __lane_generator<3> *state) { state->position = *directions + offset; }
template <int K> unsigned curand(__lane_generator<K> *state) { return __lane_random<unsigned>(state->position++); }
template <int K> float curand_uniform(__lane_generator<K> *state) { return (curand(state) / 256 + 1) / 16777216.0f; }
template <int K> float curand_normal(__lane_generator<K> *state) { return __lane_random<float>(state->position++); }
template <int K> double curand_uniform_double(__lane_generator<K> *state) { return curand_uniform(state); }
template <int K> double curand_normal_double(__lane_generator<K> *state) { return curand_normal(state); }
template <int K> uint4 curand4(__lane_generator<K> *state) { return {curand(state), curand(state), curand(state), curand(state)}; }
template <int K> float2 curand_normal2(__lane_generator<K> *state) { return {curand_normal(state), curand_normal(state)}; }
template <int K> float4 curand_uniform4(__lane_generator<K> *state) {
    return {curand_uniform(state), curand_uniform(state), curand_uniform(state), curand_uniform(state)};
}
template <int K> float4 curand_normal4(__lane_generator<K> *state) {
    return {curand_normal(state), curand_normal(state), curand_normal(state), curand_normal(state)};
}
template <int K> double2 curand_normal2_double(__lane_generator<K> *state) { return {curand_normal(state), curand_normal(state)}; }
template <int K> double2 curand_uniform2_double(__lane_generator<K> *state) { return {curand_uniform(state), curand_uniform(state)}; }
template <int K> float curand_log_normal(__lane_generator<K> *state, float mean, float spread) { return expf(mean + spread * curand_normal(state)); }
template <int K> double curand_log_normal_double(__lane_generator<K> *state, double mean, double spread) {
    return exp(mean + spread * curand_normal(state));
}
template <int K> unsigned curand_poisson(__lane_generator<K> *state, double) { return curand(state); }
