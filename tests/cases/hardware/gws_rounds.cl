// lanelint-file: --target gfx906 --local-size 256 --num-groups 8
// 32 waves in all.
#define gws_barrier __builtin_amdgcn_ds_gws_barrier
#define gws_init __builtin_amdgcn_ds_gws_init
void __ockl_gws_barrier(uint nwm1, uint rid);

kernel void all_then_leaders(global uint *out) {
    gws_barrier(7, 0);
    if (get_local_id(0) == 0) gws_barrier(7, 0);
}

kernel void sizes_its_own_round(global uint *out) {
    gws_barrier(31, 0);  // expect: gws-count
    if (get_local_id(0) == 0) gws_barrier(7, 0);
}

kernel void leaders_then_all(global uint *out) {
    if (get_local_id(0) == 0) gws_barrier(31, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    gws_barrier(31, 0);
}

kernel void a_resource_for_each_size(global uint *out) {
    if (get_local_id(0) == 0) gws_barrier(7, 1);
    gws_barrier(31, 2);
    if (get_local_id(0) == 0) gws_barrier(7, 65);
}

kernel void halves_on_two_resources(global uint *out) {
    gws_barrier(15, get_group_id(0) % 2);
}

kernel void one_round_at_two_calls(global uint *out) {
    if (get_group_id(0) < 3) gws_barrier(31, 0);
    else __ockl_gws_barrier(31, 0);
}

kernel void one_lane_of_each_wave(global uint *out) {
    if (get_local_id(0) % 64 == 5) gws_barrier(get_local_id(0) % 64 + 26, 0);
}

kernel void counts_groups(global uint *out) {
    __ockl_gws_barrier(get_num_groups(0) - 1, 0);  // expect: gws-count
}

kernel void in_a_loop(global uint *out, int steps) {
    for (int i = 0; i < steps; i++) gws_barrier(31, 0);
}

kernel void wrong_in_a_loop(global uint *out, int steps) {
    for (int i = 0; i < steps; i++) gws_barrier(30, 0);  // expect: gws-count
}

void leaders_wait(uint groups) {
    uint lid = get_local_id(0);
    if (lid == 0) gws_barrier(groups - 1, 0);
}

kernel void too_few_in_a_helper(global uint *out, int steps) {
    for (int i = 0; i < steps; i++) leaders_wait(get_num_groups(0) / 2);  // expect: gws-count
}

kernel void until_nothing_changes(global uint *changed) {
    do leaders_wait(4);  // expect: gws-count
    while (*changed > 1000);
}

// lanelint: --arg n=1900
kernel void some_waves_leave(global uint *out, uint n) {
    if (get_global_id(0) >= n) return;
    gws_barrier(31, 0);  // expect: gws-count
}

kernel void some_may_leave(global uint *out, uint n) {  // expect: tested
    if (get_global_id(0) >= n) return;
    gws_barrier(29, 0);
}

kernel void too_many_whoever_leaves(global uint *out, uint n) {
    if (get_global_id(0) >= n) return;
    gws_barrier(32, 0);  // expect: gws-count
}

kernel void count_from_the_host(global uint *out, uint waves) {  // expect: tested
    gws_barrier(waves - 1, 0);
}

// lanelint: --local-size 100
kernel void partial_waves_count(global uint *out) {
    gws_barrier(get_global_size(0) / 64 - 1, 0);  // expect: gws-count
}

// lanelint: --target gfx1030 --wave-size 64
kernel void wide_waves_on_request(global uint *out) {
    gws_barrier(31, 0);
}

// lanelint: --target gfx1030
kernel void asks_the_compiler(global uint *out) {
    gws_barrier(get_global_size(0) / __AMDGCN_WAVEFRONT_SIZE - 1, 0);
}

// lanelint: --target gfx1200
kernel void gone_from_gfx12(global uint *out) {
    gws_barrier(63, 0);  // expect: unsupported-atomic
}

// lanelint: --num-groups 1
kernel void init_then_group_barrier(global uint *out) {
    if (get_local_id(0) == 0) gws_init(3, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    gws_barrier(3, 0);
}

// lanelint: --num-groups 1
kernel void init_counts_waves(global uint *out) {
    if (get_local_id(0) == 0) gws_init(4, 0);  // expect: gws-count
    barrier(CLK_LOCAL_MEM_FENCE);
    gws_barrier(3, 0);
}

// The manual for this generation can be read either way.
// lanelint: --num-groups 1 --target gfx1100
kernel void init_on_rdna3(global uint *out) {
    if (get_local_id(0) == 0) gws_init(8, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    gws_barrier(7, 0);
}

kernel void other_groups_do_not_wait(global uint *out) {
    if (get_global_id(0) == 0) gws_init(31, 0);  // expect: gws-init
    barrier(CLK_GLOBAL_MEM_FENCE);
    gws_barrier(31, 0);
}

kernel void elected(global uint *ticket) {
    if (get_local_id(0) == 0 && atomic_inc(ticket) == 0) gws_init(31, 0);  // expect: gws-init
    barrier(CLK_GLOBAL_MEM_FENCE);
    gws_barrier(31, 0);
}

kernel void init_behind_a_flag(global uint *ready) {
    if (get_global_id(0) == 0) {
        gws_init(31, 0);
        atomic_xchg(ready, 1);
    }
    if (get_local_id(0) == 0) while (atomic_add(ready, 0) == 0) {}
    barrier(CLK_GLOBAL_MEM_FENCE);
    gws_barrier(31, 0);
}

kernel void init_behind_another_resource(global uint *out) {
    if (get_global_id(0) == 0) gws_init(7, 1);
    gws_barrier(31, 0);
    if (get_local_id(0) == 0) gws_barrier(7, 1);
}

kernel void init_too_late(global uint *out) {
    gws_barrier(31, 0);
    if (get_global_id(0) == 0) gws_init(31, 0);  // expect: gws-init
}

kernel void orders_fenced_accesses(global uint *slots, global uint *out) {  // expect: tested
    uint i = get_global_id(0);
    slots[i] = i;
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
    if (get_local_id(0) % 64 == 0) gws_barrier(31, 0);
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent");
    out[i] = slots[(i + 300) % get_global_size(0)];
}

kernel void leaders_order_their_groups(global uint *slots, global uint *out) {  // expect: tested
    uint i = get_global_id(0);
    slots[i] = i;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0) gws_barrier(7, 0);
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] = slots[(i + 300) % get_global_size(0)];
}

kernel void other_waves_run_ahead(global uint *slots, global uint *out) {
    uint i = get_global_id(0);
    slots[i] = i;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0) gws_barrier(7, 0);
    out[i] = slots[(i + 256) % get_global_size(0)];  // expect: global-race
}

