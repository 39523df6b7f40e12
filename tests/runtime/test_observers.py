"""Divergent barriers, bounds, unwritten local memory and the step budget."""

import numpy as np
import pytest
from support.arguments import LocalBytes
from support.replaying import replay_source
from support.strategies import strategy

from lanelint.model.hazards import Divergence, OutOfBounds, Race, UninitializedRead

HEAD = """void sync(void) { barrier(1); }
constant int TABLE[4] = {1, 2, 3, 4};
kernel void k(global int *out, global int *sized, local int *scratch, int n) {
    local int tile[16];
    int l = get_local_id(0), g = get_group_id(0), i = get_global_id(0);
"""


@pytest.fixture(autouse=True, params=["plain", "packed paged batched"])
def _each_strategy(request):
    with strategy(request.param):
        yield


def run(body, group=8, items=16, **options):
    arguments = {"sized": np.zeros(16, "i4"), "scratch": LocalBytes(32), "n": np.int32(3)}
    return replay_source(HEAD + body + "}", (group,), (items,), arguments, **options)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("if (l < 4) barrier(1);", "ended"),
        ("if (i == 12) return; barrier(1);", "ended"),
        ("for (int t = 0; t < l; t++) barrier(1);", "ended"),
        ("if (l & 1) barrier(1); else barrier(1);", "elsewhere"),
        ("if (l & 1) sync(); else sync();", "elsewhere"),
        ("for (int t = 0; t < 2; t++) if (l % 2 == t) barrier(1);", "trip"),
        ("barrier(1 + l % 2);", "arguments"),
        ("out[i] = work_group_broadcast(l, l);", "arguments"),
        ("async_work_group_copy(tile, sized, l, 0);", "arguments"),
        ("if (l) out[i] = work_group_reduce_add(l);", "ended"),
        ("if (l) sub_group_barrier(1);", "ended"),
    ],
)
def test_divergence(body, cause):
    (found,) = run(body).outcome.hazards
    assert isinstance(found, Divergence)
    assert found.cause == cause
    assert found.waiting.group == found.other.group
    assert found.waiting.local != found.other.local


@pytest.mark.parametrize(
    "body",
    [
        "if (g) barrier(1); else sync();",
        "if (g == 1) return; barrier(1);",
        "for (int t = 0; t < g + n; t++) barrier(1);",
        "for (int t = 0; t < l; t++) out[i]++; barrier(1);",
        "for (int t = 0; t < 3; t++) { barrier(1); if (l == t) continue; out[i]++; }",
        "if (l < 1000) barrier(1 + l / 1000);",
        "barrier(1 + g % 2);",
        "if (l >= 32) sub_group_barrier(1); barrier(1);",
        "for (int t = 0; t < get_sub_group_id(); t++) sub_group_barrier(1);",
    ],
)
@pytest.mark.parametrize("items", [128, 100])
def test_barriers_that_all_reach_are_silent(body, items):
    assert run(body, group=64, items=items).outcome.hazards == []


@pytest.mark.parametrize(
    ("body", "name", "offset"),
    [
        ("tile[l + 9] = 1;", "tile", 64),
        ("tile[l - 1] = 1;", "tile", -4),
        ("scratch[l + 1] = 1;", "scratch", 32),
        ("out[i] = sized[i + 1];", "sized", 64),
        ("out[i] = TABLE[l];", "TABLE", 16),
        ("int own[2]; own[2] = 1;", "own", 8),
        ("int own[3] = {0}; out[i] = own[n];", "own", 12),
        ("out[i] = vload4(0, sized + 13).x;", "sized", 52),
        ("atomic_inc(sized + 16);", "sized", 64),
        ("out[i] = *(l ? out + i : sized - 2);", "sized", -8),
        ("async_work_group_copy(tile, out, 17, 0);", "tile", 64),
    ],
)
def test_out_of_bounds(body, name, offset):
    (found,) = run(body).outcome.hazards
    assert isinstance(found, OutOfBounds)
    assert (found.object.name, found.offset) == (name, offset)


@pytest.mark.parametrize(
    "body",
    [
        "if (l) tile[l - 1] = 1;",
        "out[i] = l < 4 ? TABLE[l] : 0;",
        "out[i] = l < 4 && TABLE[l];",
        "local int *end = tile + 16; end[-1 - l] = 1;",
        "out[1000000 * i - 77] = 1;",
    ],
)
def test_accesses_within_bounds_are_silent(body):
    assert run(body).outcome.hazards == []


