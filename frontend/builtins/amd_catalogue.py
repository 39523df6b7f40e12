"""The list of clang's built-ins for AMD GPUs, and their declarations for a clang that is set up for NVIDIA."""

from __future__ import annotations

import tomllib
from functools import cache
from pathlib import Path
from string import digits
from typing import NamedTuple

from lanelint.frontend.lowering.c_types import VOID, Field, Pointer, Struct, Type, Vector
from lanelint.model.scalars import BFLOAT, BOOL, HALF, NUMBERS, UCHAR, ULONG

PREFIX = "__builtin_amdgcn_"
# A buffer resource, as far as raw accesses use it.
RESOURCE = Struct(
    "__amdgpu_buffer_rsrc_t", fields=[Field("base", Pointer(UCHAR), 0), Field("size", ULONG, 8)], size=16, alignment=8
)
_ELEMENTS = {each.name: each for each in NUMBERS} | {"bool": BOOL, "bfloat": BFLOAT, "storage_half": HALF}
_IN_CPP = {
    "uchar": "unsigned char", "ushort": "unsigned short", "uint": "unsigned", "ulong": "unsigned long",
    "half": "_Float16", "storage_half": "__fp16", "bfloat": "__bf16", "resource": RESOURCE.name,
}  # fmt: skip


class Signature(NamedTuple):
    kind: str  # its table in builtins.toml
    element: str
    length: int  # 1 unless the result is a vector
    is_ext_vector: bool

    @property
    def result(self) -> Type:
        if self.element in ("void", "resource"):
            return VOID if self.element == "void" else RESOURCE
        return Vector(_ELEMENTS[self.element], self.length) if self.length > 1 else _ELEMENTS[self.element]


@cache
def signatures() -> dict[str, Signature]:
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    found: dict[str, Signature] = {}
    for kind, table in tables.items():
        for result, names in table.items():
            stem = result.rstrip(digits)
            length = int(result.removeprefix(stem) or 1)
            signature = Signature(kind, stem.removeprefix("ext_"), length, stem.startswith("ext_"))
            found |= {PREFIX + name: signature for name in names.split()}
    return found


def declarations() -> str:
    """They take any arguments: AMD's compiler has checked those, and the lowering converts the ones that it uses."""
    lines = [
        f"struct {RESOURCE.name} {{ unsigned char *base; unsigned long size; }};",
        "template <class T, int N> using __lane_ext_vector = T __attribute__((ext_vector_type(N)));",
        "template <class T, int N> using __lane_gnu_vector = T __attribute__((vector_size(N * sizeof(T))));",
    ]
    for name, signature in signatures().items():
        element = _IN_CPP.get(signature.element, signature.element)
        vector = "__lane_ext_vector" if signature.is_ext_vector else "__lane_gnu_vector"
        result = f"{vector}<{element}, {signature.length}>" if signature.length > 1 else element
        lines.append(f"template <class... A> __host__ __device__ {result} {name}(A...);")
    return "\n".join(lines) + "\n"
