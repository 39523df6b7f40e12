// No launch is declared in this file: the tile gives the group size, and n must match the grid.
#define T 16

// oracle: --local-size 16,16 --num-groups 2,2 --arg n=32
__kernel void matmul(__global const float *a, __global const float *b, __global float *c, int n) {
    __local float ta[T][T], tb[T][T];
    int x = get_local_id(0), y = get_local_id(1), col = get_global_id(0), row = get_global_id(1);
    float acc = 0.0f;
    for (int k0 = 0; k0 < n; k0 += T) {
        ta[y][x] = a[row * n + k0 + x];  // expect: lockstep-assumption
        tb[y][x] = b[(k0 + y) * n + col];  // expect: local-race
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < T; k++) acc = mad(ta[y][k], tb[k][x], acc);  // expect: local-race,lockstep-assumption
    }
    c[row * n + col] = acc;
}

// oracle: --local-size 16,16 --num-groups 2,2 --arg n=32
__kernel void matmul_fixed(__global const float *a, __global const float *b, __global float *c, int n) {
    __local float ta[T][T], tb[T][T];
    int x = get_local_id(0), y = get_local_id(1), col = get_global_id(0), row = get_global_id(1);
    float acc = 0.0f;
    for (int k0 = 0; k0 < n; k0 += T) {
        ta[y][x] = a[row * n + k0 + x];
        tb[y][x] = b[(k0 + y) * n + col];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < T; k++) acc = mad(ta[y][k], tb[k][x], acc);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + col] = acc;
}
