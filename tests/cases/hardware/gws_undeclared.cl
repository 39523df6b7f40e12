// A count is wrong only if no launch makes it right.
#define gws_barrier __builtin_amdgcn_ds_gws_barrier

// lanelint: --target gfx701
kernel void no_minus_one(global uint *out) {
    gws_barrier(get_global_size(0) / 64, 0);  // expect: gws-count
}

kernel void no_minus_one_anywhere(global uint *out) {
    gws_barrier(get_num_groups(0) * get_local_size(0) / 64, 0);  // expect: gws-count
}

kernel void work_items(global uint *out) {
    gws_barrier(get_global_size(0) - 1, 0);  // expect: gws-count
}

kernel void leaders_with_no_minus_one(global uint *out) {
    if (get_local_id(0) == 0) gws_barrier(get_num_groups(0), 0);  // expect: gws-count
}

// lanelint: --target gfx1030
kernel void assumes_wide_waves(global uint *out) {
    gws_barrier(get_global_size(0) / 64 - 1, 0);  // expect: gws-count
}

kernel void right_on_some_gpu(global uint *out) {  // expect: tested
    gws_barrier(get_global_size(0) / 32 - 1, 0);
}

// lanelint: --target gfx701
kernel void right_for_groups_of_192(global uint *out) {  // expect: tested
    gws_barrier(get_num_groups(0) * 3 - 1, 0);
}

// lanelint: --target gfx701
kernel void right_for_353_waves(global uint *out) {  // expect: tested
    gws_barrier(352, 0);
}

// lanelint: --target gfx701 --local-size 256
kernel void no_multiple_of_four(global uint *out) {
    gws_barrier(352, 0);  // expect: gws-count
}

// lanelint: --target gfx701 --local-size 256
kernel void right_for_88_groups(global uint *out) {  // expect: tested
    gws_barrier(351, 0);
}

// lanelint: --target gfx701 --num-groups 88
kernel void right_for_groups_of_256(global uint *out) {  // expect: tested
    gws_barrier(351, 0);
}

kernel void two_dimensions(global uint *out) {  // expect: tested
    uint groups = get_num_groups(0) * get_num_groups(1);
    if (get_local_id(0) == 0 && get_local_id(1) == 0) gws_barrier(groups - 1, 0);
}

kernel void every_leader_inits(global uint *out) {
    if (get_local_id(0) == 0) __builtin_amdgcn_ds_gws_init(get_num_groups(0) - 1, 0);  // expect: gws-init
    if (get_local_id(0) == 0) gws_barrier(get_num_groups(0) - 1, 0);
}
