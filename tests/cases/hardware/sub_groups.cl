// lanelint-file: --local-size 128 --num-groups 1
#define SWAP(distance) \
    local int tile[128]; \
    int i = get_local_id(0); \
    tile[i] = data[i]; \
    sub_group_barrier(CLK_LOCAL_MEM_FENCE); \
    data[i] = tile[i ^ distance];

kernel __attribute__((intel_reqd_sub_group_size(16))) void within_sixteen(global int *data) {
    SWAP(8)
}

kernel __attribute__((intel_reqd_sub_group_size(16))) void across_sixteen(global int *data) {
    SWAP(16)  // expect: barrier-scope
}

kernel __attribute__((qcom_reqd_sub_group_size("half"))) void within_a_half_wave(global int *data) {
    SWAP(32)
}

kernel __attribute__((qcom_reqd_sub_group_size("half"))) void across_half_waves(global int *data) {
    SWAP(64)  // expect: barrier-scope
}

kernel __attribute__((qcom_reqd_sub_group_size("full"))) void within_a_full_wave(global int *data) {
    SWAP(64)
}

// lanelint: --target gfx1030
kernel void narrow_by_default(global int *data) {
    SWAP(32)  // expect: barrier-scope
}

// lanelint: --target gfx1030 --wave-size 64
kernel void wide_on_request(global int *data) {
    SWAP(32)
}

// lanelint: --target rv710,gfx906
kernel void follows_the_target(global int *data) {
#ifdef __gfx906__
    SWAP(32)
#else
    SWAP(16)
#endif
}

// lanelint: --target gts-250
kernel void asks_for_the_extension(global int *data) {
#ifdef cl_khr_local_int32_base_atomics
    local int count;
    atomic_xchg(&count, 0);
#endif
}

kernel __attribute__((amdgpu_flat_work_group_size(1, 64))) void past_its_bound(global int *data) {  // expect: launch-size
    data[get_global_id(0)] = 0;
}
