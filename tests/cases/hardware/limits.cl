// lanelint: --global-size 1000 --local-size 64
__kernel void indivisible(__global float *data) {  // expect: launch-size
    data[get_global_id(0)] = 0.0f;
}

// lanelint: --local-size 128 --num-groups 1
__kernel __attribute__((reqd_work_group_size(64, 1, 1))) void other_size(__global float *data) {  // expect: launch-size
    data[get_global_id(0)] = 0.0f;
}

// lanelint: --local-size 256 --num-groups 1 --target gfx906
__kernel void large_tile(__global float *data) {  // expect: resource-limit
    __local float t[256][96];  // expect: resource-limit
    t[get_local_id(0)][0] = data[get_local_id(0)];
    data[get_local_id(0)] = t[get_local_id(0)][0] + 1.0f;
}

// lanelint: --local-size 64 --num-groups 1 --target sm_11
__kernel void local_atomic_on_gts250(__global uint *out) {
    __local uint count;
    if (get_local_id(0) == 0) count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&count);  // expect: unsupported-atomic
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_local_id(0)] = count;
}

// lanelint: --local-size 64 --num-groups 1 --target cypress
__kernel void local_atomic_on_hd5870(__global uint *out) {
    __local uint count;
    if (get_local_id(0) == 0) count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&count);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_local_id(0)] = count;
}

// One wavefront in lockstep still loses updates: every lane reads before any lane writes.
// lanelint: --local-size 64 --num-groups 1 --target rv770
__kernel void increment_in_one_wave(__global uint *out) {
    volatile __local uint count;
    if (get_local_id(0) == 0) count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    count += 1;  // expect: lost-update
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_local_id(0)] = count;
}

// A counter for each lane is safe while the group is one wavefront, as 64 is on RV770.
// lanelint: --local-size 64 --num-groups 1 --target rv770
__kernel void counter_per_lane(__global uint *out) {
    volatile __local uint count[64];
    uint lid = get_local_id(0);
    count[lid] = 0;
    for (uint turn = 0; turn < 4; turn++) count[(lid + 16 * turn) % 64] += 1;
    out[lid] = count[lid];
}

// On RV710 the same group is four wavefronts.
// lanelint: --local-size 64 --num-groups 1 --target rv710
__kernel void counter_per_lane_narrow(__global uint *out) {
    volatile __local uint count[64];
    uint lid = get_local_id(0);
    count[lid] = 0;  // expect: local-race
    for (uint turn = 0; turn < 4; turn++) count[(lid + 16 * turn) % 64] += 1;  // expect: local-race,lost-update
    out[lid] = count[lid];  // expect: local-race
}
