kernel void k(global float *f, global atomic_int *a, read_only image2d_t in, write_only image3d_t out,
              sampler_t s, global half *h, float4 v, int2 m, int i) {
    local float tile[16];
    event_t e = async_work_group_strided_copy(tile, f, 16, 2, 0);
    wait_group_events(1, &e);
    write_imagef(out, (int4)(m, i, 0), read_imagef(in, s, v.xy) + get_image_width(in));
    atomic_compare_exchange_strong_explicit(a, &i, 2, memory_order_acquire, 0, memory_scope_device);
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device);
    i = atomic_inc(to_global(a)) + work_group_broadcast(i, 0) + sub_group_reduce_add(i) + any(m);
    i += mad24(i, i, 2) + upsample((char)i, (uchar)1) + rotate(i, 3) + get_global_id(i) + isnan(v.x);
    v = cross(v, normalize(v)) + fract(v, &v) + ldexp(v, i) + shuffle(v, as_uint4(v)) + vload4(i, f);
    vstore_half2_rtz(select(v.xy, convert_float2(m), m), sub_group_shuffle_xor(i, 1), h);
    f[convert_uchar_sat_rte(v.w)] = clamp(dot(v, v), 0.f, 1.f);
}
