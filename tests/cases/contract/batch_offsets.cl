// A list places each batch, and a pitch its rows.
kernel void batches(global float *out, global const int *starts, int pitch, int width, int height) {  // expect: tested
    int start = starts[get_group_id(2)];
    for (int row = get_global_id(1) * 24; row < get_global_id(1) * 24 + 24; row++)
        for (int x = get_global_id(0); x < width; x += get_global_size(0))
            if (row < height) out[row * pitch + x + start] = row + x;
}
