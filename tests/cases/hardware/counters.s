// lanelint: --target gfx906
.type store_counts_before_gfx10,@function
    global_load_dword v2, v[0:1], off
    global_store_dword v[0:1], v3, off
    s_waitcnt vmcnt(1)
    v_mov_b32 v4, v2

// lanelint: --target gfx1030
.type store_does_not_count_later,@function
    global_load_dword v2, v[0:1], off
    global_store_dword v[0:1], v3, off
    s_waitcnt vmcnt(1)
    s_waitcnt_vscnt null, 0
    v_mov_b32 v4, v2  // expect: missing-waitcnt

.type lds_in_order_beside_a_scalar_load,@function
    ds_read_b32 v1, v0
    s_load_dword s0, s[4:5], 0
    ds_read_b32 v2, v0 offset:4
    s_waitcnt lgkmcnt(1)
    v_mov_b32 v4, v1

.type a_scalar_load_proves_no_lds_read,@function
    ds_read_b32 v1, v0
    s_load_dword s0, s[4:5], 0
    s_waitcnt lgkmcnt(1)
    v_mov_b32 v4, -|v1|  // expect: missing-waitcnt

.type barrier_waits_for_nothing,@function
    ds_read2_b32 v[2:3], v0 offset0:1 offset1:2
    s_barrier
    ds_write_b32 v0, v3  // expect: missing-waitcnt

.type overwritten,@function
    buffer_load_dword v1, v0, s[8:11], 0 offen
    v_mov_b32 v1, 0  // expect: missing-waitcnt

.type reloaded_in_order,@function
    buffer_load_dword v1, v0, s[8:11], 0 offen
    buffer_load_dword v1, v0, s[8:11], 0 offen offset:4

.type an_address,@function
    s_load_dwordx2 s[0:1], s[4:5], 0
    s_load_dword s2, s[0:1], 0  // expect: missing-waitcnt

.type returning_atomic,@function
    global_atomic_add v1, v[2:3], v4, off glc
    v_mov_b32 v5, v1  // expect: missing-waitcnt

.type silent_atomic,@function
    buffer_atomic_add v1, v0, s[8:11], 0 offen
    v_mov_b32 v5, v1

// lanelint: --target gfx906
.type flat_needs_both,@function
    flat_load_dword v2, v[0:1]
    s_waitcnt vmcnt(0)
    v_mov_b32 v3, v2  // expect: missing-waitcnt

// lanelint: --target gfx906
.type flat_needs_zero,@function
    flat_load_dword v2, v[0:1]
    flat_load_dword v3, v[0:1] offset:4
    s_waitcnt vmcnt(1) lgkmcnt(1)
    v_mov_b32 v4, v2  // expect: missing-waitcnt

// lanelint: --target gfx701
.type flat_stands_for_global,@function
    flat_load_dword v2, v[0:1]
    s_waitcnt vmcnt(0)
    v_mov_b32 v3, v2

// lanelint: --target gfx906
.type packed_wait,@function
    ds_read_b32 v1, v0
    global_load_dword v2, v[4:5], off
    s_waitcnt 0xc07f
    v_mov_b32 v3, v1
    v_mov_b32 v3, v2  // expect: missing-waitcnt

// lanelint: --target gfx1100
.type packed_wait_on_gfx11,@function
    ds_load_b32 v1, v0
    s_waitcnt 0xfc07
    v_dual_mov_b32 v2, 0 :: v_dual_mov_b32 v3, v1

.type around_a_loop,@function
    s_mov_b32 s0, 4
1:  v_add_f32 v3, v3, v2  // expect: missing-waitcnt
    global_load_dword v2, v[0:1], off
    s_sub_u32 s0, s0, 1
    s_cbranch_scc0 1b

.type pipelined_loop,@function
    global_load_dword v2, v[0:1], off
1:  global_load_dword v4, v[0:1], off
    s_waitcnt vmcnt(1)
    v_add_f32 v3, v3, v2
    global_load_dword v2, v[0:1], off
    s_waitcnt vmcnt(1)
    v_add_f32 v3, v3, v4
    s_cbranch_scc0 1b

.type split_counters,@function
    global_load_b32 v1, v0, s[0:1]
    ds_load_b32 v2, v0
    s_load_b32 s2, s[0:1], 0
    s_wait_loadcnt_dscnt 0x0
    v_add_nc_u32 v1, v1, v2
    s_wait_kmcnt 0x0
    v_mov_b32 v1, s2

.type wrong_split_counter,@function
    s_load_b32 s2, s[0:1], 0
    s_wait_dscnt 0x0
    v_mov_b32 v1, s2  // expect: missing-waitcnt

.type samples_have_their_own,@function
    image_sample v[4:7], [v0, v1], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_2D
    s_wait_loadcnt 0x0
    v_mov_b32 v1, v7  // expect: missing-waitcnt

.type objdump_listing,@function
0000000000001000 <objdump_listing>:
	global_load_dword v2, v[0:1], off  // 000000001000: DC508000 027F0000
	s_cbranch_scc1 1                   // 000000001008: BF850001 <objdump_listing+0x10>
	s_waitcnt vmcnt(0)                 // 00000000100C: BF8C0F70
	v_mov_b32_e32 v3, v2               // 000000001010: 7E060302 // expect: missing-waitcnt
	s_endpgm                           // 000000001014: BF810000
