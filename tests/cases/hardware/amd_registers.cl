// lanelint-file: --target gfx942 --local-size 256 --num-groups 2

kernel void function_of_an_argument(float x) {
    if (__builtin_amdgcn_sinf(x) > 0) barrier(CLK_LOCAL_MEM_FENCE);
}

kernel void function_of_the_id(int x) {  // expect: tested
    if (__builtin_amdgcn_perm(get_local_id(0), x, 1)) barrier(CLK_LOCAL_MEM_FENCE);
}

kernel void value_of_another_lane(int x) {  // expect: tested
    if (__builtin_amdgcn_mov_dpp(x, 0x111, 15, 15, true)) barrier(CLK_LOCAL_MEM_FENCE);
}

kernel void result_of_an_instruction(int x) {  // expect: tested
    int y = 0;
    __asm("v_mov_b32_dpp %0, %1 row_shr:1" : "=v"(y) : "v"(x));
    if (y) barrier(CLK_LOCAL_MEM_FENCE);
}

kernel void ballot_is_for_one_wave(void) {
    if (__builtin_amdgcn_ballot_w64(get_local_id(0) < 64)) barrier(CLK_LOCAL_MEM_FENCE);  // expect: divergent-barrier
}

kernel void matrix_product(global float4 *out, global const half4 *in) {
    local half4 t[256];
    int l = get_local_id(0);
    t[l] = in[l];
    __builtin_amdgcn_sched_barrier(0);
    __asm volatile("s_setprio 1\n v_nop");
    out[get_global_id(0)] = __builtin_amdgcn_mfma_f32_16x16x16f16(t[l], t[l ^ 64], (float4)0, 0, 0, 0);  // expect: race
}

kernel void pinned_in_a_register(global int *out) {
    int i = get_global_id(0);
    __asm volatile("" : "+v"(i));
    out[i] = i;
}