HALF_WRITTEN = "if (l < 4) tile[l] = l; barrier(1); int x = tile[l];"


@pytest.mark.parametrize(
    ("body", "used_as"),
    [
        ("out[i] = 2 * x + 1;", "store"),
        ("if (x) out[i] = 1;", "branch"),
        ("out[i] = sized[x];", "address"),
        ("atomic_add(out, x);", "store"),
        ("scratch[l] = x; barrier(1); out[i] = scratch[7 - l];", "store"),
        ("int own[2]; own[l & 1] = x; out[i] = own[l & 1];", "store"),
        ("int y = 0; for (int t = 0; t < l; t++) y += x; out[i] = y;", "store"),
        ("out[i] = work_group_reduce_add(x);", "store"),
        ("out[i] = work_group_broadcast(x, 5);", "store"),
        ("scratch[l] = 0; atomic_add(scratch + l, x); out[i] = scratch[l];", "store"),
        ("async_work_group_copy(out + 8 * g, tile, 8, 0);", "store"),
    ],
)
def test_unwritten_local_memory_that_is_used(body, used_as):
    found = run(HALF_WRITTEN + body).outcome.hazards[0]
    assert isinstance(found, UninitializedRead)
    assert (found.object.name, found.used_as) == ("tile", used_as)
    assert found.offset >= 16


def test_a_counter_that_was_never_cleared():
    (found,) = run("atomic_inc(tile); barrier(1); out[i] = tile[0];").outcome.hazards
    assert isinstance(found, UninitializedRead)


@pytest.mark.parametrize(
    "body",
    [
        "",
        "if (l < 4) out[i] = x;",
        "out[i] = l < 4 ? x : 0;",
        "out[i] = x * (l < 4);",
        "if (l < 4 && x) out[i] = 1;",
        "if (l >= 4) x = 0; out[i] = x;",
        "scratch[l] = x; scratch[l] = 1; out[i] = scratch[l];",
        "atomic_xchg(tile + l, 1); out[i] = tile[l];",
        "out[i] = work_group_broadcast(x, 2);",
        "int sum = work_group_scan_inclusive_add(x); if (l < 4) out[i] = sum;",
        "int2 pair = (int2)(x, 1); out[i] = pair.y;",
    ],
)
def test_unwritten_local_memory_that_is_dropped_is_silent(body):
    assert run(HALF_WRITTEN + body).outcome.hazards == []


@pytest.mark.parametrize(
    "loop", ["for (;;);", "while (l) out[i]++;", "while (!atomic_or(out, 0));", "while (n) barrier(1);"]
)
def test_an_endless_loop_ends_at_the_step_budget(loop):
    assert run(loop, steps=500).outcome.stopped == "the step budget ran out in the loop on line 6"


def test_a_race_names_the_trips_of_its_accesses():
    (race,) = run("for (int t = 0; t < 2; t++) if (l < 2) tile[l + t] = l;").outcome.hazards
    assert (race.first.trips, race.second.trips) == ((("t", 0),), (("t", 1),))


def test_races_before_the_budget_ran_out_are_kept():
    outcome = run("tile[0] = l; for (;;);", steps=500).outcome
    assert outcome.stopped
    assert {hazard.object.name for hazard in outcome.hazards} == {"tile"}


def test_inputs_that_break_an_assumption_show_nothing():
    outcome = run("tile[0] = l; __builtin_assume(n > 3);").outcome
    assert (outcome.broken.text, outcome.hazards) == ("n > 3", [])


@pytest.mark.parametrize(
    ("body", "kinds"),
    [
        ("if (l > 3) return; tile[0] = l; barrier(1);", {Divergence, Race}),
        ("barrier(1); tile[0] = l; if (l) barrier(1);", {Divergence, Race}),
        ("tile[l] = l; if (l) barrier(1); out[i] = tile[l ^ 1];", {Divergence}),
        ("tile[l] = l; if (l) barrier(1); out[i] = tile[l ^ 1]; barrier(1);", {Divergence}),
    ],
)
def test_a_divergence_hides_only_the_races_after_it(body, kinds):
    assert set(map(type, run(body).outcome.hazards)) == kinds
