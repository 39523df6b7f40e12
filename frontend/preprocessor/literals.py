"""The values and types of C's number and character literals."""

from __future__ import annotations

import codecs
import re

from lanelint.model.ir import Const
from lanelint.model.scalars import CHAR, DOUBLE, FLOAT, HALF, INT, LONG, UINT, ULONG

_INTEGER = re.compile(r"(0x[0-9a-f]{1,64}|0b[01]{1,64}|0[0-7]{0,64}|[1-9][0-9]{0,64})(u?l{0,2}|l{1,2}u)")
_DECIMAL = re.compile(r"((?:\d+\.\d*|\.\d+)(?:e[+-]?\d+)?|\d+e[+-]?\d+)([fhl]?)")
_HEXADECIMAL = re.compile(r"(0x(?:[0-9a-f]+\.?[0-9a-f]*|\.[0-9a-f]+)p[+-]?\d+)([fhl]?)")


def parse_literal(text: str) -> Const | None:
    """None if `text` is no valid literal."""
    try:
        return _character(text) if text.startswith("'") else _number(text.lower())
    except (ValueError, OverflowError):
        return None


def _character(text: str) -> Const:
    characters = codecs.decode(text[1:-1].replace("\\?", "?"), "unicode_escape").encode("latin-1")
    return Const((CHAR if len(characters) == 1 else INT).wrap(int.from_bytes(characters, "big")), INT)


def _number(text: str) -> Const | None:
    if match := _INTEGER.fullmatch(text):
        digits, suffix = match.groups()
        value = int(digits, 8 if digits[0] == "0" and digits.isdigit() else 0)
        for type_ in (LONG, ULONG) if "l" in suffix else (INT, UINT, LONG, ULONG):
            if type_.kind == "signed":
                allowed = "u" not in suffix
            else:
                allowed = "u" in suffix or digits[0] == "0" or type_ is ULONG
            if allowed and value <= type_.highest:
                return Const(value, type_)
    elif match := _DECIMAL.fullmatch(text) or _HEXADECIMAL.fullmatch(text):
        type_ = {"f": FLOAT, "h": HALF}.get(match[2], DOUBLE)
        return Const(float(type_.of(float.fromhex(match[1]) if "x" in text else float(match[1]))), type_)
    return None
