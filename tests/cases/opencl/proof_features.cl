// One correct kernel for each thing that a proof must follow. `assumes:` lists what its proof rests on.

// oracle: --local-size 64 --num-groups 2 --arg n=300
// assumes: the local size is 256
// assumes: the launch has size 1 in dimensions 1 and 2
// assumes: indices and counters do not overflow
kernel void grid_stride(global float *data, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) data[i] *= 2.0f;
}

// lanelint: --local-size 64
// oracle: --num-groups 1 --arg n=3
// assumes: there is one group
// assumes: indices and counters do not overflow
kernel void several_counters(global int *data, int n) {
    global int *row = data;
    for (int i = 0, column = get_local_id(0); i < n; i++, column += 32, row += 32) row[column] += i;
}

// lanelint: --local-size 64
// oracle: --num-groups 2 --arg steps=3
// assumes: the launch has size 1 in dimensions 1 and 2
// assumes: indices and counters do not overflow
kernel void swapped_buffers(global int *data, int steps) {
    local int even[64], odd[64];
    local int *from = even, *to = odd;
    int lid = get_local_id(0);
    from[lid] = data[get_global_id(0)];
    for (int step = 0; step < steps; step++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        to[lid] = from[(lid + 1) % 64] + from[lid];
        local int *kept = from;
        from = to;
        to = kept;
    }
    data[get_global_id(0)] = from[lid];
}

// oracle: --local-size 8,8 --num-groups 2,2 --arg w=15 --arg h=15 --arg pitch=16
// assumes: the launch has size 1 in dimension 2
// assumes: pitch >= w
// assumes: indices and counters do not overflow
kernel void pitched(global int *image, int w, int h, int pitch) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < w && y < h) image[y * pitch + x] += 1;
}

// lanelint: --local-size 64
// oracle: --num-groups 2
// assumes: the launch has size 1 in dimensions 1 and 2
kernel void butterfly(global int *data) {
    local int t[128];
    uint lid = get_local_id(0);
    t[lid] = t[lid | 64] = data[get_global_id(0)];
    for (uint span = 1; span <= 64; span <<= 1) {
        uint low = (lid & ~(span - 1)) << 1 | (lid & (span - 1)), high = low ^ span;
        barrier(CLK_LOCAL_MEM_FENCE);
        int a = t[low], b = t[high];
        t[low] = a + b;
        t[high] = a - b;
    }
    data[get_global_id(0)] = t[lid];
}

int from_neighbour(local int *t, int value) {
    t[get_local_id(0)] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = t[63 - get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

// lanelint: --local-size 64
// oracle: --num-groups 2
// assumes: the launch has size 1 in dimensions 1 and 2
kernel void barriers_in_a_helper(global int *data) {
    local int t[64];
    data[get_global_id(0)] = from_neighbour(t, 1 + from_neighbour(t, data[get_global_id(0)]));
}

// lanelint: --local-size 64
// oracle: --num-groups 2 --arg mirror=1
// assumes: the launch has size 1 in dimensions 1 and 2
kernel void uniform_condition(global int *data, int mirror) {
    local int t[64];
    int lid = get_local_id(0), at = lid;
    t[lid] = data[get_global_id(0)];
    if (mirror && get_global_id(0) - lid > 0) {
        barrier(CLK_LOCAL_MEM_FENCE);
        at = 63 - lid;
    }
    data[get_global_id(0)] = t[at];
}

// oracle: --local-size 64 --num-groups 2 --arg mark=5
// assumes: the launch has size 1 in dimensions 1 and 2
// assumes: pointer arguments do not overlap
// assumes: indices and counters do not overflow
kernel void same_value(global const int *in, global int *flag, int mark) {
    if (in[get_global_id(0)] & 1) *flag = mark + 1;
}

// lanelint: --local-size 64
// oracle: --num-groups 2
// assumes: the launch has size 1 in dimensions 1 and 2
// assumes: indices and counters do not overflow
kernel void tickets(global int *data) {
    local int kept[64];
    local uint count;
    int lid = get_local_id(0), value = data[get_global_id(0)];
    if (lid == 0) count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (value & 1) kept[atomic_inc(&count)] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lid < count) data[get_global_id(0)] = kept[lid];
}

// oracle: --local-size 64 --num-groups 2
// assumes: the local size is 256
// assumes: the launch has size 1 in dimensions 1 and 2
// assumes: `part` holds at least 1024 bytes
kernel void halving(global int *data, local int *part) {
    uint lid = get_local_id(0);
    part[lid] = data[get_global_id(0)];
    for (uint s = get_local_size(0) / 2; s > 0; s /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < s) part[lid] += part[lid + s];
    }
    if (lid == 0) data[get_global_id(0)] = part[0];
}
