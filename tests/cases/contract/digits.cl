// An index that is split by `/` and `%`, and put together in another order.
kernel void transpose(global const float *in, global float *out, int w, int h) {  // expect: proved
    int i = get_global_id(0);
    if (i < w * h) out[i % w * h + i / w] = in[i];
}

kernel void channels_last(global const float *in, global float *out, int n, int C, int H, int W) {  // expect: proved
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
        int w = i % W, h = i / W % H, c = i / W / H % C, b = i / W / H / C;
        out[((b * H + h) * W + w) * C + c] = in[i];
    }
}

kernel void one_stride_for_two(global const float *in, global float *out, int a, int b, int c) {
    int i = get_global_id(0);
    if (i >= a * b * c) return;
    int z = i % c, y = i / c % b, x = i / c / b;
    out[y * c + x * c + z] = in[i];  // expect: global-race
}

// The pointer has moved by the count of the inner loop whenever the outer one goes round.
kernel void columns(global const float *in, global float *out, int n, int cells, int kh, int kw) {  // expect: proved
    int i = get_global_id(0);
    if (i >= n) return;
    global float *to = out + i / cells * kh * kw * cells + i % cells;
    for (int y = 0; y < kh; y++)
        for (int x = 0; x < kw; x++, to += cells) *to = in[i];
}

kernel void columns_one_too_many(global const float *in, global float *out, int n, int cells, int kh, int kw) {
    int i = get_global_id(0);
    if (i >= n) return;
    global float *to = out + i / cells * kh * kw * cells + i % cells;
    for (int y = 0; y < kh; y++)
        for (int x = 0; x <= kw; x++, to += cells) *to = in[i];  // expect: global-race
}
