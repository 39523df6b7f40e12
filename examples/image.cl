// Both are correct, given sensible arguments. The proofs say which.
#define TILE 16

kernel void invert(global uchar *image, int w, int h, int pitch) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < w && y < h) image[y * pitch + x] = 255 - image[y * pitch + x];
}

kernel void transpose(global const float *in, global float *out, int width, int height) {
    local float tile[TILE][TILE + 1];
    int x = get_local_id(0), y = get_local_id(1);
    int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    tile[y][x] = in[(top + y) * width + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(left + y) * height + top + x] = tile[x][y];
}
