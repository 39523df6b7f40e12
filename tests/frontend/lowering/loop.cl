kernel void k(int n) {
    local float2 tile[4][8];
    for (int t = 0; t < n; t++) {
        if (t == 2)
            continue;
        tile[1][t].y = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
