"""What each address and branch of a kernel can depend on. The order of statements counts only within a body."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple, TypeAlias

from lanelint.model import ir, walk
from lanelint.model.dataflow import Dataflow, reachable

# A statement stands for a result that the source does not fix: an atomic's, or an opaque call's.
Origin: TypeAlias = ir.Argument | ir.Query | ir.MemoryObject | ir.Atomic | ir.Opaque
_Holder: TypeAlias = ir.Var | tuple[ir.Var, ir.Assign]  # a variable, or its use from one assignment to the next
_Masks: TypeAlias = Dataflow[object, int]  # with a bit for each origin


class _Rule(NamedTuple):
    """The targets depend on these origins, and on all that the sources depend on."""

    bits: int
    sources: Sequence[object]
    targets: Sequence[object]


class Dependence:
    def __init__(self, kernel: ir.Kernel) -> None:
        self.statements = list(walk.statements(kernel.body))
        self.owners = {access: each for each in self.statements for access in walk.accesses(each)}
        self.guards: dict[ir.Statement, tuple[ir.If, ...]] = {}  # the branches that decide whether it runs
        self.loop_exits: dict[ir.If, ir.Loop] = {}
        self._escapes: dict[ir.Statement, frozenset[ir.Label]] = {}  # the labels outside each that it breaks to
        for each in reversed(self.statements):
            inner = frozenset().union(*(self._escapes[nested] for body in walk.bodies(each) for nested in body))
            own = {each.label} if isinstance(each, ir.Block | ir.Loop | ir.Break) else set()
            self._escapes[each] = inner | own if isinstance(each, ir.Break) else inner - own
        self._find_guards(kernel.body, ())
        self._before_leaving = {each: set(walk.statements(each.then)) for each in self.loop_exits}
        self._bits: dict[Origin, int] = {}
        self._leaves: dict[ir.Statement, list[tuple[int, list[_Holder]]]] = {}
        self._targets: dict[ir.Statement, list[_Holder]] = {}
        self._early_uses: dict[ir.Var, list[_Holder]] = defaultdict(list)
        self._find_holders(kernel.body, {})
        self._rules = {each: self._rule(each) for each in self.statements}
        self._data = self._solve(with_control=False)
        self._influence = self._solve(with_control=True)

    def _find_guards(self, body: list[ir.Statement], guards: tuple[ir.If, ...]) -> None:
        for statement in body:
            self.guards[statement] = guards
            if isinstance(statement, ir.Loop):
                exits = self._leaving(statement.body)
                self.loop_exits |= {each: statement for each in exits if statement.label in self._escapes[each]}
                self._find_guards(statement.body, tuple(dict.fromkeys(guards + exits)))
            else:
                for nested in walk.bodies(statement):
                    self._find_guards(nested, (*guards, statement) if isinstance(statement, ir.If) else guards)
            if walk.bodies(statement) and self._escapes[statement]:
                guards = tuple(dict.fromkeys(guards + self._leaving([statement])))

    def _leaving(self, body: list[ir.Statement]) -> tuple[ir.If, ...]:
        """The branches that can lead out of `body`."""
        outside = frozenset().union(*(self._escapes[each] for each in body))
        found, pending = [], body[::-1]
        while pending:
            if outside & self._escapes[statement := pending.pop()]:
                found += [statement] if isinstance(statement, ir.If) else []
                pending += (each for nested in reversed(walk.bodies(statement)) for each in reversed(nested))
        return tuple(found)

    def _find_holders(self, body: list[ir.Statement], holders: dict[ir.Var, _Holder]) -> None:
        """A variable that is reused for something else, as `i` often is, has a holder for each earlier use."""
        replaced = self._replaced_in(body)
        outer: dict[ir.Var, _Holder] = {}
        for statement in body:
            summaries = map(self._leaf_summary, walk.inputs(statement))
            self._leaves[statement] = [(bits, [holders.get(one, one) for one in read]) for bits, read in summaries]
            if isinstance(statement, ir.Assign):
                variable = statement.target
                if statement in replaced:
                    outer.setdefault(variable, holders.get(variable, variable))
                    holders[variable] = replaced[statement]
                    self._early_uses[variable].append(replaced[statement])
                elif variable in outer:
                    holders[variable] = outer.pop(variable)
            self._targets[statement] = [holders.get(each, each) for each in walk.outputs(statement)]
            for nested in walk.bodies(statement):
                self._find_holders(nested, holders)

    def _replaced_in(self, body: list[ir.Statement]) -> dict[ir.Statement, _Holder]:
        """The assignments whose variable is assigned again before anything can leave the body."""
        found: dict[ir.Statement, _Holder] = {}
        later: set[ir.Var] = set()
        for statement in reversed(body):
            if self._escapes[statement]:
                later.clear()
            elif isinstance(statement, ir.Assign):
                if statement.target in later:
                    found[statement] = statement.target, statement
                later.add(statement.target)
        return found

    def _bit(self, origin: Origin) -> int:
        return self._bits.setdefault(origin, 1 << len(self._bits))

    def _leaf_summary(self, value: ir.Expr) -> tuple[int, list[ir.Var]]:
        bits = 0
        for each in walk.subexpressions(value):
            if isinstance(each, ir.Argument | ir.Query):
                bits |= self._bit(each)
        return bits, list(walk.variables(value))

    def _mask(self, held: _Masks, statement: ir.Statement, part: slice = slice(None)) -> int:
        mask = 0
        for bits, variables in self._leaves[statement][part]:
            mask |= bits
            for variable in variables:
                mask |= held[variable]
        return mask

    def _solve(self, *, with_control: bool) -> _Masks:
        """The origins of each variable and object. With control, also of each branch and each tuple of guards."""
        held = _Masks(0, or_)
        rules: list[_Rule] = []
        guards: tuple[ir.If, ...] = ()  # neighbours share theirs
        control: list[object] = []
        for statement, rule in self._rules.items():
            if with_control and isinstance(statement, ir.If):
                rules.append(rule._replace(targets=[statement]))
            elif rule.targets:
                if with_control and self.guards[statement] is not guards:
                    guards, control = self.guards[statement], [object()]
                    rules.append(_Rule(0, guards, control))
                rules.append(_Rule(rule.bits, [*rule.sources, *control], rule.targets) if control else rule)

        def follow(rule: _Rule) -> None:
            mask = rule.bits
            for source in rule.sources:
                mask |= held[source]
            for target in rule.targets:
                held.add(target, mask)

        held.solve(rules, follow)
        return held

    def _rule(self, statement: ir.Statement) -> _Rule:
        bits = self._bit(statement) if isinstance(statement, ir.Atomic | ir.Opaque) else 0
        sources: list[object] = []
        targets: list[object] = list(self._targets[statement])
        for leaf_bits, variables in self._leaves[statement]:
            bits |= leaf_bits
            sources += variables
        for access in () if isinstance(statement, ir.Signal) else walk.accesses(statement):
            if access.mode is not ir.Mode.WRITE:
                bits = reduce(or_, map(self._bit, access.objects), bits)
                sources += access.objects
            if access.mode.writes:
                targets += access.objects
        return _Rule(bits, sources, targets)

    def _origins(self, mask: int) -> set[Origin]:
        return {origin for origin, bit in self._bits.items() if mask & bit}

    def of_inputs(self, *statements: ir.Statement) -> set[Origin]:
        """What flows into the statements' operands."""
        return self._origins(reduce(or_, (self._mask(self._data, each) for each in statements), 0))

    def of_address(self, access: ir.Access) -> set[Origin]:
        """What flows into the address; for a copy, into any of its operands."""
        statement = self.owners[access]
        if isinstance(statement, ir.Transfer):
            return self.of_expressions(filter(None, (access.pointer, statement.size)))
        return self._origins(
            self._mask(self._data, statement, slice(None if isinstance(statement, ir.AsyncCopy) else 1))
        )

    def of_addresses(self, statements: Iterable[ir.Statement]) -> set[Origin]:
        accesses = (access for each in statements for access in walk.accesses(each) if not _is_made_up(each, access))
        return {origin for access in accesses for origin in self.of_address(access)}

    def loops_around(self, access: ir.Access) -> set[ir.Loop]:
        return {self.loop_exits[each] for each in self.guards[self.owners[access]] if each in self.loop_exits}

    def choices(self, statements: Iterable[ir.Statement]) -> set[ir.If]:
        """The guards of the statements, but for those that only end a loop."""
        return {
            guard
            for each in statements
            for guard in self.guards[each]
            if guard not in self.loop_exits or each in self._before_leaving[guard]
        }

    def of_expressions(self, values: Iterable[ir.Expr]) -> set[Origin]:
        mask = 0
        for each in values:
            bits, variables = self._leaf_summary(each)
            holders = (one for variable in variables for one in (variable, *self._early_uses.get(variable, ())))
            mask = reduce(or_, map(self._data.__getitem__, holders), mask | bits)
        return self._origins(mask)

    def influences(self, statements: Iterable[ir.Statement]) -> set[Origin]:
        """What bears on the statements' operands, by data or by control. Stored values are left out."""
        mask = 0
        for each in statements:
            mask |= self._mask(self._influence, each, slice(1 if isinstance(each, ir.Store | ir.Atomic) else None))
        return self._origins(mask)


def _is_made_up(statement: ir.Statement, access: ir.Access) -> bool:
    """Such as where a tensor map leads."""
    return (
        isinstance(statement, ir.Transfer)
        and bool(statement.map and statement.destination)
        and access is statement.source
    )


def steering_variables(kernel: ir.Kernel) -> set[ir.Var]:
    """The variables that flow into an address, a branch or a barrier."""
    sources: dict[ir.Var, list[ir.Var]] = {}
    pending: list[ir.Var] = []
    for statement in walk.statements(kernel.body):
        if isinstance(statement, ir.Assign | ir.Collective | ir.Opaque):
            for target in walk.outputs(statement):
                sources.setdefault(target, []).extend(walk.variables(*walk.inputs(statement)))
        else:
            pending += walk.variables(
                *walk.inputs(statement)[: 1 if isinstance(statement, ir.Store | ir.Atomic) else None]
            )
    return reachable(pending, lambda variable: sources.get(variable, ()))
