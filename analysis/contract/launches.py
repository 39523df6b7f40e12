"""The group shapes that a kernel's ids, arrays and constants suggest."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise, product
from typing import NamedTuple

from lanelint.analysis.contract.assertions import at_the_corners
from lanelint.analysis.contract.extents import WithoutWraps
from lanelint.analysis.smt.soft import Wishes
from lanelint.analysis.smt.solver import Solver
from lanelint.analysis.symbolic.execution import summarize
from lanelint.analysis.symbolic.printer import can_be_spelt
from lanelint.analysis.symbolic.summary import Guard, Premise, Shape, Summary, Touch
from lanelint.analysis.terms import logic
from lanelint.analysis.terms.nodes import Int, Role, Term, TooLarge, has_role, polynomial, subterms
from lanelint.analysis.terms.rewriting import WrapResolver
from lanelint.model import ir, walk
from lanelint.model.ir import Ask
from lanelint.model.launch import Launch, Triple, triple
from lanelint.model.targets import Target

LARGEST_GUESS = 1024
_MOST_SUGGESTED = 5
_MOST_EXACT = 2
_SMALLEST_PART = 16  # elements; stores that are nearer to each other fill a halo
_TOTAL = 3  # votes under this axis are for the global size in dimension 0
_SMALLEST_TOTAL, _LARGEST_TOTAL = 64, 1 << 24
_USUAL: dict[int, list[tuple[int, ...]]] = {
    1: [(256,), (128,), (64,)],
    2: [(16, 16), (8, 8), (32, 8), (32, 32), (64, 4)],
    3: [(8, 4, 4), (4, 4, 4), (8, 4, 2), (8, 8, 8)],
}
# How strongly each kind of evidence speaks for a size.
_TILE, _CAPACITY, _STRIDE, _HINT = 8, 4, 3, 1


class Questions:
    """What a kernel asks about its launch."""

    def __init__(self, kernel: ir.Kernel) -> None:
        inputs = (value for each in walk.statements(kernel.body) for value in walk.inputs(each))
        parts = list(walk.subexpressions(*inputs))
        self._asked = {each for each in parts if isinstance(each, ir.Query)}
        cooperates = walk.contains(kernel.body, ir.Barrier, ir.Collective) or any(
            each.space is ir.Space.LOCAL for each in kernel.objects
        )
        self.group_axes = self._axes(Ask.GROUP_ID, Ask.GLOBAL_ID)
        self.local_axes = self._axes(Ask.LOCAL_ID) or self._axes(Ask.GLOBAL_ID) or self._axes(Ask.LINEAR_ID)
        if self._axes(Ask.LINEAR_ID) and 0 in self._axes(Ask.GLOBAL_ID):  # the lanes of a wave lie along this axis
            self.local_axes = sorted({0, *self.local_axes})
        if not self.local_axes and walk.contains(kernel.body, ir.Barrier):  # it is meant for several work-items
            self.local_axes = [0]
        self.dimensions = 1 + max((*self.local_axes, *self.group_axes), default=0)
        # Such a kernel sees only its global id, so any way of grouping it is the same.
        self.ignores_groups = not cooperates and not self._axes(
            Ask.LOCAL_ID, Ask.LINEAR_ID, Ask.GROUP_ID, Ask.LOCAL_SIZE, Ask.FULL_LOCAL_SIZE, Ask.NUM_GROUPS
        )
        self.may_be_one_group = not self._axes(Ask.GROUP_ID, Ask.NUM_GROUPS, Ask.GLOBAL_SIZE)
        # As `this_grid().thread_rank()` does. That suits a grid of any shape, and so speaks for none.
        self.flattens_grid = len(self.group_axes) == 3 and {0, 1} <= set(self._axes(Ask.NUM_GROUPS))
        self.asks_size = bool(self._axes(Ask.GLOBAL_SIZE))
        self.uses_waves = bool(self._axes(Ask.WAVE_SIZE)) or any(
            isinstance(each, ir.Barrier | ir.Collective) and each.among is ir.Scope.WAVE
            for each in walk.statements(kernel.body)
        )
        is_told_apart = (bool(self._axes(Ask.WAVE_SIZE)) and not self._sees_only_lane(parts)) or any(
            isinstance(each, ir.Barrier) and each.among is ir.Scope.GROUP for each in walk.statements(kernel.body)
        )
        self.may_be_one_wave = self.uses_waves and not is_told_apart

    def _sees_only_lane(self, parts: list[ir.Expr]) -> bool:
        """Whether every wave of a group would do just the same."""
        if self._axes(Ask.LOCAL_ID, Ask.GLOBAL_ID):
            return False
        rank = ir.Query(Ask.LINEAR_ID)
        operands = rank, ir.Query(Ask.WAVE_SIZE)
        lanes = (each for each in parts if isinstance(each, ir.Apply) and each.operation == "rem")
        return parts.count(rank) == sum(each.operands == operands for each in lanes)

    def _axes(self, *asks: Ask) -> list[int]:
        return sorted({each.dimension for each in self._asked if each.ask in asks})


class Guess(NamedTuple):
    local_size: Triple
    is_last_resort: bool = False  # a single wave, which only the size of an array can justify
    num_groups: int | None = None  # in dimension 0, if constants suggest the global size
    is_suggested: bool = True  # by the kernel, and not merely usual
    wastes_array: bool = False  # it writes at most half of an array that the local ids index


def guess_local_sizes(
    kernel: ir.Kernel, questions: Questions, axes: list[int], target: Target, known: Mapping[str, float]
) -> list[Guess]:
    """The likeliest first. A group has several work-items only along `axes`."""
    if not axes:
        return [Guess((1, 1, 1))]

    def placed(sizes: tuple[int, ...]) -> Triple:
        return triple([dict(zip(axes, sizes, strict=False)).get(axis, 1) for axis in range(3)])

    usual = [placed(each) for each in _USUAL[len(axes)]]
    votes, filled = _votes(kernel, questions, axes, target, known)
    if stated := kernel.collective_size:
        # Each wave or row of a larger group may run a collective of its own.
        seems_larger = any(size > stated[0] and weight >= _CAPACITY for size, weight in votes[0].items())
        is_per_wave = math.prod(stated) == target.wave_size and seems_larger
        if not is_per_wave and all(axis == 0 or stated[axis] > 1 for axis in axes):
            return [Guess(triple(stated))]
        votes[0][stated[0]] += _TILE
    if filled and all(each.shape == (1, 1, 1) for each in filled) and not any(votes[axis] for axis in axes):
        return [Guess((1, 1, 1))]  # the last of a family of kernels, with one for each size of group
    if questions.ignores_groups:
        return _with_totals([Guess(usual[0])], votes[_TOTAL], may_shrink=True)
    if questions.uses_waves and len(axes) > 1 and axes[0] == 0:  # each row is likely to be a wave
        votes[0][target.wave_size] += _CAPACITY
    bound = kernel.largest_group[1] if kernel.largest_group else None
    largest = min(LARGEST_GUESS, bound or LARGEST_GUESS)
    if bound and len(axes) <= 2:  # the group is likely to be as large as it may be
        row = 1 if len(axes) == 1 else next((size for size, _ in votes[axes[0]].most_common(1)), target.wave_size)
        votes[axes[-1]][max(largest // row, 1)] += _CAPACITY
    choices = [
        [size for size, _ in votes[axis].most_common(4)] or sorted({each[axis] for each in usual}) for axis in axes
    ]

    def merit(size: Triple) -> tuple[int, bool, bool, int]:
        total = math.prod(size)
        return (
            -sum(votes[axis][size[axis]] for axis in axes) - _TILE * (total == bound),
            total.bit_count() != 1,
            size not in usual,
            abs(total - 256),
        )

    suggested = sorted((placed(each) for each in product(*choices) if math.prod(each) <= largest), key=merit)
    suggested = [each for each in suggested if merit(each)[0]][:_MOST_SUGGESTED]
    exact = list(dict.fromkeys(each.shape for each in filled if 1 < math.prod(each.shape) <= largest))[:_MOST_EXACT]
    hinted = [triple(kernel.hinted_local_size)] if kernel.hinted_local_size else []
    stated_sizes = [*hinted, *suggested[:1], *exact, *suggested[1:]]  # an exact fit may include padding
    sizes = [*stated_sizes, *usual]
    # An array or a launch bound that is made for many waves speaks against a single one.
    many = (size for size, weight in votes[axes[0]].items() if weight >= _CAPACITY and size >= 4 * target.wave_size)
    may_be_one_wave = questions.may_be_one_wave and not any(many)
    sizes += [placed((target.wave_size,))] * may_be_one_wave

    def is_last_resort(size: Triple) -> bool:
        is_stated = all(votes[axis][size[axis]] >= _TILE for axis in axes) or size in hinted
        is_stated |= size in exact and len(axes) > 1
        return math.prod(size) <= target.wave_size and not is_stated and not may_be_one_wave

    fitting = [each for each in dict.fromkeys(sizes) if 1 < math.prod(each) <= largest] or [placed((largest,))]
    guesses = [
        Guess(
            each,
            is_last_resort(each),
            is_suggested=each in stated_sizes,
            wastes_array=any(array.is_half_used_by(each) for array in filled),
        )
        for each in fitting
    ]
    fewest = target.wave_size if questions.uses_waves else 1  # code for waves seldom runs on part of one
    guesses.sort(key=lambda each: (each.is_last_resort, math.prod(each.local_size) < fewest))
    return _with_totals(guesses, votes[_TOTAL], may_shrink=False)


def fit_to_premises(
    kernel: ir.Kernel, launch: Launch, target: Target, known: Mapping[str, float], solver: Solver
) -> tuple[Triple, Triple]:
    """The local size and number of groups that are nearest to the launch's and meet the kernel's assertions."""
    last = max(at for at, each in enumerate(kernel.body) if walk.contains([each], ir.Assume))
    kernel = replace(kernel, body=kernel.body[: last + 1])  # they tend to come first
    with suppress(TooLarge):
        summary = summarize(kernel, Shape((None, None, None), (None, None, None), launch.dimensions), target, known)
        sizes = [*summary.local_size, *summary.num_groups]
        stated = [each.holds for each in summary.all(Premise) if can_be_spelt(each.holds)]
        premises = [WrapResolver().condition(each) for each in (*stated, *at_the_corners(summary))]
        wishes = Wishes(solver, premises, [each for each in sizes if isinstance(each, Term)])
        if wishes.answer.possible:
            wishes.grant_each(
                [logic.eq(*pair) for pair in zip(sizes, (*launch.local_size, *launch.num_groups), strict=True)]
            )
            wishes.grant(logic.le(launch.local_size[0] // 4, sizes[0]))
            wishes.keep_small(summary.num_groups, (4, 64, 4096))
            values = [wishes.answer.value(each) for each in sizes]
            return triple(values[:3]), triple(values[3:])
    return launch.local_size, launch.num_groups


def _with_totals(guesses: list[Guess], totals: Counter[int], *, may_shrink: bool) -> list[Guess]:
    """Second in line come the launches whose global size is one that constants suggest."""
    x, y, z = guesses[0].local_size
    widths = [(math.gcd(x, total) if may_shrink else x, total) for total, _ in totals.most_common(2)]
    fitted = [Guess((width, y, z), num_groups=total // width) for width, total in widths if total % width == 0]
    return [guesses[0], *fitted, *guesses[1:]]


class _Filled(NamedTuple):
    """A local array, or a group's row of a buffer, that this shape fills with one element for each work-item."""

    shape: Triple
    is_only_write: bool

    def is_half_used_by(self, size: Triple) -> bool:
        return self.is_only_write and 2 * math.prod(size) <= math.prod(self.shape) <= LARGEST_GUESS


