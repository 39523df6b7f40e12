"""What each address and branch of a kernel can depend on, whatever the order of its statements."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple, TypeAlias

from lanelint.model import ir, walk
from lanelint.model.dataflow import Dataflow, reachable

# A statement stands for a result that the source does not fix: an atomic's, or an opaque call's.
Origin: TypeAlias = ir.Argument | ir.Query | ir.MemoryObject | ir.Atomic | ir.Opaque
_HUGE = 1 << 20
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
        self._bits: dict[Origin, int] = {}
        self._leaves = {each: [self._leaf_summary(value) for value in walk.inputs(each)] for each in self.statements}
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
        targets: list[object] = list(walk.outputs(statement))
        for leaf_bits, variables in self._leaves[statement]:
            bits |= leaf_bits
            sources += variables
        for access in walk.accesses(statement):
            if access.mode is not ir.Mode.WRITE:
                bits = reduce(or_, map(self._bit, access.objects), bits)
                sources += access.objects
            if access.mode.writes:
                targets += access.objects
        return _Rule(bits, sources, targets)

    def _origins(self, mask: int) -> set[Origin]:
        return {origin for origin, bit in self._bits.items() if mask & bit}

    def of_inputs(self, statement: ir.Statement) -> set[Origin]:
        """What flows into the statement's operands."""
        return self._origins(self._mask(self._data, statement))

    def of_address(self, access: ir.Access) -> set[Origin]:
        """What flows into the address; for a copy, into any of its operands."""
        statement = self.owners[access]
        return self._origins(self._mask(self._data, statement, slice(None if access.is_async else 1)))

    def of_addresses(self, statements: Iterable[ir.Statement]) -> set[Origin]:
        return {origin for each in statements for access in walk.accesses(each) for origin in self.of_address(access)}

    def loops_around(self, access: ir.Access) -> set[ir.Loop]:
        return {self.loop_exits[each] for each in self.guards[self.owners[access]] if each in self.loop_exits}

    def choices(self, statements: Iterable[ir.Statement]) -> set[ir.If]:
        """The guards of the statements, but for those that only end a loop."""
        return {guard for each in statements for guard in self.guards[each] if guard not in self.loop_exits}

    def steering_stores(self) -> set[ir.MemoryObject]:
        """The argument buffers whose contents flow into the address of a plain store to shared memory."""
        return _buffers(origin for access in self._shared_stores() for origin in self.of_address(access))

    def _shared_stores(self) -> list[ir.Access]:
        stores = (each for each in self.owners if each.mode is ir.Mode.WRITE)
        return [each for each in stores if any(memory.is_shared for memory in each.objects)]

    def store_indices(self, *, is_one_group: bool) -> set[ir.MemoryObject]:
        """The argument buffers whose contents steer a plain store to shared memory, and could all differ."""
        tallies = (each for each in self._shared_stores() if self._is_tally(each, is_one_group))
        return self.steering_stores() - _buffers(origin for access in tallies for origin in self.of_address(access))

    def _is_tally(self, store: ir.Access, is_one_group: bool) -> bool:
        """An update that counts, or that sums into few bins. It would be pointless if no two indices were equal."""
        if not store.is_update:
            return False
        address = self.of_address(store)
        sums = (
            each for each in walk.subexpressions(*walk.inputs(self.owners[store])[1:2]) if isinstance(each, ir.Apply)
        )
        step = next((each for each in sums if each.operation != "convert"), None)
        counts = step is not None and step.operation in ("add", "sub") and isinstance(step.operands[1], ir.Const)
        is_coarse = all(leaf.type.is_float or leaf.type.size == 1 for each in _buffers(address) for leaf in each.leaves)
        asks = {each.ask for each in address if isinstance(each, ir.Query)}
        is_from_many = not is_one_group and not asks.isdisjoint((ir.Ask.GROUP_ID, ir.Ask.GLOBAL_ID))
        return counts or is_coarse or (is_from_many and all(each.size is not None for each in store.objects))

    def seeds(self) -> set[Origin]:
        """What is scrambled by `^` or a huge multiplier, and so is no size or offset."""
        mask = 0
        values = (value for statement in self.statements for value in walk.inputs(statement))
        for each in filter(_scrambles, walk.subexpressions(*values)):
            bits, variables = self._leaf_summary(each)
            mask = reduce(or_, (self._data[variable] for variable in variables), mask | bits)
        return self._origins(mask)

    def trip_counts(self) -> set[ir.MemoryObject]:
        """The argument buffers whose contents decide how long a loop runs."""
        return _buffers(origin for branch in self.loop_exits for origin in self.of_inputs(branch))

    def influences(self, statements: Iterable[ir.Statement]) -> set[Origin]:
        """What bears on the statements' operands, by data or by control. Stored values are left out."""
        mask = 0
        for each in statements:
            mask |= self._mask(self._influence, each, slice(1 if isinstance(each, ir.Store | ir.Atomic) else None))
        return self._origins(mask)


def _scrambles(value: ir.Expr) -> bool:
    if not isinstance(value, ir.Apply) or not value.type.is_integer:
        return False
    is_huge = any(isinstance(each, ir.Const) and abs(each.value) >= _HUGE for each in value.operands)
    return value.operation == "xor" or (value.operation == "mul" and is_huge)


def _buffers(origins: Iterable[Origin]) -> set[ir.MemoryObject]:
    return {
        each
        for each in origins
        if isinstance(each, ir.MemoryObject) and each.is_argument and each.space is not ir.Space.LOCAL
    }


def steering_variables(kernel: ir.Kernel) -> set[ir.Var]:
    """The variables that flow into an address, a branch or a barrier."""
    sources: dict[ir.Var, list[ir.Var]] = {}
    pending: list[ir.Var] = []
    for statement in walk.statements(kernel.body):
        if isinstance(statement, ir.Assign):
            sources.setdefault(statement.target, []).extend(walk.variables(statement.value))
        else:
            pending += walk.variables(
                *walk.inputs(statement)[: 1 if isinstance(statement, ir.Store | ir.Atomic) else None]
            )
    return reachable(pending, lambda variable: sources.get(variable, ()))
