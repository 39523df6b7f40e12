// What a statement that cannot be read costs, and what it does not.
// lanelint: --local-size 64
void elsewhere(local int *cells);
int depth(int n) { return n ? depth(n - 1) + 1 : 0; }

kernel void before_it(global int *out) {
    local int tile[64];
    int l = get_local_id(0);
    tile[l] = l;
    out[l] = tile[63 - l];  // expect: race
    elsewhere(tile);
}

kernel void across_an_assignment(global int *out, global float *in) {
    local int tile[64];
    int l = get_local_id(0);
    tile[l] = l;
    float w = in[l].missing;
    out[l] = tile[63 - l] * w;  // expect: race
}

kernel void across_a_call(global int *out) {  // expect: tested
    local int tile[64];
    int l = get_local_id(0);
    tile[l] = l;
    elsewhere(tile);
    out[l] = tile[63 - l];
}

kernel void a_vendors_barrier(global int *out) {  // expect: tested
    local int tile[64];
    int l = get_local_id(0);
    tile[l] = l;
    asm volatile("bar.sync 0;");
    out[l] = tile[63 - l];
}

kernel void an_index_from_it(global int *out) {  // expect: tested
    int l = get_local_id(0);
    out[depth(l)] = l;
}

kernel void a_lost_array(global int *out, int n) {  // expect: tested
    int l = get_local_id(0), places[n];
    places[0] = l;
    out[places[0]] = l;
}

kernel void a_lost_return(global int *out) {  // expect: tested
    int l = get_local_id(0);
    switch (l) { case 0: break; default: do { case 1: return; } while (l); }
    out[0] += l;
}
