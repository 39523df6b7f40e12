"""Vector loads and stores, atomics, copies and images, against PoCL."""

import numpy as np
import pytest
from support.arguments import Image, LocalBytes
from support.pocl import assert_same_as_pocl, run_both


def numbers(shape, dtype="i4"):
    return np.random.default_rng(1).integers(-1000, 1000, shape).astype(dtype)


def test_vector_loads_and_stores():
    source = """kernel void k(global short *in, global short *out, global int *sums) {
        int i = get_global_id(0);
        global short *mine = out + 40 * i;
        vstore2(vload2(i, in + 1), 0, mine);
        vstore3(vload3(i, in), 1, mine);
        vstore4(vload4(i, in + 3).wzyx, 0, mine + 7);
        vstore8(vload8(i, in), 1, mine + 3);
        vstore16(vload16(i, in), 1, mine + 5);
        int own[7] = {0};
        vstore3((int3)(i, 2, 3), i % 2, own + 1);
        int4 back = vload4(0, own + 2);
        sums[i] = back.x + 10 * back.y + 100 * back.z + 1000 * back.w;
    }"""
    arguments = {"in": numbers(256, "i2"), "out": np.zeros(320, "i2"), "sums": np.zeros(8, "i4")}
    assert_same_as_pocl(source, (4,), (8,), arguments)


def test_half_loads_and_stores_round_each_way():
    source = """kernel void k(global float *in, global half *halves, global float *out, global half *stored) {
        int i = get_global_id(0);
        out[8 * i] = vload_half(i, halves);
        vstore3(vload_half3(i, halves), 0, out + 8 * i + 1);
        vstore3(vloada_half3(i, halves), 0, out + 8 * i + 4);
        global half *mine = stored + 16 * i;
        vstore_half(in[i], 0, mine);
        vstore_half_rte(in[i], 1, mine);
        vstore_half_rtz(in[i], 2, mine);
        vstore_half_rtp(in[i], 3, mine);
        vstore_half_rtn(in[i], 4, mine);
        vstore_half2(vload2(0, in + i), 3, mine);
        vstorea_half4_rtz(vload4(0, in + i), 3, mine);
    }"""
    arguments = {
        "in": np.array([0, 1, -1, 0.1, -0.1, 2049, -2051, 65519, 7e4, -7e4, 1e-6, np.inf, 1, 2, 3], "f4"),
        "halves": numbers(48, "f2") / 8,
        "out": np.zeros(96, "f4"),
        "stored": np.zeros(192, "f2"),
    }
    assert_same_as_pocl(source, (4,), (12,), arguments)


def test_legacy_atomics():
    source = """kernel void k(global int *in, global int *s, global uint *u, global long *wide,
                              global int *seen, global float *f) {
        int i = get_global_id(0), x = in[i], bin = i % 3;
        local int count;
        if (get_local_id(0) == 0) count = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_add(&s[bin], x); atomic_sub(&s[3 + bin], x); atomic_min(&s[6], x); atomic_max(&s[7], x);
        atomic_and(&s[8], x | 0x155); atomic_or(&s[9], x & 0x2aa); atomic_xor(&s[10], x); atomic_dec(&s[11]);
        atomic_min(&u[0], (uint)x); atomic_max(&u[1], (uint)x);
        atom_add(wide, (long)x << 30);
        int old;
        do old = s[12]; while (atomic_cmpxchg(&s[12], old, old + x) != old);
        atomic_add(&s[13], atomic_xchg(&s[16 + i], x));
        atomic_add(&s[14], atomic_cmpxchg(&s[80 + i], in[i ^ 1], 5));
        atomic_xchg(&f[i], x / 2.f);
        seen[atomic_inc(&u[2])] += 1;
        atomic_add(&s[15], atomic_inc(&count));
    }"""
    arguments = {
        "in": numbers(64),
        "s": numbers(144),
        "u": np.array([-1 % 2**32, 0, 0], "u4"),
        "wide": np.zeros(1, "i8"),
        "seen": np.zeros(64, "i4"),
        "f": np.zeros(64, "f4"),
    }
    assert_same_as_pocl(source, (16,), (64,), arguments)


