"""IR expressions as terms. A float is its bit pattern, and arithmetic on floats is uninterpreted."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeAlias, assert_never

from lanelint.analysis.symbolic.floats import Operation, decode, encode, through_floats
from lanelint.analysis.symbolic.summary import Summary
from lanelint.analysis.terms import integers, logic
from lanelint.analysis.terms.nodes import Bool, Int, Role, Term, Unknown, add, by_age, has_role, mul, sub, unknowns
from lanelint.analysis.terms.rewriting import Rewriter
from lanelint.model import ir
from lanelint.model.ir import Ask
from lanelint.model.operations import fold
from lanelint.model.scalars import BOOL, LONG, POINTER, Scalar

Holder: TypeAlias = ir.Var | ir.MemoryObject  # a private object's whole contents are one value
Environment: TypeAlias = dict[Holder, Int]

_DEEPEST = 60
_WRAPPING: dict[str, Callable[..., Int]] = {
    "add": add,
    "sub": sub,
    "mul": mul,
    "neg": lambda x: sub(0, x),
    "not": lambda x: sub(-1, x),
    "and": integers.bit_and,
    "or": integers.bit_or,
    "xor": integers.bit_xor,
    "shl": lambda x, by: mul(x, integers.power(by)),
    "shr": lambda x, by: integers.div(x, integers.power(by)),
    "div": integers.quot,
    "rem": integers.rem,
    "min": logic.minimum,
    "max": logic.maximum,
    "convert": lambda x: x,
}
_COMPARISONS = {"eq": logic.eq, "ne": logic.ne, "lt": logic.lt, "le": logic.le}


class Evaluator:
    def __init__(self, summary: Summary) -> None:
        self._summary = summary
        self._pool = summary.pool
        self._functions: dict[Hashable, Unknown] = {}
        self._applied: dict[Hashable, Int] = {}  # unrolled trips and inlined calls repeat most of their arithmetic
        self.trips: tuple[Term, ...] = ()  # of the loops around what is being evaluated

    def function(self, key: Hashable, type_: Scalar, role: Role = Role.OTHER, about: object = None) -> Unknown:
        """The function known by `key`; with a key of None, a new one."""
        if key is None or key not in self._functions:
            self._functions[key] = self._pool.unknown("unknown", role, type_.lowest, type_.highest, about)
        return self._functions[key]

    def uninterpreted(self, about: Operation) -> Unknown:
        operation, result, types = about
        function = self.function((operation, result, *types), result, about=about)
        if operation in ("clz", "ctz", "popcount"):
            function.low, function.high = 0, result.bits
        if operation == "bit_reverse":
            function.inverse = self.function(function, result)
        return function

    def anything(self, type_: Scalar) -> Int:
        """A value that may differ for each work-item and each trip."""
        ids = self._summary.local_symbols + self._summary.group_symbols
        return self._pool.call(self.function(None, type_), *ids, *self.trips)

    def determined_by(self, type_: Scalar, values: Iterable[Int], key: Hashable = None) -> Int:
        """A value about which nothing is known, but that it is fixed by whatever fixes `values`."""
        varying = (each for each in unknowns(*values) if each.role not in (Role.ARGUMENT, Role.SIZE))
        symbols = sorted((self._pool.symbols[each] for each in varying if each in self._pool.symbols), key=by_age)
        return self._pool.call(self.function(key, type_), *symbols)

    def is_uniform_in_wave(self, value: Int) -> bool:
        """Whether the lane plainly drops out of `value`, as it does in `threadIdx.x / 64`."""
        summary, width = self._summary, self._summary.target.wave_size
        if has_role(value, Role.CARRIED):  # what it depends on is not known yet
            return False
        x, row = summary.local_id[0], summary.local_size[0]
        if isinstance(x, Term) and isinstance(row, int) and row % width == 0 and not summary.shape.global_size:
            lane = self._pool.symbol("lane", Role.OTHER, 0, width - 1)
            wave = self._pool.symbol("wave", Role.OTHER, 0, row // width - 1) if row > width else 0
            return lane.detail not in unknowns(Rewriter({x: add(mul(wave, width), lane)})(value))
        return not has_role(value, Role.LOCAL_ID)

    def shallow(self, value: Int, type_: Scalar) -> Int:
        """Long chains of arithmetic, such as hashes, are of no use to a proof."""
        if isinstance(value, Term) and value.depth > _DEEPEST:
            return self.determined_by(type_, [value], key=value)
        return value

    def condition(self, expression: ir.Expr, environment: Environment) -> Bool:
        return logic.ne(self.value(expression, environment), 0)

    def value(self, expression: ir.Expr, environment: Environment) -> Int:
        if isinstance(expression, ir.Var):
            if expression not in environment:
                environment[expression] = self.anything(expression.type)
            return environment[expression]
        if isinstance(expression, ir.Apply):
            operands = [self.value(each, environment) for each in expression.operands]
            key = (
                expression.operation,
                expression.type,
                expression.operands[0].type,
                expression.operands[-1].type,
                *operands,
            )
            if (result := self._applied.get(key)) is None:
                result = self._applied[key] = self.shallow(self._apply(expression, operands), expression.type)
            return result
        match expression:
            case ir.Const():
                return encode(expression.value, expression.type)
            case ir.Address():
                return expression.object.base + expression.displacement
            case ir.Offset(pointer, index, scale):
                steps = self.value(index, environment)
                steps = integers.congruent(steps, LONG) if index.type.size == LONG.size else steps
                return add(self.value(pointer, environment), mul(steps, scale))
            case ir.Argument():
                return self._argument(expression)
            case ir.Query():
                return self._query(expression)
        assert_never(expression)

    def _argument(self, argument: ir.Argument) -> Int:
        summary, name, type_ = self._summary, argument.name, argument.type
        if name in summary.known:
            return encode(summary.known[name], type_)
        if name not in summary.arguments:
            summary.arguments[name] = self._pool.symbol(name, Role.ARGUMENT, type_.lowest, type_.highest, argument)
        return summary.arguments[name]

    def _query(self, query: ir.Query) -> Int:
        summary, axis = self._summary, query.dimension
        if query.ask is Ask.LOCAL_SIZE and summary.shape.global_size:
            left = sub(summary.global_size[axis], mul(summary.group_id[axis], summary.local_size[axis]))
            return logic.minimum(summary.local_size[axis], left)
        if query.ask is Ask.LINEAR_ID:
            sizes = [self._query(ir.Query(Ask.LOCAL_SIZE, each)) for each in range(2)]
            x, y, z = summary.local_id
            return add(x, mul(sizes[0], add(y, mul(sizes[1], z))))
        if query.ask in (Ask.DIMENSIONS, Ask.WAVE_SIZE):
            return summary.shape.dimensions if query.ask is Ask.DIMENSIONS else summary.target.wave_size
        answers: dict[Ask, Sequence[Int]] = {
            Ask.LOCAL_ID: summary.local_id,
            Ask.GROUP_ID: summary.group_id,
            Ask.GLOBAL_ID: summary.global_id,
            Ask.NUM_GROUPS: summary.num_groups,
            Ask.GLOBAL_SIZE: summary.global_size,
        }
        return answers.get(query.ask, summary.local_size)[axis]

    def _apply(self, expression: ir.Apply, operands: list[Int]) -> Int:
        operation, result = expression.operation, expression.type
        types = [each.type for each in expression.operands]
        if operation == "select":
            return logic.ite(logic.ne(operands[0], 0), operands[1], operands[2])
        if operation == "bitcast":
            return integers.wrap(operands[0], result)
        numbers = [each for each in operands if not isinstance(each, Term)]
        if len(numbers) == len(operands):
            constants = [(decode(bits, type_), type_) for bits, type_ in zip(numbers, types, strict=True)]
            return encode(fold(operation, result, constants), result)
        if not result.is_float and not types[0].is_float:
            if operation in _COMPARISONS:
                return logic.as_number(_COMPARISONS[operation](*operands))
            if result is BOOL and operation in ("and", "or", "not"):
                truths = [logic.ne(each, 0) for each in operands]
                if operation == "not":
                    return logic.as_number(logic.negate(truths[0]))
                return logic.as_number(logic.all_of(truths) if operation == "and" else logic.any_of(truths))
            if operation in _WRAPPING and result is not BOOL:
                exact = _WRAPPING[operation](*operands)
                return integers.congruent(exact, LONG) if result is POINTER else integers.wrap(exact, result)
        unknown = self._pool.call(self.uninterpreted(Operation(operation, result, types)), *operands)
        found = through_floats(expression, operands, unknown) if types[0].is_float else None
        return unknown if found is None else found
