// The last steps of a reduction, left to one 64-wide wavefront with no barrier.
inline void tail(volatile __local float *p, uint lid) {
    for (uint s = 64; s > 0; s >>= 1)
        if (lid < s) p[lid] += p[lid + s];  // expect(tail_wave32): local-race
}

// lanelint: --local-size 128 --num-groups 1 --target gfx906
__kernel void tail_wave64(__global const float *in, __global float *out) {
    __local float part[128];
    uint lid = get_local_id(0);
    part[lid] = in[lid];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lid < 64) tail(part, lid);
    if (lid == 0) out[0] = part[0];
}

// lanelint: --local-size 128 --num-groups 1 --target rv730
__kernel void tail_wave32(__global const float *in, __global float *out) {
    __local float part[128];
    uint lid = get_local_id(0);
    part[lid] = in[lid];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lid < 64) tail(part, lid);
    if (lid == 0) out[0] = part[0];
}
