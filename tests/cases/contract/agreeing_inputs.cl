// Inputs that must agree with each other in ways that only their caller knows.
kernel void cells(global float *image, global const int *starts, global const int *rows, global const int *columns) {
    local float kept[4096];  // expect: tested
    int cell = get_group_id(0), size = rows[cell] * columns[cell];
    for (int i = get_local_id(0); i < size; i += get_local_size(0)) kept[i] = image[starts[cell] + i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_local_id(0); i < size; i += get_local_size(0)) image[starts[cell] + i] = 2 * kept[i];
}
kernel void cells_in_pairs(global float *image, global const int *starts, global const int *sizes) {
    int cell = get_group_id(0);
    for (int i = get_local_id(0); i < sizes[cell]; i += get_local_size(0))
        image[starts[cell / 2] + i] = cell;  // expect: race
}
kernel void windows(global float *x, uint window, uint mask) {
    local float sums[256];  // expect: tested
    uint l = get_local_id(0);
    sums[l] = x[get_global_id(0)];
    for (uint offset = window >> 1; offset > 0; offset >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if ((l & mask) < offset) sums[l] += sums[l + offset];
    }
    x[get_global_id(0)] = sums[l];
}
// assumes: pitch % 4 == 0
kernel void whole_vectors(global float *x, int pitch) {
    int column = 4 * get_global_id(0);
    if (column < pitch) *(global float4 *)(x + get_global_id(1) * pitch + column) = column;
}
