"""C's conversions and operators, on scalars, vectors and pointers."""

from __future__ import annotations

from dataclasses import replace

from lanelint.frontend.lowering.builder import Builder, apply, bitcast, const, convert, negate, offset, truth
from lanelint.frontend.lowering.c_types import VOID, Pointer, Type, Vector, element_of, size_of
from lanelint.frontend.lowering.values import NOTHING, Value, layout, read, scalar, spill
from lanelint.model import ir
from lanelint.model.scalars import BFLOAT, BOOL, FLOAT, INT, LONG, POINTER, SIGNED, Scalar

_ARITHMETIC = {"+": "add", "-": "sub", "*": "mul", "/": "div"}
_INTEGER_ONLY = {"%": "rem", "&": "and", "|": "or", "^": "xor", "<<": "shl", ">>": "shr"}
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "lt", ">=": "le"}


def cast(builder: Builder, value: Value, type_: Type) -> Value:
    if type_ is VOID:
        return NOTHING
    if value.type == type_:
        return Value(type_, value.parts)
    if isinstance(value.type, Scalar | Pointer):
        if isinstance(type_, Scalar | Pointer):
            return Value(type_, (convert(value.only, type_ if isinstance(type_, Scalar) else POINTER),))
        if isinstance(type_, Vector):
            lane = convert(value.only, type_.element)
            if value.type is BOOL and type_.element.is_integer and type_.element is not BFLOAT:
                lane = apply("neg", lane)  # true sets every bit of a lane
            return Value(type_, (builder.shared(lane),) * type_.count)
    if isinstance(value.type, Vector) and isinstance(type_, Vector) and value.type.count == type_.count:
        return Value(type_, tuple(convert(part, type_.element) for part in value.parts))
    if builder.has_guessed_types and isinstance(value.type, Vector) and (element := element_of(type_)):
        count = type_.count if isinstance(type_, Vector) else 1
        return Value(type_, tuple(convert(part, element) for part in (value.parts * count)[:count]))
    return builder.fail(f"cannot convert `{value.type}` to `{type_}`")


def reinterpret(builder: Builder, value: Value, type_: Type) -> Value:
    """The same bits as another type of the same size."""
    wanted = [leaf.type for leaf in layout(builder, type_)]
    if [each.size for each in wanted] == [part.type.size for part in value.parts] and BOOL not in wanted:
        return Value(type_, tuple(map(bitcast, value.parts, wanted)))
    return read(builder, replace(spill(builder, value), type=type_))


def condition(builder: Builder, value: Value) -> ir.Expr:
    if not isinstance(value.type, Scalar | Pointer):
        builder.fail(f"`{value.type}` cannot be a condition")
    return truth(value.only)


def promoted(type_: Scalar) -> Scalar:
    if type_ is BFLOAT:
        return FLOAT
    return INT if not type_.is_float and type_.size < INT.size else type_


def common_type(builder: Builder, *types: Type) -> Scalar | Vector:
    """The usual arithmetic conversions. A vector outranks any scalar."""
    if isinstance(first := types[0], Scalar) and len(types) == 2 and first is types[1]:
        return promoted(first)
    for type_ in types:
        if not isinstance(type_, Scalar | Vector):
            builder.fail(f"expected a number, not `{type_}`")
    if vector := next((type_ for type_ in types if isinstance(type_, Vector)), None):
        return vector
    scalars = [promoted(type_) for type_ in types if isinstance(type_, Scalar)]
    return max(scalars, key=lambda type_: (type_.is_float, type_.size, type_.kind == "unsigned"))


def truth_value(shape: Type, conditions: list[ir.Expr]) -> Value:
    """A scalar's truth is 1; a vector lane's is -1, as wide as the lanes that were tested."""
    if not isinstance(shape, Vector):
        return scalar(convert(conditions[0], INT))
    lane = SIGNED[shape.element.size]
    return Value(Vector(lane, shape.count), tuple(apply("neg", convert(each, lane)) for each in conditions))


