"""The values of the sub-group extensions and of AMD's lane built-ins, against their specifications."""

import math

import numpy as np
import pytest
from support.replaying import replay_source

GROUP = 128
MASK = 0x9E3779B97F4A7C15


def value(lane):
    return lane * 7 % 11 + 1


def results(expressions, target, present):
    """For each expression, its value in each work-item for which `present` holds."""
    stores = "".join(f"out[{at * GROUP} + get_local_id(0)] = {text};" for at, text in enumerate(expressions))
    source = f"""ulong whole(uint4 b) {{ return upsample(b.y, b.x) + b.z + b.w; }}
    kernel void k(global ulong *out) {{
        int l = get_sub_group_local_id(), v = l * 7 % 11 + 1;
        uint4 mask = (uint4)({MASK & 0xFFFFFFFF}u, {MASK >> 32}u, 5, 5);
        if ({present}) {{ {stores} }}
    }}"""
    out = np.zeros(len(expressions) * GROUP, np.uint64)
    return replay_source(source, (GROUP,), (GROUP,), {"out": out}, target=target).buffers["out"].reshape(-1, GROUP)


def bits(lanes):
    return sum(1 << lane for lane in lanes)


def among_some(width, active):
    def marked(end):
        return [lane for lane in range(end) if MASK >> lane & 1]

    def values(first, end):
        return [value(each) for each in active if first <= each < end]

    return {
        "whole(sub_group_ballot(v > 4))": lambda _: bits(each for each in active if value(each) > 4),
        "sub_group_elect()": lambda lane: lane == active[0],
        "sub_group_broadcast_first(v)": lambda _: value(active[0]),
        "sub_group_non_uniform_broadcast(v, 5)": lambda _: value(5),
        "sub_group_non_uniform_all(l % 3)": lambda _: 1,
        "sub_group_non_uniform_all(l != 5)": lambda _: 0,
        "sub_group_non_uniform_any(l == 3)": lambda _: 0,
        "sub_group_non_uniform_any(l == 5)": lambda _: 1,
        "sub_group_non_uniform_all_equal(l % 3 == 0)": lambda _: 1,
        "sub_group_non_uniform_all_equal(v)": lambda _: 0,
        "sub_group_non_uniform_all_equal(NAN)": lambda _: 0,
        "sub_group_non_uniform_reduce_add(v)": lambda _: sum(values(0, width)),
        "sub_group_non_uniform_scan_inclusive_max(v)": lambda lane: max(values(0, lane + 1)),
        "sub_group_non_uniform_scan_exclusive_add(v)": lambda lane: sum(values(0, lane)),
        "sub_group_non_uniform_scan_exclusive_logical_and(0)": lambda lane: lane == active[0],
        "sub_group_non_uniform_scan_inclusive_logical_xor(v)": lambda lane: len(values(0, lane + 1)) % 2,
        "sub_group_clustered_reduce_mul(v, 4)": lambda lane: math.prod(values(lane & ~3, (lane | 3) + 1)),
        "sub_group_inverse_ballot(mask)": lambda lane: MASK >> lane & 1,
        "sub_group_ballot_bit_extract(mask, l ^ 1)": lambda lane: MASK >> (lane ^ 1) & 1,
        "sub_group_ballot_bit_count(mask)": lambda _: len(marked(width)),
        "sub_group_ballot_inclusive_scan(mask)": lambda lane: len(marked(lane + 1)),
        "sub_group_ballot_exclusive_scan(mask)": lambda lane: len(marked(lane)),
        "sub_group_ballot_find_lsb(get_sub_group_ge_mask())": lambda lane: lane,
        "sub_group_ballot_find_msb(mask)": lambda _: marked(width)[-1],
        "whole(get_sub_group_eq_mask())": lambda lane: 1 << lane,
        "whole(get_sub_group_ge_mask())": lambda lane: bits(range(lane, width)),
        "whole(get_sub_group_gt_mask())": lambda lane: bits(range(lane + 1, width)),
        "whole(get_sub_group_le_mask())": lambda lane: bits(range(lane + 1)),
        "whole(get_sub_group_lt_mask())": lambda lane: bits(range(lane)),
        "__builtin_amdgcn_read_exec()": lambda _: bits(active),
        "__builtin_amdgcn_read_exec_hi()": lambda _: bits(active) >> 32,
        "__builtin_amdgcn_readfirstlane(v)": lambda _: value(active[0]),
        "__builtin_amdgcn_sicmp(v - 5, 0, 40)": lambda _: bits(each for each in active if value(each) < 5),
        "__builtin_amdgcn_uicmp(v, 5, 34)": lambda _: bits(each for each in active if value(each) > 5),
        "__builtin_amdgcn_mbcnt_hi(mask.y, __builtin_amdgcn_mbcnt_lo(mask.x, 0))": lambda lane: len(marked(lane)),
        "__builtin_amdgcn_mbcnt_hi(-1, __builtin_amdgcn_mbcnt_lo(-1, 0))": lambda lane: lane,
        "__builtin_amdgcn_wave_reduce_add_u32(v, 0)": lambda _: sum(values(0, width)),
    }


def among_all(width, active):
    return {
        "sub_group_shuffle_xor(v, 5)": lambda lane: value(lane ^ 5),
        "sub_group_shuffle_up(v, l > 0)": lambda lane: value(max(lane - 1, 0)),
        "sub_group_rotate(v, -3)": lambda lane: value((lane - 3) % width),
        "sub_group_clustered_rotate(v, 11, 8)": lambda lane: value(lane & ~7 | (lane + 11) % 8),
        "intel_sub_group_shuffle_down(l, l + 100, 3)": lambda lane: (lane + 3) % width + 100 * (lane + 3 >= width),
        "intel_sub_group_shuffle_up(l + 100, l, 3)": lambda lane: (lane - 3) % width + 100 * (lane < 3),
        "__builtin_amdgcn_ds_bpermute((l ^ 3) * 4, v)": lambda lane: value(lane ^ 3),
        "__builtin_amdgcn_readlane(v, 9)": lambda _: value(9),
    }


@pytest.mark.parametrize(("target", "width"), [("portable", 32), ("gfx942", 64)])
@pytest.mark.parametrize("table", [among_some, among_all])
def test_each_lane_gets_what_the_specification_says(table, target, width):
    active = [lane for lane in range(width) if lane % 3 or table is among_all]
    meanings = table(width, active)
    rows = results(list(meanings), target, "l % 3" if table is among_some else "true")
    for (text, meaning), row in zip(meanings.items(), rows.tolist(), strict=True):
        wave = [int(meaning(lane)) if lane in active else 0 for lane in range(width)]
        assert row == wave * (GROUP // width), text


def test_a_block_is_strided_by_the_size_of_the_sub_group():
    source = """kernel void k(global ushort *in, global uint *out) {
        ushort2 pair = intel_sub_group_block_read_us2(in + 3);
        intel_sub_group_block_write2(out, convert_uint2(pair.yx));
    }"""
    arguments = {"in": np.arange(67, dtype=np.uint16), "out": np.zeros(64, np.uint32)}
    assert replay_source(source, (32,), (32,), arguments).buffers["out"].tolist() == [*range(35, 67), *range(3, 35)]