def test_c11_atomics():
    source = """kernel void k(global int *in, global atomic_int *s, global atomic_int *own, global int *out) {
        int i = get_global_id(0), x = in[i];
        #define HOW memory_order_relaxed, memory_scope_device
        atomic_fetch_add_explicit(s, x, HOW); atomic_fetch_sub_explicit(s + 1, x, HOW);
        atomic_fetch_min_explicit(s + 2, x, HOW); atomic_fetch_max_explicit(s + 3, x, HOW);
        atomic_fetch_and(s + 4, x | 0x155); atomic_fetch_or(s + 5, x & 0x2aa); atomic_fetch_xor(s + 6, x);
        atomic_store(own + i, x);
        out[4 * i] = atomic_exchange(own + i, i);
        private int expected = i & ~1;
        out[4 * i + 1] = atomic_compare_exchange_strong(own + i, &expected, -5);
        out[4 * i + 2] = expected;
        out[4 * i + 3] = atomic_load_explicit(own + i, memory_order_acquire, memory_scope_device);
    }"""
    arguments = {"in": numbers(32), "s": numbers(7), "own": numbers(32), "out": numbers(128)}
    assert_same_as_pocl(source, (8,), (32,), arguments, options=["-cl-std=CL3.0"])


def test_async_copies():
    source = """kernel void k(global int2 *in, global int2 *out, local int2 *tile) {
        int g = get_group_id(0), l = get_local_id(0);
        event_t events[2];
        events[0] = async_work_group_copy(tile, in + 10 * g, 5, 0);
        events[0] = async_work_group_copy(tile + 5, in + 50, 3, events[0]);
        events[1] = async_work_group_strided_copy(tile + 8, in + g, 4, 3, 0);
        wait_group_events(2, events);
        tile[l] += tile[l + 8].yx;
        barrier(CLK_LOCAL_MEM_FENCE);
        event_t done = async_work_group_strided_copy(out + g, tile, 12, 3, 0);
        wait_group_events(1, &done);
    }"""
    arguments = {"in": numbers((64, 2)), "out": numbers((36, 2)), "tile": LocalBytes(96)}
    assert_same_as_pocl(source, (4,), (12,), arguments)


def test_image_reads_writes_and_queries():
    source = """constant sampler_t EDGE = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    constant sampler_t BORDER = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
    kernel void k(read_only image2d_t flat, read_only image3d_t cube, read_only image1d_t row,
                  write_only image2d_t result) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        int4 sum = read_imagei(flat, EDGE, at - 2) + 3 * read_imagei(flat, BORDER, at - 1);
        sum += read_imagei(flat, at % 4) + read_imagei(cube, EDGE, (int4)(at, at.x - at.y, 0));
        sum += convert_int4(read_imageui(row, EDGE, at.x));
        sum += (int4)(get_image_dim(flat), get_image_depth(cube), get_image_width(row));
        write_imagei(result, at.yx, sum + get_image_height(cube));
    }"""
    arguments = {
        "flat": Image(numbers((4, 5, 4))),
        "cube": Image(numbers((2, 3, 4, 4))),
        "row": Image(abs(numbers((6, 4))).astype("u4")),
        "result": Image(np.zeros((8, 8, 4), "i4")),
    }
    assert_same_as_pocl(source, (4, 4), (8, 8), arguments)


@pytest.mark.parametrize("filtering", ["NEAREST", "LINEAR"])
def test_image_samplers(filtering):
    modes = ["CLAMP_TO_EDGE", "CLAMP", "REPEAT", "MIRRORED_REPEAT"]
    flags = f"CLK_NORMALIZED_COORDS_TRUE | CLK_FILTER_{filtering}"
    samplers = "".join(f"constant sampler_t {mode} = {flags} | CLK_ADDRESS_{mode};\n" for mode in modes)
    reads = "".join(f"out[4 * i + {n}] = read_imagef(image, {mode}, at[i]);" for n, mode in enumerate(modes))
    source = f"""{samplers} kernel void k(read_only image2d_t image, global float2 *at, global float4 *out) {{
        int i = get_global_id(0); {reads}
    }}"""
    arguments = {
        "image": Image(numbers((4, 5, 4), "f4") / 100),
        "at": np.random.default_rng(2).uniform(-0.7, 1.7, (64, 2)).astype("f4"),
        "out": np.zeros((64, 4, 4), "f4"),
    }
    got, expected = run_both(source, (16,), (64,), arguments)
    np.testing.assert_allclose(got["out"], expected["out"], atol=1e-3)