def _filled_arrays(summary: Summary) -> Iterator[_Filled]:
    plain, wraps = WithoutWraps(), WrapResolver()
    lanes = {lane: axis for axis, lane in enumerate(summary.local_id) if isinstance(lane, Term)}
    offsets = {each: plain(wraps(each.offset)) for each in summary.all(Touch) if each.access.mode.writes}
    for touch, offset in offsets.items():
        monomials, constant = polynomial(offset)
        steps, size = dict(monomials), touch.memory.size
        if touch.memory.space is not ir.Space.LOCAL:
            size = steps.pop(row, None) if isinstance(row := summary.group_id[0], Term) else None
        is_guarded = any(has_role(each, Role.LOCAL_ID) and not has_role(each, Role.GROUP_ID) for each in touch.path)
        if not size or is_guarded or constant or set(steps) != set(lanes) or min(steps.values(), default=0) <= 0:
            continue
        ordered = sorted(steps, key=steps.__getitem__)
        spans = [*(steps[each] for each in ordered[1:]), size]
        fewest = 1 if len(lanes) == 1 and touch.memory.space is ir.Space.LOCAL else 2
        if all(
            span % steps[lane] == 0 and span >= fewest * steps[lane] for lane, span in zip(ordered, spans, strict=True)
        ):
            extents = {lanes[lane]: span // steps[lane] for lane, span in zip(ordered, spans, strict=True)}
            is_only_write = all(other is offset for each, other in offsets.items() if each.memory is touch.memory)
            yield _Filled(triple([extents.get(axis, 1) for axis in range(3)]), is_only_write)


def _votes(
    kernel: ir.Kernel, questions: Questions, axes: list[int], target: Target, known: Mapping[str, float]
) -> tuple[list[Counter[int]], list[_Filled]]:
    """Reads the indices of a run in which the size of the group is unknown."""
    local, groups = ([None if axis in each else 1 for axis in range(3)] for each in (axes, questions.group_axes))
    votes: list[Counter[int]] = [Counter() for _ in range(_TOTAL + 1)]
    try:
        summary = summarize(
            kernel,
            Shape((local[0], local[1], local[2]), (groups[0], groups[1], groups[2]), questions.dimensions),
            target,
            known,
            is_rough=True,
        )
        evidence, filled = list(dict.fromkeys(_evidence(summary))), list(_filled_arrays(summary))
    except TooLarge:
        return votes, []
    for axis, size, weight in evidence:
        if 1 < size <= (_LARGEST_TOTAL if axis == _TOTAL else LARGEST_GUESS):
            votes[axis][size] += weight
    return votes, filled


def _evidence(summary: Summary) -> Iterator[tuple[int, int, int]]:
    """The axis, a size for it, and the weight."""
    wraps, plain = WrapResolver(), WithoutWraps()
    lanes = [(axis, lane) for axis, lane in enumerate(summary.local_id) if isinstance(lane, Term)]
    for record in summary.records:
        if not isinstance(record, Touch | Guard):
            continue
        value = plain(wraps(record.terms[0]))
        for term in subterms(value):
            monomials, constant = polynomial(term.operands[0] if term.operation in ("le", "mod", "rem") else term)
            for axis, lane in lanes:
                if not (step := abs(monomials.get(lane, 0))):
                    continue
                if term.operation == "le" and len(monomials) == 1:  # `id < 64` may halve the group, or span it
                    edge = 1 - constant if monomials[lane] > 0 else constant
                    yield from ((axis, size, _HINT) for size in (edge, 2 * edge))
                elif term.operation in ("mod", "rem") and isinstance(ring := term.operands[1], int):
                    yield axis, ring // step, _HINT
                elif term.operation == "sum":
                    yield from ((axis, size, weight) for size, weight in _strides(summary, axis, monomials, step))
        if isinstance(record, Touch) and record.memory.space is ir.Space.LOCAL and record.memory.size:
            yield from _capacities(record, value, lanes)
        if isinstance(record, Touch):
            yield from ((_TOTAL, total, _HINT) for total in _totals(summary, record, value))
    yield from ((axis, size, _TILE) for axis, size in _parts(summary))


def _parts(summary: Summary) -> Iterator[tuple[int, int]]:
    """Where everyone stores at `a[id]` and at `a[id + 32]`, the array is cut into parts for groups of 32."""
    wraps, plain = WrapResolver(), WithoutWraps()
    starts: dict[tuple[ir.MemoryObject, int, int], set[int]] = defaultdict(set)
    for touch in summary.all(Touch):
        is_store = touch.memory.space is ir.Space.LOCAL and touch.access.mode is ir.Mode.WRITE
        if is_store and not any(has_role(each, Role.LOCAL_ID) for each in touch.path):
            monomials, constant = polynomial(plain(wraps(touch.offset)))
            for axis, lane in enumerate(summary.local_id):
                if list(monomials) == [lane] and isinstance(lane, Term):
                    starts[touch.memory, axis, abs(monomials[lane])].add(constant)
    for (_, axis, step), constants in starts.items():
        size = min((later - earlier for earlier, later in pairwise(sorted(constants))), default=0) // step
        if size >= _SMALLEST_PART:
            yield axis, size


def _totals(summary: Summary, touch: Touch, offset: Int) -> Iterator[int]:
    """What steps over every global id: a loop's trip, a constant, or the end of an array."""
    monomials, constant = polynomial(offset)
    ids = polynomial(summary.global_id[0])[0]
    steps = {monomials.get(term, 0) for term in ids}
    if len(ids) == 2 and len(steps) == 1 and (step := steps.pop()) > 0:
        strides = [
            scale for term, scale in monomials.items() if term.operation == "symbol" and term.detail.role is Role.TRIP
        ]
        yield from (
            each // step for each in (*strides, constant) if each % step == 0 and each // step >= _SMALLEST_TOTAL
        )
        yield (touch.memory.size or 0) // step


def _strides(summary: Summary, axis: int, monomials: Mapping[Term, int], step: int) -> Iterator[tuple[int, int]]:
    """What steps over the whole group: the group id, a loop's trip, or the next axis."""
    for term, scale in monomials.items():
        if term.operation != "symbol" or scale % step:
            continue
        size = abs(scale) // step
        if term is summary.group_id[axis]:
            yield from ((size, _TILE), (size // 2, _HINT), (size // 4, _HINT))
        elif term.detail.role is Role.TRIP:
            yield size, _STRIDE
        elif term in summary.local_id[axis + 1 : axis + 2]:
            yield from _without_padding(size, _STRIDE)


def _without_padding(size: int, weight: int) -> Iterator[tuple[int, int]]:
    """An extent may include a halo or padding."""
    whole = 1 << max(size.bit_length() - 1, 0)
    yield size, weight - (size != whole)
    yield whole, weight


def _capacities(touch: Touch, offset: Int, lanes: list[tuple[int, Term]]) -> Iterator[tuple[int, int, int]]:
    """The largest size at which an access that the local id does not guard stays in its array."""
    monomials, constant = polynomial(offset)
    steps = {axis: monomials[lane] for axis, lane in lanes if lane in monomials}
    if not steps or any(
        has_role(each, Role.LOCAL_ID) and not has_role(each, Role.GROUP_ID, Role.TRIP) for each in touch.path
    ):
        return
    axis = max(steps, key=lambda each: abs(steps[each]))
    if any(has_role(term, Role.TRIP) and abs(scale) >= abs(steps[axis]) for term, scale in monomials.items()):
        return  # a loop fills the rest
    room = (touch.memory.size or 0) - touch.access.size - constant if steps[axis] > 0 else constant
    size = room // abs(steps[axis]) + 1
    yield from ((axis, each, weight) for each, weight in _without_padding(size, _CAPACITY))
    yield axis, size // 2, _HINT
