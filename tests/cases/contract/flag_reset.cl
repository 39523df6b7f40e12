// One match is no help: it may lie in another group than the work-item that clears the flag.
kernel void find_key(constant ulong *key, global const ulong *hashes, global uint *found) {
    if (get_global_id(0) == 0) *found = 0;  // expect: global-race
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (*key == hashes[get_global_id(0)]) *found = 1;
}

kernel void retry_until_taken(global int *slots, global const int *keys) {  // expect: proved
    int at = keys[get_global_id(0)] & 1023, tries = 0;
again:
    if (atomic_cmpxchg(&slots[at], 0, 1) != 0 && ++tries < 4) {
        at = (at + 1) & 1023;
        goto again;
    }
}
