"""Evaluates a C expression on integers, some parts of which may be unknown."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Sequence
from functools import lru_cache

_LONGEST = 500
_LONGEST_SHIFT = 64
_OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.floordiv, "%": operator.mod,
    "&": operator.and_, "|": operator.or_, "^": operator.xor, "<<": operator.lshift, ">>": operator.rshift,
}  # fmt: skip
_SYMBOLS: dict[type, str] = {
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Add: "+", ast.Sub: "-",
    ast.Mult: "*", ast.Div: "/", ast.Mod: "%", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.LShift: "<<",
    ast.RShift: ">>", ast.And: "&&", ast.Or: "||",
}  # fmt: skip


def operate(symbol: str, operands: Sequence[int | None]) -> int | None:
    """None stands for a value that is not known. One operand may decide `&&` or `||` alone."""
    if symbol in ("&&", "||"):
        deciding = symbol == "||"
        if any(each is not None and bool(each) == deciding for each in operands):
            return int(deciding)
        return None if None in operands else int(not deciding)
    left, right = operands
    if left is None or right is None or symbol not in _OPERATIONS:
        return None
    if (symbol in ("/", "%") and not right) or (symbol in ("<<", ">>") and not 0 <= right < _LONGEST_SHIFT):
        return None
    return int(_OPERATIONS[symbol](left, right))


@lru_cache(maxsize=4096)
def parse(text: str) -> ast.expr | None:
    """As Python's tree, or None if it has no such form."""
    text = re.sub(r"defined\s+(\w+)", r"defined(\1)", text)
    text = re.sub(r"\b(\d+)[uUlL]+\b", r"\1", text)
    text = re.sub(r"!(?!=)", " not ", text).replace("&&", " and ").replace("||", " or ")
    try:
        return ast.parse(text.strip()[:_LONGEST], mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def evaluate(node: ast.expr | None, leaf: Callable[[ast.expr], int | None]) -> int | None:
    """`leaf` gives the value of whatever is no operator or number, such as a name or a call."""
    match node:
        case None:
            return None
        case ast.Constant(int(number)):
            return number
        case ast.UnaryOp(ast.Not(), operand):
            return operate("==", [evaluate(operand, leaf), 0])
        case ast.BoolOp(sign, operands):
            return operate(_SYMBOLS[type(sign)], [evaluate(each, leaf) for each in operands])
        case ast.BinOp(left, kind, right):
            return operate(_SYMBOLS.get(type(kind), ""), [evaluate(left, leaf), evaluate(right, leaf)])
        case ast.Compare(left, [comparison], [right]):
            return operate(_SYMBOLS.get(type(comparison), ""), [evaluate(left, leaf), evaluate(right, leaf)])
        case _:
            return leaf(node)


def sizes_near(guess: int, constants: Sequence[int]) -> list[int]:
    """Other values for a guessed size: the nearest powers of two, then what a comparison with `constants` may need."""
    powers = {1 << each for each in range(max([guess, *constants]).bit_length() + 1)}
    others = {each + step for each in constants for step in (0, 1, -1)} | {a * b for a in constants for b in constants}

    def distance(size: int) -> tuple[bool, bool, float]:
        return size not in powers, size not in constants, max(size / max(guess, 1), guess / size)

    return sorted((each for each in powers | others if 0 < each <= 1 << 16 and each != guess), key=distance)
