kernel void k(volatile global int *flag) {
    while (!*flag);
    write_mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_inc(flag);
}
