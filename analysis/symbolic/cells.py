"""What the scalars in local memory hold, where one work-item sets a value for its group or all count into one.

The statements are followed in the order of the text. That is the order of any two accesses that do not race, as long
as barriers and fences are all that orders them; and a proof shows that none race.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from lanelint.analysis.symbolic.summary import Fact, Summary, Sync, Touch
from lanelint.analysis.terms import integers, logic
from lanelint.analysis.terms.nodes import Bool, Int, Role, Term, Unknown, add, bounds, has_role, is_a, polynomial
from lanelint.analysis.terms.rewriting import Rewriter
from lanelint.model import ir, walk

_OUT_OF_ORDER = ir.Signal, ir.NamedBarrier, ir.Transfer, ir.AsyncCopy, ir.Batch, ir.GlobalSync


def runs_in_order(statements: Sequence[ir.Statement]) -> bool:
    """Whether no access can come before one that stands earlier in the same trip, except in a race."""
    kinds = set(map(type, statements))
    loops = (each for each in statements if isinstance(each, ir.Loop)) if ir.Retire in kinds else ()
    barriers = (each for each in statements if isinstance(each, ir.Barrier) and each.among is ir.Scope.GROUP)
    return (
        kinds.isdisjoint(_OUT_OF_ORDER)
        and all(each.is_aligned for each in barriers)
        and not any(walk.contains(each.body, ir.Retire) for each in loops)
    )


def leader_of(path: Iterable[Bool], symbols: Collection[Term]) -> dict[Term, Int]:
    """The ids among `symbols` that the path fixes."""
    ids: dict[Term, Int] = {}
    for condition in path:
        if is_a(condition, "eq", "le"):
            monomials, constant = polynomial(condition.operands[0])
            if not all(each in symbols for each in monomials):
                continue
            if constant == 0 and min(monomials.values()) > 0:
                ids |= dict.fromkeys(monomials, 0)
            elif is_a(condition, "eq") and list(monomials.values()) == [1]:
                ids |= dict.fromkeys(monomials, -constant)
    return ids


@dataclass
class _Cell:
    store: Touch
    value: Int  # as one work-item stored it
    leader: Rewriter  # into the terms of that one
    ends: list[tuple[Bool, Int]] = field(default_factory=list)  # of this work-item's tickets, each with its path
    total: Unknown | None = None  # that it holds after them


class Cells:
    def __init__(self, summary: Summary) -> None:
        self._summary = summary
        self._cells: dict[ir.MemoryObject, dict[int, _Cell]] = {}

    def __bool__(self) -> bool:
        return any(self._cells.values())

    def forget(self, memories: Iterable[ir.MemoryObject]) -> None:
        for memory in memories:
            self._cells.pop(memory, None)

    def overwrite(self, touch: Touch) -> None:
        """Any write that is not understood."""
        low, high = bounds(touch.offset)
        cells = self._cells.get(touch.memory, {})
        for at in [at for at, cell in cells.items() if low - cell.store.access.size < at < high + touch.access.size]:
            del cells[at]

    def store(self, touch: Touch) -> None:
        """Any others who store there at once store the same, or they race."""
        self.overwrite(touch)
        summary, access = self._summary, touch.access
        is_scalar = isinstance(touch.offset, int) and access.count == 1 and not access.type.is_float
        if not is_scalar or any(has_role(each, Role.CARRIED) for each in touch.values):
            return
        leader = Rewriter(dict.fromkeys(summary.local_symbols, 0) | leader_of(touch.path, summary.local_symbols))
        assert isinstance(touch.offset, int)
        self._cells.setdefault(touch.memory, {})[touch.offset] = _Cell(touch, leader(touch.values[0]), leader)

    def _settled(self, touch: Touch) -> _Cell | None:
        """The cell at this very place, if it was surely set before a barrier that the work-item has passed."""
        summary, cells = self._summary, self._cells.get(touch.memory, {})
        cell = cells.get(touch.offset) if isinstance(touch.offset, int) else None
        if not cell or touch.access.count != 1 or touch.access.type.size != cell.store.access.size:
            return None
        known = {*touch.path, *logic.conjuncts(summary.exists)}
        later = (each for each in summary.records[cell.store.order : touch.order] if isinstance(each, Sync))
        barriers = (each for each in later if each.is_group_barrier(touch.memory) and known.issuperset(each.path))
        barrier = next((each for each in barriers if each.is_around(touch)), None)
        if not barrier or touch.access.type.is_float:
            return None
        guards = [each for each in (summary.exists, *cell.store.path) if each not in barrier.path]  # which all share
        is_set = known.issuperset(logic.conjuncts(logic.all_of(map(cell.leader.condition, guards))))
        return cell if is_set and not any(has_role(each, Role.CARRIED) for each in guards) else None

    def value(self, touch: Touch) -> Int | None:
        cell = self._settled(touch)
        return integers.wrap(cell.value, touch.access.type) if cell and not cell.ends else None

    def least(self, touch: Touch) -> int | None:
        """That a counter can hold, unless it overflows."""
        cell = self._settled(touch)
        least = bounds(cell.value)[0] if cell and cell.store.access.type is touch.access.type else -1
        return least if least >= 0 else None

    def count(self, touch: Touch, ticket: Int) -> None:
        """An atomic addition, which returned `ticket`."""
        low, high = bounds(amount := touch.values[0])
        if (cell := self._settled(touch)) and low >= 0 and high <= touch.access.type.highest // 2:
            cell.ends.append((logic.all_of(touch.path), add(ticket, amount)))
            cell.total = None
        else:
            self.overwrite(touch)

    def total(self, touch: Touch, function: Unknown) -> tuple[list[Int], list[Fact]]:
        """A counter that is read holds all that was added, which is known also to those who do not read it."""
        cell = self._settled(touch)
        assert cell
        cell.total = cell.total or function
        trips = (each.trip for each in cell.store.loops)
        total = self._summary.pool.call(cell.total, touch.offset, *self._summary.group_symbols, *trips)
        return [total], [Fact(cell.total, logic.implies(path, logic.le(end, total))) for path, end in cell.ends]