kernel void orders_no_memory_by_itself(global uint *slots, global uint *out) {
    uint i = get_global_id(0);
    slots[i] = i;
    gws_barrier(31, 0);
    out[i] = slots[(i + 256) % get_global_size(0)];  // expect: global-race
}

// Groups that do not wait make room for the rest.
// lanelint: --num-groups 2000
kernel void few_groups_wait(global uint *out) {
    if (get_group_id(0) < 10) gws_barrier(39, 0);
}

// lanelint: --num-groups 241 --registers 64
kernel void registers_limit_residency(global uint *out) {
    gws_barrier(963, 0);  // expect: grid-residency
}

// lanelint: --num-groups 241 --registers 64 --compute-units 64
kernel void a_larger_card(global uint *out) {
    gws_barrier(963, 0);
}

kernel void inline_right(global uint *out) {
    __asm__ volatile("s_mov_b32 m0, 0\n s_nop 0\n ds_gws_barrier %0 gds\n s_waitcnt 0" :: "v"(31) : "memory");
}

kernel void inline_wrong(global uint *out) {
    uint n = get_global_size(0) / 64;
    asm volatile("s_mov_b32 m0, 0\n"  // expect: gws-count
                 "ds_gws_barrier %[count] gds\n\t"
                 "s_waitcnt lgkmcnt(0)" : : [count] "v"(n) : "memory", "m0");
}

// m0 and the offset both lead to resource 1, and the second call is a round of its own on resource 0.
kernel void inline_resources(global uint *out) {
    uint scratch;
    asm volatile("s_mov_b32 m0, 0x10000\n v_mov_b32 %0, 31\n ds_gws_barrier %0 gds" : "=v"(scratch));
    asm volatile("s_mov_b32 m0, 0x1000");
    if (get_local_id(0) == 0) asm volatile("v_mov_b32 v9, 7\n ds_gws_barrier v9 gds" ::: "v9");
    asm volatile("ds_gws_barrier %0 offset:1 gds" :: "v"(scratch));
}

kernel void inline_named_register(global uint *out) {
    gws_barrier(31, 0);
    if (get_local_id(0) == 0) asm volatile("ds_gws_barrier %0 gds" :: "v"(7), "{m0}"(1 << 16));
}
