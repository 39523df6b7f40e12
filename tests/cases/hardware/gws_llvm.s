; lanelint-file: --target gfx906 --local-size 256 --num-groups 8
.set WAVES, 8 * 256 / 64
.macro arrive count, resource=0
    v_mov_b32 v1, \count
    ds_gws_barrier v1 offset:\resource gds
    s_waitcnt 0
.endm

.type by_symbol,@function
by_symbol:
    s_mov_b32 m0, 0
    arrive WAVES - 1
    s_endpgm

.type by_wrong_symbol,@function
by_wrong_symbol:
    s_mov_b32 m0, 0
    arrive WAVES  ; expect: gws-count
    s_endpgm

.type leaders,@function
leaders:
    s_barrier
    v_cmp_eq_u32_e32 vcc, 0, v0
    s_and_saveexec_b64 s[0:1], vcc
    s_cbranch_execz 1f
    arrive 7
1:  s_or_b64 exec, exec, s[0:1]
    s_barrier
    s_endpgm

; An empty mask does not skip the instruction. Only a branch does.
.type leaders_with_no_branch,@function
leaders_with_no_branch:
    v_mov_b32 v1, 7
    v_cmp_eq_u32_e32 vcc, 0, v0
    s_and_saveexec_b64 s[0:1], vcc
    ds_gws_barrier v1 gds  ; expect: gws-count
    s_endpgm

.type all_then_leaders,@function
all_then_leaders:
    arrive 7
    v_readfirstlane_b32 s0, v0
    s_cmp_lg_u32 s0, 0
    s_cbranch_scc1 .Lend
    arrive 7
.Lend:
    s_endpgm

.type sizes_its_own_round,@function
sizes_its_own_round:
    arrive 31  ; expect: gws-count
    v_readfirstlane_b32 s0, v0
    s_cmp_lg_u32 s0, 0
    s_cbranch_scc1 1f
    arrive 7
1:  s_endpgm

; m0 = -1 adds 63, so both of the calls for all waves are on resource 0.
.type resources,@function
resources:
    s_mov_b32 m0, -1
    arrive 31, 1
    v_readfirstlane_b32 s0, v0
    s_cmp_lg_u32 s0, 0
    s_cbranch_scc1 1f
    arrive 7, resource=5
1:  s_mov_b32 m0, 0x1000
    arrive 31
    s_endpgm

.type computed,@function
computed:
    s_movk_i32 s2, 8
    s_lshl_b32 s2, s2, 2
    s_add_i32 s2, s2, -1
    arrive s2
    s_endpgm

.type after_divergent_work,@function
after_divergent_work:
    s_mov_b32 s9, 32
    global_load_dword v2, v[2:3], off
    s_waitcnt vmcnt(0)
    v_cmp_lt_f32 vcc, 0, v2
    s_and_saveexec_b64 s[0:1], vcc
    s_cbranch_execz 1f
    global_store_dword v[4:5], v2, off
1:  s_or_b64 exec, exec, s[0:1]
    arrive s9  ; expect: gws-count
    s_endpgm

.type count_from_the_host,@function
count_from_the_host:
    s_load_dword s8, s[4:5], 0
    s_waitcnt lgkmcnt(0)
    arrive s8
    s_endpgm

.type in_a_loop,@function
in_a_loop:
    s_load_dword s8, s[4:5], 0
    s_waitcnt lgkmcnt(0)
1:  arrive 30  ; expect: gws-count
    s_sub_u32 s8, s8, 1
    s_cmp_lg_u32 s8, 0
    s_cbranch_scc1 1b
    s_endpgm

.type after_a_long_loop,@function
after_a_long_loop:
    s_mov_b32 s8, 1000000
1:  arrive 31
    s_sub_u32 s8, s8, 1
    s_cmp_lg_u32 s8, 0
    s_cbranch_scc1 1b
    arrive 8, 1  ; expect: gws-count
    s_endpgm

.type unknown_waves_arrive,@function
unknown_waves_arrive:
    s_cmp_lt_u32 s12, 2
    s_cbranch_scc0 1f
    arrive 7
1:  s_endpgm

.type every_wave_inits,@function
every_wave_inits:
    v_mov_b32 v1, 31
    ds_gws_init v1 gds  ; expect: gws-init
    arrive 31
    s_endpgm

; lanelint: --num-groups 1
.type first_wave_inits,@function
first_wave_inits:
    v_cmp_gt_u32 vcc, 64, v0
    s_cbranch_vccz 1f
    v_mov_b32 v1, 3
    ds_gws_init v1 gds
    s_waitcnt 0
1:  s_barrier
    arrive 3
    s_endpgm

; lanelint: --target gfx1030
.type narrow_waves,@function
narrow_waves:
    arrive 31  ; expect: gws-count
    s_endpgm

; lanelint: --target gfx1030
.type wide_masks,@function
wide_masks:
    s_mov_b64 exec, -1
    arrive 31
    s_endpgm

; lanelint: --target gfx1200
.type gone_from_gfx12,@function
gone_from_gfx12:
    arrive 63  ; expect: unsupported-atomic
    s_endpgm

.type two_groups_of_eight,@function
two_groups_of_eight:
    s_cmp_lt_u32 s6, 2
    s_cbranch_scc0 1f
    arrive 31  ; expect: gws-count
1:  s_endpgm
.amdhsa_kernel two_groups_of_eight
    .amdhsa_user_sgpr_private_segment_buffer 1
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_vgpr 2
    .amdhsa_next_free_sgpr 8
.end_amdhsa_kernel
