"""Multiple, power of two

A size that is only ever compared in whole tiles or vectors is a multiple of them. One that is halved again and again,
or made into a mask, is a power of two, and a mask is one less. A pipeline works on whole tiles, and the blocks of a
cluster on equally many.

```c
for (int k = 0; k < n; k += 16) tile[x] = a[k + x];    // n % 16 == 0
```

It never applies when a guard, or a loop that each work-item leaves by itself, handles the rest: `if (gid < n)` and
`for (i = lid; i < n; i += size)` both say that `n` may be anything.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator

from lanelint.analysis.contract.clause import Clause
from lanelint.analysis.contract.suspect import Inputs, Suspect
from lanelint.analysis.contract.uses import Uses, is_fixed
from lanelint.analysis.proof.prover import Assumption
from lanelint.analysis.symbolic.printer import can_be_spelt
from lanelint.analysis.terms import integers, logic
from lanelint.analysis.terms.nodes import Bool, Int, Role, Term, factors, has_role, is_a, polynomial, subterms
from lanelint.model import ir, walk
from lanelint.model.faults import Kind

_BLOCKS = (32, 256)
_VECTORS = (4, 16)


class Multiple(Clause):
    rank = 20

    def assumptions(self, uses: Uses) -> list[Assumption]:
        multiples = _whole_clusters(uses), _multiples(uses), _whole_vectors(uses)
        return [*(each for some in multiples for each in uses.stated(some)), *_powers_of_two(uses)]

    def inputs(self, suspect: Suspect) -> Iterator[Inputs]:
        yield from _whole_rows(suspect)
        if suspect.fault.kind is Kind.DEADLOCK:  # blocks that work in step may have got different numbers of tiles
            handled = suspect.roles.rounded if suspect.caller.kernel.cluster == (1, 1, 1) else set()
            for size in (each for each in suspect.sizes if each.name not in handled):
                rounded = 2 << (int(suspect.fault.scenario.scalars[size.name]) - 1).bit_length()
                yield Inputs(f"{size.name} % {rounded} == 0", {size: rounded})
            return
        launch = suspect.launch
        if masks := [each for each in suspect.sizes if each in suspect.caller.masks]:
            text = " and ".join(f"{each.name} + 1 is a power of two" for each in masks)
            yield from (Inputs(text, dict.fromkeys(masks, each - 1)) for each in _BLOCKS)
        items = math.prod(launch.global_size)
        tiles = list(dict.fromkeys([launch.global_size[0], launch.local_size[0], items, 2 * items, *_VECTORS]))
        groups = [suspect.sizes] if len(suspect.sizes) > 1 else []
        for sizes in [*groups, *([each] for each in suspect.sizes)]:
            for tile in (each for each in tiles if each > 1):
                text = " and ".join(f"{each.name} % {tile} == 0" for each in sizes)
                yield Inputs(text, dict.fromkeys(sizes, tile))


def _whole_rows(suspect: Suspect) -> Iterator[Inputs]:
    """A guard on the id does not handle the rest of a row that is written a block at a time."""
    scalars, rows = suspect.fault.scenario.scalars, suspect.rows
    for block in (*_BLOCKS, *_VECTORS) if rows else ():
        text = " and ".join(f"{each.name} % {block} == 0" for each in rows)
        yield Inputs(text, {each: -(-max(int(scalars[each.name]), 1) // block) * block for each in rows})


def _whole_clusters(uses: Uses) -> Iterator[Bool]:
    summary = uses.summary
    blocks = math.prod(summary.kernel.cluster)
    is_tiled = blocks > 1 or walk.contains(summary.kernel.body, ir.Signal)
    values = (value for each in summary.records for value in (*each.path, *each.terms)) if is_tiled else ()
    handled = uses.roles.rounded if blocks == 1 else set()
    sizes = [each for name, each in summary.arguments.items() if name not in handled]
    for term in subterms(*values):
        if (
            term.operation in ("div", "quot")
            and isinstance(tile := term.operands[1], int)
            and term.operands[0] in sizes
        ):
            yield logic.is_zero(integers.mod(term.operands[0], tile * blocks))


def _multiples(uses: Uses) -> Iterator[Bool]:
    steps: dict[Term, int] = defaultdict(int)
    for bound in uses.bounds:
        monomials = polynomial(bound.comparison.operands[0])[0]
        moving = {term: scale for term, scale in monomials.items() if not can_be_spelt(term)}
        if bound.is_loop_exit and not bound.is_per_item:
            moving = {term: scale for term, scale in moving.items() if has_role(term, Role.TRIP)}
        for symbol in bound.arguments:
            if abs(monomials.get(symbol, 0)) == 1:
                steps[symbol] = math.gcd(steps[symbol], *moving.values())
    return (logic.is_zero(integers.mod(symbol, step)) for symbol, step in steps.items() if step > 1)


def _whole_vectors(uses: Uses) -> Iterator[Bool]:
    """An access to several elements at once is aligned, so what it steps by holds whole vectors."""
    for touch in (each for each in uses.shared if each.access.size.bit_count() == 1):
        for term, scale in uses.monomials(touch).items():
            steps = [each for each in factors(term) if is_fixed(each)]
            if scale % touch.access.size and len(steps) == 1 and steps[0] is not term and is_a(steps[0], "symbol"):
                yield logic.is_zero(integers.mod(steps[0], touch.access.size // math.gcd(scale, touch.access.size)))


def _powers_of_two(uses: Uses) -> Iterator[Assumption]:
    relevant = list(subterms(*(value for each in uses.shared for value in (each.offset, *each.path))))
    used: list[Int] = []
    masks: list[Int] = []  # as in `id & (n - 1)`, which leaves no doubt
    for term in relevant:
        if term.operation in ("and", "or", "xor"):
            used += term.operands
            masks += [each for each in map(uses.plain, term.operands) if polynomial(each)[1] == -1]
        elif term.operation in ("div", "quot") and _halves_repeatedly(term.operands[1]):
            used += term.operands[:1]
    yield from uses.stated(logic.le(1, each) for each in masks)
    ragged = {symbol for bound in uses.bounds if bound.is_ragged for symbol in bound.arguments}
    ragged.difference_update(uses.arguments_in(*filter(can_be_spelt, masks)))
    exponents = {each for term in relevant if term.operation == "power" for each in polynomial(term.operands[0])[0]}
    for symbol in uses.arguments_in(*filter(can_be_spelt, used)):
        if symbol not in ragged | exponents:
            powers = logic.any_of(logic.eq(symbol, 1 << exponent) for exponent in range(31))
            yield Assumption(f"{symbol.detail.name} is a power of two", powers)


def _halves_repeatedly(divisor: Int) -> bool:
    """In a loop, or twice in a row where the loop was unrolled."""
    return is_a(divisor, "power") or divisor == 4


CLAUSE = Multiple()
