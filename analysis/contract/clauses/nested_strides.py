"""Nested strides

Each stride that an argument sets spans all that the smaller ones reach.

```c
if (x < w && y < h) out[y * pitch + x] = v;    // pitch >= w
```

Where that cannot be put as an inequality, a proof says it in words, of arguments that bound no loop or guard.
It does so too for the members of a struct that is passed by address.

It never applies when the argument is itself the bound of another id: `out[y * h + x]` is a race. Where two arguments
bound one id, as a width and a count of its blocks do, a race that a larger stride removes is undecided.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import gcd

from lanelint.analysis.contract.clause import Clause
from lanelint.analysis.contract.suspect import Inputs, Suspect
from lanelint.analysis.contract.uses import Uses, is_fixed, names_in
from lanelint.analysis.proof.prover import Assumption
from lanelint.analysis.symbolic.printer import can_be_spelt
from lanelint.analysis.symbolic.summary import Touch
from lanelint.analysis.terms import logic
from lanelint.analysis.terms.nodes import (
    Bool,
    Int,
    Role,
    Term,
    add,
    factors,
    has_role,
    is_a,
    mul,
    polynomial,
    product,
    subterms,
    unknowns,
)
from lanelint.model import ir
from lanelint.model.faults import Kind

_WIDEST_STEP = 1 << 16
_FARTHEST = 1 << 42
_ALIGNMENT = 16  # also the elements that one work-item may handle side by side
_ROOMY_SIZE = 64
# Products of these differ however they are combined, where the order of the strides is not known.
_PRIMES = (4099, 16411, 1031, 8209, 32771, 2053, 12289, 6151)


class NestedStrides(Clause):
    rank = 30

    def assumptions(self, uses: Uses) -> list[Assumption]:
        return uses.stated(condition for touch in uses.shared for condition in _pitches(uses, touch))

    def about_buffers(self, uses: Uses, conditions: Sequence[Bool]) -> Iterator[Assumption]:
        """Where no inequality says it: with room enough, two addresses are equal only if each stride's index is."""
        yield from _among_members(uses, conditions)
        for distance in _distances(conditions):
            steps = _steps_by_stride(distance, uses.roles.strides - uses.roles.positions)
            if steps and all({each.is_twin for each in unknowns(count)} == {True, False} for count in steps.values()):
                names = sorted({each.name for stride in steps for each in unknowns(stride)})
                verb = "each span" if names[1:] else "spans"
                text = f"{' and '.join(f'`{each}`' for each in names)} {verb} all that the other indices reach"
                yield Assumption(text, logic.all_of(map(logic.is_zero, steps.values())))
                return

    def inputs(self, suspect: Suspect) -> Iterator[Inputs]:
        if suspect.fault.kind is Kind.DEADLOCK:  # no address bears on it
            return
        strides, launch = suspect.strides, suspect.launch
        others = [each for each in suspect.sizes if each not in strides]
        text = "each stride spans the smaller ones"
        orders = list(dict.fromkeys([tuple(strides), tuple(strides[::-1])])) if strides else []
        spreads = [_nested(each) for each in orders]
        if len(strides) > 1:
            spreads.append({each: 4 * _PRIMES[at % len(_PRIMES)] for at, each in enumerate(strides)})
        yield from (Inputs(text, each) for each in spreads)
        # A size that also bounds a loop or a guard may be what the next stride is made of.
        widest = _ALIGNMENT * max(launch.global_size)
        for size in (_ROOMY_SIZE, launch.local_size[0], widest) if others else ():
            yield from (Inputs(text, dict.fromkeys(others, size) | each) for each in spreads or [{}])
        yield from (Inputs(text, {each: widest}) for each in suspect.rows if each.name in suspect.roles.paired)
        for order in (suspect.sizes, suspect.sizes[::-1]) if len(suspect.sizes) > 1 else ():
            yield Inputs(text, {each: (2 * max(launch.global_size)) ** rank for rank, each in enumerate(order)})
            if others:
                yield Inputs(text, _nested(order))


