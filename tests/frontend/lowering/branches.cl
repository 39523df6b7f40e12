kernel void k(global int *p, int n) {
    int i = get_global_id(0);
    if (i >= n || p[i] < 0)
        return;
    p[i] += sizeof(int) == 4 ? 2 * 3 : n;
}
