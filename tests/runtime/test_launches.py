"""Launch shapes, collectives and generic pointers; against NumPy where PoCL lacks them."""

import numpy as np
import pytest
from support.arguments import LocalBytes
from support.pocl import assert_same_as_pocl
from support.replaying import replay_source

from lanelint.model.launch import Fill
from lanelint.runtime.replay import BATCH_ITEMS

VALUES = np.random.default_rng(5).integers(-50, 50, 200).astype("i4")


def computed(body, local_size, global_size):
    source = f"""kernel void k(global int *in, global int *out) {{
        int i = get_global_linear_id(), x = in[i], result; {body}; out[i] = result;
    }}"""
    out = np.zeros(np.prod(global_size), "i4")
    replayed = replay_source(source, local_size, global_size, {"in": VALUES, "out": out})
    assert replayed.outcome.hazards == []
    return replayed.buffers["out"]


def test_work_item_functions():
    source = """kernel void k(global int *out) {
        int i = get_global_id(0) + 4 * (get_global_id(1) + 9 * get_global_id(2));
        for (int d = 0; d < 3; d++)
            vstore8((int8)(get_local_id(d), get_group_id(d), get_global_id(d), get_local_size(d),
                           get_num_groups(d), get_global_size(d), get_work_dim(), get_global_offset(d)),
                    3 * i + d, out);
    }"""
    assert_same_as_pocl(source, (2, 3, 1), (4, 9, 2), {"out": np.zeros(72 * 24, "i4")})


def test_a_launch_of_several_batches_with_barriers_and_long_runners():
    source = """kernel void k(global uint *out, local uint *sums) {
        uint i = get_global_id(0), l = get_local_id(0), steps = 0;
        for (uint n = i % 97 ? 4 : i % 61 + 1; n != 1; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
        sums[l] = steps;
        for (uint s = 32; s; s /= 2) { barrier(CLK_LOCAL_MEM_FENCE); if (l < s) sums[l] += sums[l + s]; }
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = sums[0] + steps;
    }"""
    items = 2 * BATCH_ITEMS + 192
    assert_same_as_pocl(source, (64,), (items,), {"out": np.zeros(items, "u4"), "sums": LocalBytes(256)})


def exclusive(running, identity):
    return np.append(identity, running[:-1])


COLLECTIVES = {
    "reduce_add(x)": lambda v: np.full(len(v), v.sum()),
    "reduce_min(x)": lambda v: np.full(len(v), v.min()),
    "reduce_max(x / 1.f)": lambda v: np.full(len(v), v.max()),
    "scan_inclusive_add(x)": np.cumsum,
    "scan_inclusive_max(x)": np.maximum.accumulate,
    "scan_exclusive_add(x)": lambda v: exclusive(np.cumsum(v), 0),
    "scan_exclusive_min(x)": lambda v: exclusive(np.minimum.accumulate(v), 2**31 - 1),
    "broadcast(x, 3)": lambda v: np.full(len(v), v[3]),
    "any(x > 47)": lambda v: np.full(len(v), (v > 47).any()),
    "all(x + 48)": lambda v: np.full(len(v), (v + 48).all()),
}


@pytest.mark.parametrize("call", COLLECTIVES)
@pytest.mark.parametrize(("unit", "starts"), [("work", [80, 160]), ("sub", [32, 64, 80, 112, 144, 160, 192])])
def test_collectives_over_full_and_partial_units(call, unit, starts):
    expected = np.concatenate([COLLECTIVES[call](part) for part in np.split(VALUES, starts)])
    np.testing.assert_array_equal(computed(f"result = {unit}_group_{call}", (80,), (200,)), expected)


def test_sub_group_shuffles():
    body = "result = sub_group_shuffle_xor(x, 5) + 100 * sub_group_shuffle(x, 31 - get_sub_group_local_id())"
    items = np.arange(128)
    np.testing.assert_array_equal(computed(body, (64,), (128,)), VALUES[items ^ 5] + 100 * VALUES[items ^ 31])


def test_a_broadcast_in_the_partial_groups_of_a_grid():
    y, x = np.divmod(np.arange(7 * 6), 7)
    expected = VALUES[(y // 4 * 4 + 1) * 7 + x // 4 * 4 + 2]
    np.testing.assert_array_equal(computed("result = work_group_broadcast(x, 2, 1)", (4, 4), (7, 6)), expected)


def test_sub_groups_in_the_partial_groups_of_a_grid():
    body = """result = sub_group_reduce_add(1) == get_sub_group_size()
        && sub_group_scan_exclusive_add(1) == get_sub_group_local_id()"""
    assert computed(body, (16, 4), (27, 7)).all()


def test_sizes_in_an_uneven_launch():
    body = "result = 100 * get_local_size(0) + get_enqueued_local_size(0) + 10 * get_num_groups(0)"
    assert computed(body, (4,), (6,)).tolist() == [424] * 4 + [224] * 2


def test_a_generic_pointer_reaches_each_space():
    body = """local int tile[6]; int own = 1; tile[i] = 2; out[i] = 3;
        int *p = i % 3 == 0 ? &own : i % 3 == 1 ? (int *)&tile[i] : (int *)&out[i];
        *p += 10;
        result = own + tile[i] + out[i] + *p
            + 100 * !!to_local(p) + 200 * !!to_global(p) + 400 * !!to_private(p)"""
    assert computed(body, (6,), (6,)).tolist() == [427, 128, 229] * 2


@pytest.mark.parametrize("pattern", ["random", "small", "rising", "constant"])
def test_a_fill_is_the_same_however_its_buffer_is_stored(pattern):
    def seen(extra):
        source = f"""typedef struct {{ short a; float b; }} Pair;
        kernel void k(global Pair *in, global float *out) {{
            int i = get_global_id(0); global Pair *p = in + 1000 * i - 5; out[i] = p->a + p->b; {extra}
        }}"""
        return replay_source(source, (4,), (8,), {"in": Fill(pattern, 3), "out": np.zeros(8, "f4")}).buffers["out"]

    assert seen("").all()
    np.testing.assert_array_equal(seen("p->b = 0;"), seen(""))
    np.testing.assert_array_equal(seen("((global char *)p)[1] = 0;"), seen(""))