def unary(builder: Builder, symbol: str, value: Value) -> Value:
    if symbol == "!":
        tested = value.parts if isinstance(value.type, Vector) else [condition(builder, value)]
        return truth_value(value.type, [negate(truth(part)) for part in tested])
    value = cast(builder, value, common_type(builder, value.type))
    if symbol == "+":
        return value
    if element_of(value.type) is BFLOAT:
        return Value(value.type, tuple(convert(apply("neg", convert(part, FLOAT)), BFLOAT) for part in value.parts))
    if symbol == "~" and value.only.type.is_float:
        builder.fail(f"`~` needs an integer, not `{value.type}`")
    return Value(value.type, tuple(apply("neg" if symbol == "-" else "not", part) for part in value.parts))


def binary(builder: Builder, symbol: str, left: Value, right: Value) -> Value:
    """Any operator that evaluates both of its operands."""
    if isinstance(left.type, Pointer) or isinstance(right.type, Pointer):
        return _pointer_arithmetic(builder, symbol, left, right)
    shifts = symbol in ("<<", ">>")
    type_ = common_type(builder, left.type, right.type)
    if shifts and not isinstance(type_, Vector):
        type_ = common_type(builder, left.type)
    pairs = list(zip(cast(builder, left, type_).parts, cast(builder, right, type_).parts, strict=True))
    if element_of(type_) is BFLOAT:  # a vector, since a scalar was promoted
        pairs = [(convert(a, FLOAT), convert(b, FLOAT)) for a, b in pairs]
    if symbol in _COMPARISONS:
        return truth_value(type_, [_compare(symbol, a, b) for a, b in pairs])
    if symbol in ("&&", "||"):
        return truth_value(type_, [apply("and" if symbol == "&&" else "or", truth(a), truth(b)) for a, b in pairs])
    element = element_of(type_)
    assert element
    if symbol in _INTEGER_ONLY and element.is_float:
        builder.fail(f"`{symbol}` needs integers, not `{type_}`")
    if shifts:
        pairs = [(a, apply("and", b, const(element.bits - 1, element))) for a, b in pairs]
    operation = _ARITHMETIC.get(symbol) or _INTEGER_ONLY[symbol]
    if symbol in ("&", "|") and type_ is INT and _is_truth(left.only) and _is_truth(right.only):
        return scalar(convert(apply(operation, truth(left.only), truth(right.only)), INT))
    return Value(type_, tuple(convert(apply(operation, a, b), element) for a, b in pairs))


def _is_truth(value: ir.Expr) -> bool:
    return isinstance(value, ir.Apply) and value.operation == "convert" and value.operands[0].type is BOOL


def _compare(symbol: str, left: ir.Expr, right: ir.Expr) -> ir.Expr:
    operands = (right, left) if symbol[0] == ">" else (left, right)
    return apply(_COMPARISONS[symbol], *operands)


def _pointer_arithmetic(builder: Builder, symbol: str, left: Value, right: Value) -> Value:
    if symbol == "+" and isinstance(right.type, Pointer):
        left, right = right, left
    if symbol in _COMPARISONS:
        a, b = (cast(builder, side, Pointer(VOID)).only for side in (left, right))
        return truth_value(INT, [_compare(symbol, a, b)])
    if isinstance(left.type, Pointer):
        stride = size_of(left.type.target)
        if symbol == "-" and isinstance(right.type, Pointer):
            distance = apply("sub", convert(left.only, LONG), convert(right.only, LONG))
            return scalar(apply("div", distance, const(stride, LONG)))
        if symbol in ("+", "-") and isinstance(right.type, Scalar) and not right.type.is_float:
            index = convert(right.only, promoted(right.type))
            return Value(left.type, (offset(left.only, index, stride if symbol == "+" else -stride),))
    return builder.fail(f"`{symbol}` does not apply to `{left.type}` and `{right.type}`")
