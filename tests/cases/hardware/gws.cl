// A global wave sync counter holds the number of arriving waves minus one.
// Hawaii has 44 compute units and 64-lane waves: 88 groups of 256 are 352 waves.
// As in ROCm, an earlier kernel may do the init, so a barrier with no init is no fault in itself.

// lanelint: --local-size 256 --num-groups 88 --target gfx701
__kernel void counts_waves(__global uint *out) {
    __builtin_amdgcn_ds_gws_barrier(352, 0);  // expect: gws-count
    out[get_global_id(0)] = 1;
}

// lanelint: --local-size 256 --num-groups 88 --target gfx701
__kernel void counts_work_items(__global uint *out) {
    __builtin_amdgcn_ds_gws_barrier(get_global_size(0) - 1, 0);  // expect: gws-count
    out[get_global_id(0)] = 1;
}

// lanelint: --local-size 256 --num-groups 88 --target gfx701
__kernel void counts_waves_less_one(__global uint *out) {
    __builtin_amdgcn_ds_gws_barrier(351, 0);
    out[get_global_id(0)] = 1;
    __builtin_amdgcn_ds_gws_barrier(351, 0);
}

// One wave a group arrives, so the count is in groups.
// lanelint: --local-size 256 --num-groups 88 --target gfx906
__kernel void one_wave_a_group(__global uint *out) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) __builtin_amdgcn_ds_gws_barrier(get_num_groups(0) - 1, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = 1;
}

// The count assumes 64 lanes. This target runs 32 by default.
// lanelint: --local-size 256 --num-groups 40 --target gfx1030
__kernel void assumes_wave64(__global uint *out) {
    __builtin_amdgcn_ds_gws_barrier(get_global_size(0) / 64 - 1, 0);  // expect: gws-count
    out[get_global_id(0)] = 1;
}

// lanelint: --local-size 64 --num-groups 4 --target gfx701
__kernel void every_wave_inits(__global uint *out) {
    __builtin_amdgcn_ds_gws_init(3, 0);  // expect: gws-init
    __builtin_amdgcn_ds_gws_barrier(3, 0);
    out[get_global_id(0)] = 1;
}

// The count is right, but 40 KiB of local memory leaves room for one group a compute unit.
// lanelint: --local-size 256 --num-groups 88 --target gfx701
__kernel void not_all_resident(__global uint *out) {
    __local uint t[10240];
    t[40 * get_local_id(0)] = get_local_id(0);
    __builtin_amdgcn_ds_gws_barrier(351, 0);  // expect: grid-residency
    out[get_global_id(0)] = t[40 * get_local_id(0)];
}
