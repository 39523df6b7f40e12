"""The race detector on generated kernels, against a pairwise check of every access and against Oclgrind."""

from collections import defaultdict
from contextlib import ExitStack
from itertools import combinations
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.oclgrind import run_on_oclgrind
from support.properties import seeded
from support.replaying import replay_source

from lanelint.model import targets
from lanelint.model.hazards import Divergence, Race
from lanelint.runtime import replay, storage
from lanelint.runtime.races import trace

GROUP, GROUPS, WAVE, TRIPS, BYTES = 6, 3, 2, 2, 512
WIDTHS = {"uchar": 1, "ushort": 2, "uint": 4, "uint2": 8}
FLAGS = {"near": 1, "far": 2}
FIRST_LINE = 5
# These mean the same in C and in Python. `l` is the local id, `g` the group and `t` the trip.
INDICES = [
    "l",
    "l + 6 * g",
    "l + 6 * g + 18 * t",
    "(l + 1) % 6 + 6 * g",
    "(l ^ 1) + 6 * g",
    "l + t",
    "2 * l",
    "g",
    "40",
]
GUARDS = ["1", "1", "l == 0", "l == 4", "l < 2", "l % 2", "g == 1", "t == 1", "l + g == 0", "l == g + t"]
VALUES = ["7", "7", "l", "g + t", "l == 3"]


class Access(NamedTuple):
    kind: str
    memory: str
    type: str
    index: str
    guard: str
    value: str

    @property
    def width(self):
        return 4 if self.kind == "atomic" else WIDTHS[self.type]

    def __str__(self):
        space, type_ = "local" if self.memory == "near" else "global", self.type
        place = f"(({space} {'uint' if self.kind == 'atomic' else type_} *){self.memory})[{self.index}]"
        action = {
            "read": f"{{ {type_} unused = {place}; }}",
            "write": f"{place} = ({type_})({self.value});",
            "atomic": f"atomic_inc(&{place});",
        }
        return f"if ({self.guard}) {action[self.kind]}"


class Barrier(NamedTuple):
    name: str
    flags: int
    guard: str

    def __str__(self):
        return f"if ({self.guard}) {self.name}({self.flags});"


class Touch(NamedTuple):
    line: int
    access: Access
    group: int
    lane: int
    epoch: int
    wave_epoch: int
    byte: int | None


def programs(*barriers, guards=("1", "1", "g != 1", "t == 0")):
    choices = ["read", "write", "write", "atomic"], list(FLAGS), list(WIDTHS), INDICES, GUARDS, VALUES
    access = st.builds(Access, *map(st.sampled_from, choices))
    barrier = st.builds(Barrier, *map(st.sampled_from, (barriers, [3, 1, 2], guards)))
    return st.lists(st.one_of(access, access, barrier), min_size=2, max_size=7)


def launch_of(program):
    source = f"""kernel void k(global ulong *far) {{
        local ulong near[{BYTES // 8}];
        int l = get_local_id(0), g = get_group_id(0);
        for (int t = 0; t < {TRIPS}; t++) {{
    """
    source += "\n".join(map(str, program)) + "\n}}"
    return source, (GROUP,), (GROUP * GROUPS,), {"far": np.zeros(BYTES, "u1")}


def touches(program):
    """By memory and byte offset."""
    found = defaultdict(list)
    for group, lane in np.ndindex(GROUPS, GROUP):
        passed = defaultdict(int)
        for trip, position in np.ndindex(TRIPS, len(program)):
            step, names = program[position], {"l": lane, "g": group, "t": trip}
            if not eval(step.guard, names):
                continue
            if isinstance(step, Barrier):
                for memory, flag in FLAGS.items():
                    passed[step.name, memory] += bool(step.flags & flag)
                continue
            epochs = passed["barrier", step.memory], passed["sub_group_barrier", step.memory]
            for at in range(step.width):
                byte = eval(step.value, names) * (at % 4 == 0) if step.kind == "write" else None
                touch = Touch(FIRST_LINE + position, step, group, lane, *epochs, byte)
                found[step.memory, eval(step.index, names) * step.width + at].append(touch)
    return found