def _distances(conditions: Sequence[Bool]) -> Iterator[Int]:
    """What the conditions hold near zero, from both sides."""
    parts = [part for each in conditions for part in logic.conjuncts(each) if is_a(part, "le", "eq")]
    limited = [polynomial(each.operands[0])[0] for each in parts if each.operation == "le"]
    for part in parts:
        if part.operation == "eq" or polynomial(mul(part.operands[0], -1))[0] in limited:
            yield part.operands[0]


def _steps_by_stride(distance: Int, strides: set[str]) -> dict[Int, Int]:
    """Empty if a stride is anything but a factor, as under a wrap-around."""
    steps: dict[Int, Int] = {}
    for term, scale in polynomial(distance)[0].items():
        own = [each for each in factors(term) if each.operation == "symbol" and names_in([each]) & strides]
        rest = [each for each in factors(term) if each not in own]
        if any(each.name in strides for factor in rest if factor.operation != "call" for each in factor.unknowns):
            return {}
        if own:
            steps[product(own)] = add(steps.get(product(own), 0), product(rest, scale))
    return steps


def _nested(strides: Sequence[ir.Argument]) -> dict[ir.Argument, int]:
    """Each as far beyond the one before as the types allow."""
    room = min(_FARTHEST, *(each.type.highest for each in strides))
    step = int(min(room ** (1 / len(strides)), _WIDEST_STEP)) // _ALIGNMENT * _ALIGNMENT or _ALIGNMENT
    return {each: step ** (rank + 1) for rank, each in enumerate(strides)}


def _pitches(uses: Uses, touch: Touch) -> Iterator[Bool]:
    (_, inner), *outer = _levels(uses, touch).items()
    span = uses.highest(inner, touch)
    for stride, steps in outer:
        if span is None:
            return
        if not is_a(stride, "power") and uses.roles.crossed.isdisjoint(names_in(uses.arguments_in(stride))):
            unit = gcd(*polynomial(steps)[0].values())
            yield logic.le(add(span, touch.access.size), mul(stride, unit))
        reach = uses.highest(steps, touch)
        span = None if reach is None else add(span, mul(stride, reach))


def _levels(uses: Uses, touch: Touch) -> dict[Int, Int]:
    """The varying part of an offset by the stride that multiplies it, innermost first."""
    monomials, constant = polynomial(uses.plain(touch.offset))
    levels: dict[Int, Int] = {1: max(constant, 0)}
    for term, scale in monomials.items():
        if not can_be_spelt(term):
            stride = product(each for each in factors(term) if is_fixed(each))
            steps = product((each for each in factors(term) if not is_fixed(each)), scale)
            levels[stride] = add(levels.get(stride, 0), steps)

    def rank(stride: Int) -> tuple[int, ...]:
        if not isinstance(stride, Term):
            return (0,)
        steps, summary = levels[stride], uses.summary
        ids = zip(summary.local_id, summary.group_id, strict=True)
        axes = [axis for axis, pair in enumerate(ids) if unknowns(*pair) & unknowns(steps)]
        is_local = has_role(steps, Role.LOCAL_ID) or not axes
        names = {each.name for each in stride.unknowns}
        declared = max(at for at, each in enumerate(summary.kernel.arguments) if each.name in names)
        return len(factors(stride)), is_local, min(axes, default=-1), declared

    return {stride: levels[stride] for stride in sorted(levels, key=rank)}


def _among_members(uses: Uses, conditions: Sequence[Bool]) -> Iterator[Assumption]:
    """Of a struct that is passed by address. As for arguments, a member that is itself a bound is no free stride."""
    for memory, loads in uses.loads_in(conditions).items():
        if memory in uses.caller.structs:
            bounding = set(subterms(*(each for touch in uses.shared for each in touch.path)))
            paths = {leaf.offset: f"`{memory.name}->{leaf.path.removeprefix('.')}`" for leaf in memory.leaves}
            names = {each: paths[each.operands[0]] for each in loads if each.operands[0] in paths}
            for pitch in (each for each in names if each not in bounding):
                for size in (each for each in names if each in bounding):
                    yield Assumption(f"{names[pitch]} is at least {names[size]}", logic.le(size, pitch))


CLAUSE = NestedStrides()
