kernel void leaves_on_nan(global const float *in, global float *out) {
    local float tile[128];
    float value = in[get_global_id(0)];
    if (isnan(value)) return;
    tile[get_local_id(0)] = value;
    barrier(CLK_LOCAL_MEM_FENCE);  // expect: divergent-barrier
    out[get_global_id(0)] = tile[127 - get_local_id(0)];
}

// The stride should be the height. The width bounds the remainder, so it cannot be a pitch for the quotient.
kernel void transpose_by_width(global const float *in, global float *out, int width, int height) {
    int i = get_global_id(0);
    if (i < width * height) out[i % width * width + i / width] = in[i];  // expect: global-race
}

// Some group passes the guard, whatever `count` is.
// lanelint: --local-size 64
kernel void overruns_in_every_group(global const char *in, global char *out, int count) {
    if (get_group_id(0) >= count) return;
    local char copy[64];
    for (int i = 0; i < 2; i++) copy[i * 64 + get_local_id(0)] = in[i];  // expect: out-of-bounds
    out[get_global_id(0)] = copy[get_local_id(0)];
}
