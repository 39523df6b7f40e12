"""The race detector on generated kernels, against a pairwise check of every access and against Oclgrind."""

from collections import defaultdict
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
from support.strategies import strategy

from lanelint.model import targets
from lanelint.model.hazards import Divergence, Race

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


def launch_of(program, entry="1"):
    """Only the work-items for which `entry` holds run the program."""
    source = f"""kernel void k(global ulong *far) {{
        local ulong near[{BYTES // 8}];
        int l = get_local_id(0), g = get_group_id(0);
        if ({entry}) for (int t = 0; t < {TRIPS}; t++) {{
    """
    source += "\n".join(map(str, program)) + "\n}}"
    return source, (GROUP,), (GROUP * GROUPS,), {"far": np.zeros(BYTES, "u1")}


def touches(program, entry):
    """By memory and byte offset."""
    found = defaultdict(list)
    for group, lane in np.ndindex(GROUPS, GROUP):
        passed = defaultdict(int)
        for trip, position in np.ndindex(TRIPS, len(program)):
            step, names = program[position], {"l": lane, "g": group, "t": trip}
            if not (eval(entry, names) and eval(step.guard, names)):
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


def all_races(program, entry="1"):
    """Each as memory, offset, the two lines with their work-items, and whether it stores equal bytes."""
    return {
        (
            *place,
            frozenset((each.line, each.group, each.lane) for each in (a, b)),
            a.byte == b.byte is not None,
        )
        for place, found in touches(program, entry).items()
        for a, b in combinations(found, 2)
        if is_race(a, b)
    }


def replayed_races(program, entry="1"):
    with mock.patch.dict(targets.known_targets(), narrow=targets.Target("narrow", WAVE, lockstep=False)):
        races = replay_source(*launch_of(program, entry), target="narrow").hazards(Race)

    def sides(race):
        touches = race.first, race.second
        return frozenset((each.access.site.span.line, each.item.group[0], each.item.local[0]) for each in touches)

    return {(race.object.name, race.offset, sides(race), race.same_value) for race in races}


def witnesses(races):
    return {race[:3] for race in races}


def line_pairs(races):
    return {frozenset(line for line, _, _ in sides) for _, _, sides, _ in races}


def harmful(races):
    return {memory for memory, _, _, same_value in races if not same_value}


@pytest.mark.parametrize(
    "names", ["plain", "folded", "batched paged", "batched seldom-folded", "split tabulated-in-parts"]
)
@seeded(70)
@given(programs("barrier"))
def test_every_racing_pair_of_statements_is_found(names, program):
    with strategy(names):
        found, expected = replayed_races(program), all_races(program)
    assert witnesses(found) <= witnesses(expected)
    assert line_pairs(found) == line_pairs(expected)
    assert harmful(found) == harmful(expected)


@seeded(70)
@given(programs("barrier"), st.sampled_from(["l % 3 == 0", "g == 1", "l + g < 3"]))
def test_races_among_packed_work_items(program, entry):
    program = [step for step in program if isinstance(step, Access)]
    with strategy("packed"):
        found, expected = replayed_races(program, entry), all_races(program, entry)
    assert witnesses(found) <= witnesses(expected)
    assert line_pairs(found) == line_pairs(expected)


@pytest.mark.parametrize("names", ["plain", "folded"])
@seeded(70)
@given(programs("sub_group_barrier", "sub_group_barrier", "barrier"))
def test_sub_group_barriers_order_only_their_own_lanes(names, program):
    with strategy(names):
        found, expected = replayed_races(program), all_races(program)
    assert witnesses(found) <= witnesses(expected)
    assert {race[0] for race in found} == {race[0] for race in expected}
    assert harmful(found) == harmful(expected)


@seeded(40)
@given(programs("barrier"))
def test_oclgrind_sees_the_same_races(program):
    verdict = run_on_oclgrind(*launch_of(program), same_value_races=True)
    assert bool(replayed_races(program)) == verdict.races, verdict.log[:1000]


@seeded(25)
@given(programs("barrier", guards=["1", "g == 1", "l < 3", "l < 6", "l + g < 7", "l % 2 == t", "l < 6 * t"]))
def test_oclgrind_sees_the_same_divergence(program):
    verdict = run_on_oclgrind(*launch_of(program))
    found = replay_source(*launch_of(program)).hazards(Divergence)
    # Oclgrind lets work-items meet at one barrier in different trips, which OpenCL forbids.
    by_trip = any(isinstance(step, Barrier) and step.guard == "l % 2 == t" for step in program)
    assert bool(found) == (verdict.diverges or by_trip), verdict.log[:1000]
