// Each work-item writes up to four columns. The rows overlap only if `blocks` is more than `width` needs.
kernel void by_fours(global float *out, int items, int blocks, int width) {  // expect: tested
    int id = get_global_id(0);
    if (id >= items) return;
    int row = id / blocks, column = id % blocks * 4, left = width - column;
    global float *to = out + row * width + column;
    to[0] = id;
    if (left > 1) to[1] = id;
    if (left > 2) to[2] = id;
    if (left > 3) to[3] = id;
}

// The guard on the last column is one short, so a row of three more spills into the next.
// lanelint: --arg blocks=4 --arg width=15
kernel void by_fours_spilling(global float *out, int items, int blocks, int width) {
    int id = get_global_id(0);
    if (id >= items) return;
    int row = id / blocks, column = id % blocks * 4, left = width - column;
    global float *to = out + row * width + column;
    to[0] = id;  // expect: global-race
    if (left > 1) to[1] = id;
    if (left > 2) to[2] = id;
    if (left > 2) to[3] = id;
}

// Only `width` bounds the column, so no other size can be blamed.
kernel void one_too_far(global float *out, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x <= width && y < height) out[y * width + x] = x;  // expect: global-race
}
