"""The values of host code: constants, unknowns, and operations on them, which are folded as they are built."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias


class Name(NamedTuple):
    """C++ that means the same outside the function, such as a type or a constant that only a compiler can work out."""

    text: str


class Unknown(NamedTuple):
    number: int
    is_parameter: bool = False  # so a caller may know it


class Address(NamedTuple):
    cell: int


class Operation(NamedTuple):
    """`operator` is one of C's, or one of those below."""

    operator: str
    operands: tuple[Term, ...]
    size: int


Term: TypeAlias = int | float | str | Name | Unknown | Address | Operation

CHOICE = "?:"
LIST = "{}"  # an array, or what braces hold
DIM3 = "dim3"
RANGE = "NDRange"
AXIS = "axis"  # of what may be a number or a `dim3`
PART = "part"  # a member or an element
WITH = "with"  # an object, and a new value for one of its parts
JOIN = "join"  # of strings
CALL = "call"  # of a function that is not followed
INSTANCE = "instance"  # a template and its arguments
APPENDED = "appended"  # a list, and one more item
VARIABLE = "variable"  # that is known only by its name
PACK = "..."
REAL = "real"  # arithmetic that is not on integers
AXES = ("x", "y", "z")

ARITHMETIC: Mapping[str, Callable[[Any, Any], Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "&": operator.and_, "|": operator.or_, "^": operator.xor,
    "/": lambda a, b: a / b if isinstance(a + b, float) else abs(a) // abs(b) * (1 if a * b >= 0 else -1),
    "%": lambda a, b: abs(a) % abs(b) * (1 if a >= 0 else -1),
    "<<": lambda a, b: a << min(b, 64), ">>": operator.rshift, "min": min, "max": max,
}  # fmt: skip
COMPARISONS: Mapping[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
LOGIC = ("&&", "||", "!")
_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
_LARGEST = 1 << 63


def size_of(term: Term) -> int:
    return term.size if isinstance(term, Operation) else 1


def operands_of(term: Term | None, *operators: str) -> tuple[Term, ...]:
    """Empty unless it is one of these operations."""
    return term.operands if isinstance(term, Operation) and term.operator in operators else ()


def is_a(term: Term | None, *operators: str) -> bool:
    return isinstance(term, Operation) and term.operator in operators


def subterms(*terms: Term) -> Iterator[Term]:
    pending = list(terms[::-1])
    while pending:
        yield (term := pending.pop())
        if isinstance(term, Operation):
            pending += term.operands[::-1]


def build(symbol: str, *operands: Term) -> Term:
    folded = _FOLDS[symbol](symbol, *operands) if symbol in _FOLDS else None
    return Operation(symbol, operands, 1 + sum(map(size_of, operands))) if folded is None else folded


def replaced(term: Term, values: Mapping[Term, Term]) -> Term:
    return _replaced(term, values, set(map(size_of, values))) if values else term


def _replaced(term: Term, values: Mapping[Term, Term], sizes: set[int]) -> Term:
    """Hashing a term takes as long as it is large, so only those of the right `sizes` are looked up."""
    if not isinstance(term, Operation):
        return term if isinstance(term, int | float | str) else values.get(term, term)
    if term.size in sizes and term in values:
        return values[term]
    operands = [_replaced(each, values, sizes) for each in term.operands]
    return term if all(map(operator.is_, operands, term.operands)) else build(term.operator, *operands)


def factor_of(term: Term) -> int:
    """A number that divides it."""
    factors = [factor_of(each) for each in operands_of(term, "*", "+", "-", "min", "max")]
    if is_a(term, "<<") and isinstance(shift := operands_of(term, "<<")[1], int) and 0 <= shift < 31:
        return 1 << shift
    if factors:
        return math.prod(factors) if is_a(term, "*") else math.gcd(*factors)
    return abs(term) if isinstance(term, int) else 1


def is_text(term: Term) -> bool:
    return isinstance(term, str) or is_a(term, JOIN) or any(map(is_text, operands_of(term, CHOICE)[1:]))


def literal(term: Term) -> str | None:
    """The text of a string that is known in full."""
    parts = operands_of(term, JOIN) or (term,)
    is_known = is_text(term) and all(isinstance(each, str | int) for each in parts)
    return "".join(str(int(each)) if isinstance(each, int) else str(each) for each in parts) if is_known else None


def _arithmetic(symbol: str, a: Term, b: Term) -> Term | None:
    if isinstance(a, int | float) and isinstance(b, int | float):
        try:
            result: float = ARITHMETIC[symbol](a, b)
        except (ArithmeticError, TypeError, ValueError):
            return build(REAL, symbol, a, b)
        return result if abs(result) < _LARGEST else build(REAL, symbol, a, b)
    if symbol == "+" and (is_text(a) or is_text(b)):
        return build(JOIN, a, b)
    if any(isinstance(each, float) or is_a(each, REAL) for each in (a, b)):
        return build(REAL, symbol, a, b)
    if (symbol in ("+", "-") and b == 0) or (symbol in ("*", "/") and b == 1):
        return a
    return b if (symbol, a) in (("+", 0), ("*", 1)) else None


def _comparison(symbol: str, a: Term, b: Term) -> Term | None:
    if isinstance(a, int | float) and isinstance(b, int | float):
        return COMPARISONS[symbol](a, b)
    if isinstance(a, int):
        return build(_MIRRORED.get(symbol, symbol), b, a)
    return COMPARISONS[symbol](0, 0) if a == b else None


def _logic(symbol: str, a: Term, b: Term) -> Term | None:
    for known, other in ((a, b), (b, a)):
        if isinstance(known, int):
            return bool(known) if bool(known) == (symbol == "||") else truth(other)
    return None


def truth(term: Term) -> Term:
    if isinstance(term, int | float):
        return bool(term)
    return term if is_a(term, *COMPARISONS, *LOGIC) else build("!=", term, 0)


def _negation(_: str, term: Term) -> Term:
    term = truth(term)
    if not isinstance(term, Operation):
        return not term
    if term.operator in _OPPOSITES:
        return build(_OPPOSITES[term.operator], *term.operands)
    return build("||" if term.operator == "&&" else "&&", *(build("!", each) for each in term.operands))


def _choice(_: str, test: Term, then: Term, otherwise: Term) -> Term | None:
    if isinstance(test, int):
        return then if test else otherwise
    if then == otherwise:
        return then
    # What the two have in common stays outside, so that a string that grows in branches does not double each time.
    first, second = (operands_of(each, JOIN) or (each,) for each in (then, otherwise))
    if is_text(then) and first[0] == second[0]:
        return build(JOIN, first[0], build(CHOICE, test, build(JOIN, *first[1:]), build(JOIN, *second[1:])))
    if is_a(then, DIM3) and is_a(otherwise, DIM3):
        pairs = zip(operands_of(then, DIM3), operands_of(otherwise, DIM3), strict=True)
        return build(DIM3, *(build(CHOICE, test, *pair) for pair in pairs))
    return None


def _join(_: str, *parts: Term) -> Term | None:
    flat = tuple(inner for each in parts for inner in operands_of(each, JOIN) or (each,) if inner != "")
    if not flat or (len(flat) == 1 and isinstance(flat[0], str)):
        return flat[0] if flat else ""
    return None if flat == parts else build(JOIN, *flat)


def _axis(_: str, whole: Term, axis: Term) -> Term | None:
    assert isinstance(axis, int)
    if is_a(whole, DIM3, LIST):
        return (*operands_of(whole, DIM3, LIST), 1, 1, 1)[axis]
    if choice := operands_of(whole, CHOICE):
        return build(CHOICE, choice[0], *(build(AXIS, each, axis) for each in choice[1:]))
    is_number = isinstance(whole, int) or is_a(whole, *ARITHMETIC, REAL, AXIS)
    return (1 if axis else whole) if is_number else None


def _part(_: str, whole: Term, key: Term) -> Term | None:
    if change := operands_of(whole, WITH):
        if change[1] == key:
            return change[2]
        return build(PART, change[0], key) if all(isinstance(each, int | str) for each in (key, change[1])) else None
    if is_a(whole, DIM3) and key in AXES:
        return operands_of(whole, DIM3)[AXES.index(str(key))]
    if choice := operands_of(whole, CHOICE):
        return build(CHOICE, choice[0], *(build(PART, each, key) for each in choice[1:]))
    items = (whole,) if isinstance(whole, int) else operands_of(whole, LIST, RANGE)  # `&size` is a list of one
    return items[key] if isinstance(key, int) and 0 <= key < len(items) else None


def _with(_: str, whole: Term, key: Term, value: Term) -> Term | None:
    if (earlier := operands_of(whole, WITH)) and earlier[1] == key:
        return build(WITH, earlier[0], key, value)
    items = list(operands_of(whole, DIM3, LIST))
    at = AXES.index(str(key)) if is_a(whole, DIM3) and key in AXES else key
    if isinstance(whole, Operation) and isinstance(at, int) and 0 <= at < len(items):
        items[at] = value
        return build(whole.operator, *items)
    return None


_FOLDS: Mapping[str, Callable[..., Term | None]] = {
    **dict.fromkeys(ARITHMETIC, _arithmetic),
    **dict.fromkeys(COMPARISONS, _comparison),
    "&&": _logic, "||": _logic, "!": _negation, CHOICE: _choice, JOIN: _join, AXIS: _axis, PART: _part, WITH: _with,
}  # fmt: skip


def conjuncts(condition: Term) -> list[Term]:
    parts = operands_of(condition, "&&")
    return [inner for each in parts for inner in conjuncts(each)] if parts else [truth(condition)]


def spelling(term: Term, leaf: Callable[[Term], str | None]) -> str:
    """As C++. `leaf` is asked first about each part, and must answer for those that have no spelling."""

    def inner(part: Term) -> str:
        text = spelling(part, leaf)
        is_bare = not is_a(part, *ARITHMETIC, *COMPARISONS, *LOGIC, CHOICE) or leaf(part) is not None
        is_tighter = is_a(part, "*", "/", "%", "+", "-") and is_a(term, *COMPARISONS)
        return text if is_bare or is_tighter or is_a(part, "min", "max") else f"({text})"

    if (text := leaf(term)) is not None:
        return text
    if not isinstance(term, Operation):
        return term.text if isinstance(term, Name) else str(term).lower()
    parts = list(map(inner, term.operands))
    if term.operator in ("min", "max"):
        return f"({parts[0]} {'<' if term.operator == 'min' else '>'} {parts[1]} ? {parts[0]} : {parts[1]})"
    if term.operator == CHOICE:
        return "{} ? {} : {}".format(*parts)
    if term.operator == AXIS:
        return f"dim3({parts[0]}).{AXES[int(parts[1])]}"
    if term.operator == PART:
        key = term.operands[1]
        return f"{parts[0]}.{key}" if isinstance(key, str) else f"{parts[0]}[{parts[1]}]"
    if term.operator in (CALL, INSTANCE):
        opening, closing = "()" if term.operator == CALL else "<>"
        return f"{parts[0]}{opening}{', '.join(parts[1:])}{closing}"
    return f" {term.operator} ".join(parts)


def is_computed(term: Term) -> bool:
    """Whether C's operators give it from its operands."""
    return is_a(term, *ARITHMETIC, *COMPARISONS, *LOGIC, CHOICE)


def is_closed(term: Term) -> bool:
    """Whether it can be spelt, and depends on nothing that is known only when the program runs."""
    if is_a(term, PART):
        whole, key = operands_of(term, PART)
        return is_closed(whole) and (isinstance(key, str) or is_closed(key))
    if isinstance(term, Operation):
        return (is_computed(term) or term.operator in (AXIS, CALL, INSTANCE)) and all(map(is_closed, term.operands))
    return isinstance(term, int | Name)


def atoms(term: Term) -> Iterator[Term]:
    """What it is computed from, but for constants."""
    if isinstance(term, Operation) and is_computed(term):
        for each in term.operands:
            yield from atoms(each)
    elif not isinstance(term, int):
        yield term
