# lanelint: --local-size 64 --num-groups 2
.amd
.gpu Hawaii
.kernel two_waves
    .config
        .dims x
        .cws 64, 1, 1
    .text
        s_mov_b32       m0, 0x1000
        s_cmp_eq_u32    s12, 0
        s_cbranch_scc0  .Larrive
        v_mov_b32       v0, 2
        ds_gws_init     v0 gds  # expect: gws-count,gws-init
        s_waitcnt       lgkmcnt(0)
.Larrive:
        v_mov_b32       v0, 2
        ds_gws_barrier  v0 gds  # expect: gws-count
        s_waitcnt       lgkmcnt(0)
        s_endpgm
