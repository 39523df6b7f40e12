"""Checks that a finished kernel is well formed, since the engines rely on that without looking.

The tests set LANELINT_VERIFY_IR, so that every kernel that they lower passes through here.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import assert_never

from lanelint.model import ir, operations, walk
from lanelint.model.scalars import BFLOAT, BOOL, FLOAT, POINTER, Scalar

_COMBINING = ("add", "sub", "mul", "min", "max", "and", "or", "xor")
_ATOMIC_OPERANDS = dict.fromkeys((*_COMBINING, "store", "exchange", "increment", "decrement"), 1) | {
    "load": 0,
    "compare_exchange": 2,
}
_CONVERSIONS = ("convert", "convert_sat", "convert_rtp", "convert_rtn", "convert_rtz")


class InvalidKernel(Exception):
    """A fault of the front end, and never of the source."""


def verify(kernel: ir.Kernel) -> None:
    _Verifier(kernel).run()


def _is_whole(type_: Scalar) -> bool:
    return not type_.is_float


def _fits(operation: str, operands: Sequence[Scalar], result: Scalar) -> bool:
    """Whether an operation is defined for these types. None of them promotes its operands."""
    if not operands:
        return False
    first, count = operands[0], len(operands)
    is_uniform = all(each is result for each in operands)
    if operation in _CONVERSIONS:
        return count == 1
    if operation == "bitcast":
        return count == 1 and first.size == result.size
    if operation == "select":
        return list(operands) == [BOOL, result, result]
    if operation in ("eq", "ne", "lt", "le"):
        return list(operands) == [first, first] and result is BOOL
    if operation in ("add", "sub", "mul", "div", "rem", "min", "max"):
        return count == 2 and is_uniform and result is not BOOL
    if operation == "neg":
        return count == 1 and is_uniform and result is not BOOL
    if operation in ("and", "or", "xor", "not"):
        return count == (1 if operation == "not" else 2) and is_uniform and _is_whole(result)
    if operation in ("shl", "shr"):
        return count == 2 and is_uniform and result.is_integer
    if operation in operations.INTEGER:
        wanted = {"clz": 1, "ctz": 1, "popcount": 1, "bit_reverse": 1, "mad_sat": 3}.get(operation, 2)
        return list(operands) == [first] * wanted and first.is_integer and result.is_integer
    return first.is_float and _fits_floats(operation, operands, result)


def _fits_floats(operation: str, operands: Sequence[Scalar], result: Scalar) -> bool:
    first, count = operands[0], len(operands)
    is_uniform = all(each is result for each in operands)
    if operation in operations.UNARY_MATH or operation == "mantissa":
        return count == 1 and is_uniform
    if operation in operations.BINARY_MATH:
        return count == 2 and is_uniform
    if operation == "to_bfloat":
        return list(operands) == [FLOAT] and result is BFLOAT
    if operation == "fma":
        return count == 3 and is_uniform
    if operation in operations.FLOAT_TESTS:
        return count == 1 and result is BOOL
    if operation in ("ldexp", "pown", "rootn"):
        return count == 2 and first is result and operands[1].is_integer
    if operation in ("exponent", "ilogb", "gamma_sign"):
        return count == 1 and result.is_integer
    return operation == "quotient" and list(operands) == [first, first] and result.is_integer


class _Verifier:
    def __init__(self, kernel: ir.Kernel) -> None:
        self._kernel = kernel
        self._objects = set(kernel.objects)
        self._arguments = set(kernel.arguments)
        self._assigned = {target for each in walk.statements(kernel.body) for target in walk.outputs(each)}
        self._seen: set[ir.Statement | ir.Access | ir.Label] = set()
        self._open_labels: set[ir.Label] = set()
        self._line = kernel.span.line  # of the last statement that has one

    def _require(self, holds: object, problem: str) -> None:
        if not holds:
            raise InvalidKernel(f"kernel `{self._kernel.name}`, near line {self._line}: {problem}")

    def run(self) -> None:
        numbers = [memory.number for memory in self._kernel.objects]
        self._require(len(set(numbers)) == len(numbers) and 0 not in numbers, "an object has no number of its own")
        self._body(self._kernel.body)
        self._require(self._kernel.idle | self._kernel.blind <= self._seen, "the slice names a lost statement")

    def _once(self, part: ir.Statement | ir.Access | ir.Label) -> None:
        """The engines use these as keys."""
        self._require(part not in self._seen, f"one {type(part).__name__} stands in two places")
        self._seen.add(part)

    def _body(self, body: list[ir.Statement]) -> None:
        for statement in body:
            if site := getattr(statement, "site", None):
                self._line = site.span.line
            self._once(statement)
            for access in walk.accesses(statement):
                self._access(access)
            for expression in walk.subexpressions(*walk.inputs(statement)):
                self._expression(expression)
            self._statement(statement)

    def _expression(self, expression: ir.Expr) -> None:
        match expression:
            case ir.Const(value, type_):
                is_in_range = type_.is_float or (isinstance(value, int) and type_.lowest <= value <= type_.highest)
                self._require(is_in_range, f"{value} is no {type_}")
            case ir.Var():
                # The source may read one of its own variables before it is set.
                self._require(expression.name or expression in self._assigned, "a temporary is never set")
            case ir.Argument():
                self._require(expression in self._arguments, f"the kernel has no argument `{expression.name}`")
            case ir.Query():
                self._require(0 <= expression.dimension < 3, f"there is no dimension {expression.dimension}")
            case ir.Address(memory):
                self._require(memory in self._objects, f"the kernel has no object `{memory.name}`")
            case ir.Offset(pointer, index):
                self._require(pointer.type is POINTER, f"an offset is added to a {pointer.type}")
                self._require(_is_whole(index.type), f"an index is a {index.type}")
            case ir.Apply(operation, operands, type_):
                types = [each.type for each in operands]
                self._require(_fits(operation, types, type_), f"there is no `{operation}` from {types} to {type_}")
            case _:
                assert_never(expression)

    def _access(self, access: ir.Access) -> None:
        self._line = access.site.span.line
        self._once(access)
        self._require(access.pointer.type is POINTER, f"an address is a {access.pointer.type}")
        self._require(access.count > 0, "an access moves nothing")
        self._require(access.objects or access.is_wild, "an access leads nowhere")
        self._require(self._objects.issuperset(access.objects), "an access leads to an object that the kernel lacks")

    def _moves(self, values: Sequence[ir.Expr], access: ir.Access, mode: ir.Mode) -> None:
        self._require(access.mode is mode, f"a plain {mode.value} is marked as {access.mode.value}")
        types = [each.type for each in values]
        self._require(types == [access.type] * access.count, f"an access of {access.count} {access.type} moves {types}")

    def _integers(self, *values: ir.Expr | None) -> None:
        for value in filter(None, values):
            self._require(value.type.is_integer, f"a {value.type} stands for an integer")

    def _condition(self, value: ir.Expr) -> None:
        self._require(value.type is BOOL, f"a condition is a {value.type}")

    def _statement(self, statement: ir.Statement) -> None:
        match statement:
            case ir.Assign(target, value):
                self._require(target.type is value.type, f"a {value.type} is assigned to a {target.type}")
            case ir.Load(targets, access):
                self._moves(targets, access, ir.Mode.READ)
            case ir.Store(values, access):
                self._moves(values, access, ir.Mode.WRITE)
            case ir.Atomic():
                self._atomic(statement)
            case ir.Fence():
                self._integers(statement.flags)
            case ir.Barrier():
                self._integers(statement.flags, statement.mask)
                self._require(statement.among in (ir.Scope.WAVE, ir.Scope.GROUP), "a barrier is for no wave or group")
                self._require(statement.mask is None or statement.among is ir.Scope.WAVE, "a group has a mask")
            case ir.GlobalSync(operation):
                self._integers(statement.count, statement.resource)
                self._require(operation in ("init", "barrier", "semaphore", "grid"), f"there is no sync `{operation}`")
            case ir.Collective():
                self._collective(statement)
            case ir.AsyncCopy():
                self._integers(statement.count, statement.stride)
                modes = statement.source.mode, statement.destination.mode
                self._require(modes == (ir.Mode.READ, ir.Mode.WRITE), "a copy does not read and then write")
                self._require(statement.target.type is statement.event.type, "a copy's events differ in type")
            case ir.Wait():
                self._integers(statement.event)
            case ir.Batch():
                self._integers(statement.newest)
            case ir.NamedBarrier():
                self._integers(statement.number, statement.count)
            case ir.Signal(operation):
                self._integers(statement.value, statement.bytes)
                self._require(operation in ("init", "arrive", "drop", "test", "wait"), f"there is no `{operation}`")
            case ir.Transfer(source, destination, size):
                self._integers(size)
                ends = [each for each in (source, destination) if each]
                self._require(ends and all(each.queue for each in ends), "a transfer has no asynchronous access")
                self._require(size or statement.map, "a transfer has neither a size nor a tensor map")
            case ir.Retire() | ir.Opaque():
                pass
            case ir.Assume():
                self._condition(statement.condition)
            case ir.If():
                self._condition(statement.condition)
                self._body(statement.then)
                self._body(statement.otherwise)
            case ir.Block(label, body) | ir.Loop(label, body):
                self._once(label)
                self._open_labels.add(label)
                self._body(body)
                self._open_labels.remove(label)
            case ir.Break(label):
                self._require(label in self._open_labels, "a break leads to no block around it")
            case _:
                assert_never(statement)

    def _atomic(self, atomic: ir.Atomic) -> None:
        access, operation = atomic.access, atomic.operation
        wanted = _ATOMIC_OPERANDS.get(operation)
        self._require(len(atomic.operands) == wanted, f"no atomic `{operation}` takes {len(atomic.operands)} operands")
        mode = ir.Mode.ATOMIC_READ if operation == "load" else ir.Mode.ATOMIC_WRITE
        self._require(access.mode is mode, f"an atomic `{operation}` is marked as {access.mode.value}")
        self._require(access.count == 1, f"an atomic moves {access.count} scalars")
        for value in (*atomic.operands, *walk.outputs(atomic)):
            self._require(value.type is access.type, f"an atomic on a {access.type} moves a {value.type}")

    def _collective(self, collective: ir.Collective) -> None:
        pattern, operation = collective.pattern, collective.operation
        if pattern == "shuffle":
            self._require(collective.source is not None, "a shuffle has no source")
            self._integers(collective.source)
        else:
            is_known = pattern in ("reduce", "inclusive", "exclusive") and operation in _COMBINING
            self._require(is_known and collective.source is None, f"there is no collective `{pattern} {operation}`")
        self._require(collective.target.type is collective.value.type, "a collective changes the type of its value")
