// Nothing is declared. A tiny size, or a far-fetched offset, must not excuse these.
kernel void reverse_in_place(global float *a, int n) {
    int i = get_global_id(0);
    if (i < n) a[i] = a[n - 1 - i];  // expect: global-race
}

kernel void scan_step_in_place(global float *a, int n, int distance) {
    int i = get_global_id(0);
    if (i >= distance && i < n) a[i] += a[i - distance];  // expect: global-race
}

kernel void divide_by_pivot(global float *a, int n, int r) {
    int j = get_global_id(0);
    if (j < n) a[r * n + j] /= a[r * n + r];  // expect: global-race
}

kernel void tree_across_groups(global float *a, int n) {
    int i = get_global_id(0);
    for (int s = n / 2; s > 0; s /= 2) {
        if (i < s) a[i] += a[i + s];  // expect: global-race
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}

// Counting would be pointless if all labels differed.
kernel void count_labels(global const int *labels, global int *counts, int n) {
    int i = get_global_id(0);
    if (i < n) counts[labels[i]]++;  // expect: lost-update
}

// The race takes three trips to show.
kernel void double_buffer(global const float *in, global float *out, int tiles) {
    local float t[2][64];
    int lid = get_local_id(0);
    float sum = 0;
    t[0][lid] = in[lid];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < tiles; k++) {
        if (k + 1 < tiles) t[(k + 1) & 1][lid] = in[64 * (k + 1) + lid];  // expect: local-race
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += t[k & 1][63 - lid];  // expect: local-race
    }
    out[lid] = sum;
}

// Every trip overruns the array, however many there are.
// lanelint: --local-size 64
kernel void overrun_in_a_loop(global float *a, int n) {
    local float t[32];
    for (int k = 0; k < n; k++) t[get_local_id(0)] = a[k];  // expect: out-of-bounds
}

// These are right for any sensible caller.
kernel void scale_rows(global const int *starts, global float *values, int rows) {
    int r = get_global_id(0);
    if (r >= rows) return;
    float sum = 0;
    for (int j = starts[r]; j < starts[r + 1]; j++) sum += values[j];
    for (int j = starts[r]; j < starts[r + 1]; j++) values[j] /= sum;
}

// lanelint: --assume 'distinct(places)'
kernel void add_sparse(global const int *places, global const float *x, global float *y) {
    y[places[get_global_id(0)]] += x[get_global_id(0)];
}

// lanelint: --assume 'get_num_groups(0) == 8' --assume 'get_local_size(0) == 48'
kernel void assumed_launch(global float *a) {
    a[get_global_id(0) % 384] = get_group_id(0);
}
