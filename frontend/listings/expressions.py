"""An assembler's integer expressions, which bind as in GNU as, not as in C."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Mapping

_TOKEN = re.compile(r"[\w.$]+|<<|>>|[<>=!]=|<>|&&|\|\||\S")
_NUMBER = re.compile(r"0x[0-9a-f]{1,16}|0b[01]{1,64}|0[0-7]{0,22}|[1-9][0-9]{0,19}", re.IGNORECASE)
_MOST_TOKENS = 200
_WORD = 1 << 64


def _divided(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _compared(test: Callable[[int, int], bool]) -> Callable[[int, int], int]:
    return lambda left, right: -test(left, right)


_LOOSEST_FIRST: tuple[dict[str, Callable[[int, int], int]], ...] = (
    {"||": lambda left, right: int(bool(left or right))},
    {"&&": lambda left, right: int(bool(left and right))},
    {
        symbol: _compared(getattr(operator, name))
        for symbol, name in {"==": "eq", "!=": "ne", "<>": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}.items()
    },
    {"+": operator.add, "-": operator.sub},
    {"|": operator.or_, "&": operator.and_, "^": operator.xor},
    {
        "*": operator.mul,
        "/": _divided,
        "%": lambda left, right: left - right * _divided(left, right),
        "<<": lambda left, right: left << right % 64,
        ">>": lambda left, right: left % _WORD >> right % 64,
    },
)
_UNARY: dict[str, Callable[[int], int]] = {
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
    "!": lambda value: int(not value),
}


def evaluate(text: str, symbols: Mapping[str, int] = {}) -> int | None:
    """None unless `text` is an expression whose symbols are all known."""
    tokens = _TOKEN.findall(text)[::-1]
    if len(tokens) > _MOST_TOKENS:
        return None

    def primary() -> int:
        token = tokens.pop()
        if token in _UNARY:
            return _UNARY[token](primary())
        if token == "(":
            value = binary(0)
            if tokens.pop() != ")":
                raise LookupError
            return value
        if _NUMBER.fullmatch(token):
            return int(token, 8 if token[0] == "0" and token.isdecimal() else 0)
        return symbols[token]

    def binary(level: int) -> int:
        if level == len(_LOOSEST_FIRST):
            return primary()
        value = binary(level + 1)
        while tokens and (apply := _LOOSEST_FIRST[level].get(tokens[-1])):
            tokens.pop()
            value = (apply(value, binary(level + 1)) + _WORD // 2) % _WORD - _WORD // 2
        return value

    try:
        result = binary(0)
    except (LookupError, ZeroDivisionError):
        return None
    return None if tokens else result
