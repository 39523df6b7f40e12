/* CLRX's syntax, and the listings of its disassembler.
   lanelint reads neither this comment nor the s_waitcnt in it. */
.amdcl2
.gpu Hawaii
.64bit
CUS = 44

# lanelint: --num-groups 88
.kernel with_variables
    .config
        .dims x
        .reqd_work_group_size 256
        .arg out, "uint*; #1", uint*, global
    .text
        .regvar others:v, pair:s:2
        waves = %s20
        s_mov_b32 waves, CUS * 8 - 1; v_mov_b32 others, waves
        s_load_dwordx2 pair[0:1], s[4:5], 0
        .rept 3
            DS_GWS_BARRIER others GDS
            s_waitcnt vmcnt(0) & lgkmcnt(0)
        .endr
        v_mov_b32 v1, pair[1]
        ds_gws_sema_v v0 gds
        s_endpgm

# lanelint: --num-groups 88
.kernel too_much_local_memory
    .config
        .cws 256
        .localsize 40000
    .text
        v_mov_b32 v0, 351
        ds_gws_barrier v0 gds  # expect: grid-residency
        s_endpgm

# lanelint: --num-groups 88
.kernel too_many_registers
    .config
        .cws 256
        .vgprsnum 132
    .text
        v_mov_b32 v0, 351
        ds_gws_barrier v0 gds  # expect: grid-residency
        s_endpgm

.kernel no_grid_fits
    .config
        .cws 256
    .text
/*000000000000: befc03ff 00001000*/ s_mov_b32       m0, 0x1000
/*000000000008: 7e0002ff 00000160*/ v_mov_b32       v0, lit(0x160)
/*000000000010: d8760000 00000000*/ ds_gws_barrier  v0 gds  # expect: gws-count
/*000000000018: bf810000         */ s_endpgm

.kernel some_grid_fits
    .config
        .cws 256
    .text
        .if CUS > 40
            v_mov_b32 v0, 351
        .else
            v_mov_b32 v0, 352
        .endif
        ds_gws_barrier v0 gds
        s_endpgm