def is_race(a, b):
    kinds = {a.access.kind, b.access.kind}
    if kinds in ({"read"}, {"atomic"}):
        return False
    if a.group != b.group:
        return a.access.memory == "far"
    by_wave = a.lane // WAVE == b.lane // WAVE and a.wave_epoch != b.wave_epoch
    return a.lane != b.lane and a.epoch == b.epoch and not by_wave


def all_races(program):
    """Each as memory, offset, the two lines with their work-items, and whether it stores equal bytes."""
    return {
        (
            *place,
            frozenset((each.line, each.group, each.lane) for each in (a, b)),
            a.byte == b.byte is not None,
        )
        for place, found in touches(program).items()
        for a, b in combinations(found, 2)
        if is_race(a, b)
    }


def replayed_races(program):
    with mock.patch.dict(targets.known_targets(), narrow=targets.Target("narrow", WAVE, lockstep=False)):
        races = replay_source(*launch_of(program), target="narrow").hazards(Race)

    def sides(race):
        touches = race.first, race.second
        return frozenset(
            (each.access.site.span.line, each.item.group[0], each.item.local[0]) for each in touches
        )

    return {(race.object.name, race.offset, sides(race), race.same_value) for race in races}


def witnesses(races):
    return {race[:3] for race in races}


def line_pairs(races):
    return {frozenset(line for line, _, _ in sides) for _, _, sides, _ in races}


def harmful(races):
    return {memory for memory, _, _, same_value in races if not same_value}


STRATEGIES = {
    "plain": [],
    "folded": [(trace, "FOLD_AT", 0), (trace, "_EVENT_COST", 1 << 20)],
    "batched and paged": [(replay, "BATCH_ITEMS", 2 * GROUP), (storage, "_DENSE_BYTES", 0)],
    "folded in batches": [(trace, "FOLD_AT", 0), (trace, "_EVENT_COST", 1 << 11), (replay, "BATCH_ITEMS", 1)],
}


def races_with(strategy, program):
    with ExitStack() as stack:
        for patch in STRATEGIES[strategy]:
            stack.enter_context(mock.patch.object(*patch))
        return replayed_races(program)


@pytest.mark.parametrize("strategy", STRATEGIES)
@seeded(100)
@given(programs("barrier"))
def test_every_racing_pair_of_statements_is_found(strategy, program):
    found, expected = races_with(strategy, program), all_races(program)
    assert witnesses(found) <= witnesses(expected)
    assert line_pairs(found) == line_pairs(expected)
    assert harmful(found) == harmful(expected)


@pytest.mark.parametrize("strategy", ["plain", "folded"])
@seeded(100)
@given(programs("sub_group_barrier", "sub_group_barrier", "barrier"))
def test_sub_group_barriers_order_only_their_own_lanes(strategy, program):
    found, expected = races_with(strategy, program), all_races(program)
    assert witnesses(found) <= witnesses(expected)
    assert {race[0] for race in found} == {race[0] for race in expected}
    assert harmful(found) == harmful(expected)


@seeded(60)
@given(programs("barrier"))
def test_oclgrind_sees_the_same_races(program):
    verdict = run_on_oclgrind(*launch_of(program), same_value_races=True)
    assert bool(replayed_races(program)) == verdict.races, verdict.log[:1000]


@seeded(30)
@given(programs("barrier", guards=["1", "g == 1", "l < 3", "l < 6", "l + g < 7", "l % 2 == t", "l < 6 * t"]))
def test_oclgrind_sees_the_same_divergence(program):
    verdict = run_on_oclgrind(*launch_of(program))
    found = replay_source(*launch_of(program)).hazards(Divergence)
    # Oclgrind lets work-items meet at one barrier in different trips, which OpenCL forbids.
    by_trip = any(isinstance(step, Barrier) and step.guard == "l % 2 == t" for step in program)
    assert bool(found) == (verdict.diverges or by_trip), verdict.log[:1000]
