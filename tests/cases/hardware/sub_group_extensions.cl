#define L get_local_id(0)
#define SUB_GROUP (get_group_id(0) * get_num_sub_groups() + get_sub_group_id())

kernel void one_for_each_sub_group(global uint *out) {
    if (sub_group_elect()) out[SUB_GROUP] = L;
}

kernel void one_for_each_group(global uint *out) {
    if (sub_group_elect()) out[get_group_id(0)] = L;  // expect: race
}

kernel void some_lanes(global uint *out) {
    if (L & 1) out[get_global_id(0)] = sub_group_non_uniform_scan_exclusive_add(1) + sub_group_ballot(1).x;
}

// lanelint: --local-size 32
kernel void clusters_differ(global uint *out) {
    if (sub_group_clustered_reduce_max(L, 4) < 8) sub_group_barrier(0);  // expect: divergent-barrier
}

__attribute__((intel_reqd_sub_group_size(16)))
kernel void one_block_for_each_group(global uint *out) {
    intel_sub_group_block_write(out + get_group_id(0) * 16, get_sub_group_local_id());
}

__attribute__((intel_reqd_sub_group_size(16)))
kernel void blocks_overlap(global uint *out) {
    intel_sub_group_block_write2(out + SUB_GROUP * 16, (uint2)(L));  // expect: race
}

// lanelint: --local-size 64
kernel void blocks_of_a_size_that_is_not_stated(global uint *out) {  // expect: tested
    intel_sub_group_block_write(out + SUB_GROUP * 16, L);
}

// lanelint: --local-size 64
kernel void a_block_has_one_address(global uint *in, global uint *out) {
    out[get_global_id(0)] = intel_sub_group_block_read(in + L);  // expect: divergent-barrier
}

kernel void block_of_an_image(read_only image2d_t image, global uint *out) {  // expect: tested
    out[get_global_id(0)] = intel_sub_group_block_read(image, (int2)(0, 0));
}
