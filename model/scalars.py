"""The IR's types. Front ends split vectors and structs into these."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

import numpy as np

# A NumPy scalar or array. The engines mix them freely, which NumPy's annotations cannot express.
Values: TypeAlias = Any
Kind: TypeAlias = Literal["bool", "signed", "unsigned", "float", "pointer"]


class Scalar:
    """Each type exists once, so types compare by identity."""

    def __init__(self, name: str, kind: Kind, dtype: str) -> None:
        self.name = name
        self.kind = kind
        self.dtype = np.dtype(dtype)
        self.size: int = self.dtype.itemsize
        self.bits = 8 * self.size
        self.is_float = kind == "float"
        self.is_integer = kind in ("signed", "unsigned")
        signed = kind in ("signed", "pointer")
        self.lowest: int = -(1 << self.bits - 1) if signed else 0
        self.highest: int = 1 if kind == "bool" else self.lowest + (1 << self.bits) - 1

    def __repr__(self) -> str:
        return self.name

    def wrap(self, number: int) -> int:
        """`number` modulo this integer type's range."""
        return (number - self.lowest) % (self.highest - self.lowest + 1) + self.lowest

    def of(self, number: float) -> Values:
        """`number` as a NumPy scalar of this type, converted as C converts it."""
        if self.is_float:
            with np.errstate(over="ignore"):
                return self.dtype.type(number)
        return self.dtype.type(number if self.kind == "bool" else self.wrap(int(number)))


BOOL = Scalar("bool", "bool", "bool")
CHAR = Scalar("char", "signed", "int8")
UCHAR = Scalar("uchar", "unsigned", "uint8")
SHORT = Scalar("short", "signed", "int16")
USHORT = Scalar("ushort", "unsigned", "uint16")
INT = Scalar("int", "signed", "int32")
UINT = Scalar("uint", "unsigned", "uint32")
LONG = Scalar("long", "signed", "int64")
ULONG = Scalar("ulong", "unsigned", "uint64")
HALF = Scalar("half", "float", "float16")
FLOAT = Scalar("float", "float", "float32")
DOUBLE = Scalar("double", "float", "float64")
POINTER = Scalar("pointer", "pointer", "int64")
# To the engines, a bfloat16 is just its bits. Only the front end's conversions tell it from a `ushort`.
BFLOAT = Scalar("ushort", "unsigned", "uint16")

SIGNED = {1: CHAR, 2: SHORT, 4: INT, 8: LONG}
UNSIGNED = {1: UCHAR, 2: USHORT, 4: UINT, 8: ULONG}
NUMBERS = (*SIGNED.values(), *UNSIGNED.values(), HALF, FLOAT, DOUBLE)
