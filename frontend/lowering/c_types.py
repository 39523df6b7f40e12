"""The types of the C family, and their layout in memory."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from lanelint.model.ir import Leaf, Space
from lanelint.model.scalars import INT, POINTER, UNSIGNED, Scalar


@dataclass(unsafe_hash=True, repr=False)
class Vector:
    element: Scalar
    count: int

    def __str__(self) -> str:
        return f"{self.element}{self.count}"


@dataclass(unsafe_hash=True, repr=False)
class Pointer:
    """Only declarations need `space`: an access takes its address space from the object that it reaches."""

    target: Type
    space: Space | None = field(default=None, compare=False)
    volatile: bool = field(default=False, compare=False)

    def __str__(self) -> str:
        return f"{self.target} *"


@dataclass(unsafe_hash=True, repr=False)
class Array:
    element: Type
    count: int | None

    def __str__(self) -> str:
        return f"{self.element}[{self.count or ''}]"


class Field(NamedTuple):
    name: str | None  # None for an anonymous struct or union
    type: Type
    offset: int
    volatile: bool = False


@dataclass(eq=False, repr=False)
class Struct:
    name: str
    is_union: bool = False
    fields: list[Field] | None = None  # None until it is defined
    size: int = 0
    alignment: int = 1

    def __str__(self) -> str:
        return f"{'union' if self.is_union else 'struct'} {self.name}".strip()

    def add(self, name: str | None, type_: Type, alignment: int, *, volatile: bool = False) -> None:
        offset = 0 if self.is_union else round_up(self.size, alignment)
        self.fields = [*(self.fields or ()), Field(name, type_, offset, volatile)]
        self.size = max(self.size, offset + size_of(type_))
        self.alignment = max(self.alignment, alignment)

    def find(self, name: str) -> Field | None:
        for member in self.fields or ():
            if member.name == name:
                return member
            if member.name is None and isinstance(member.type, Struct) and (inner := member.type.find(name)):
                return inner._replace(offset=member.offset + inner.offset)
        return None


@dataclass(unsafe_hash=True, repr=False)
class Image:
    """Its value is a pointer to the pixels, then the width, height and depth."""

    name: str
    dimensions: int
    is_array: bool = False

    def __str__(self) -> str:
        return self.name


class Void:
    def __str__(self) -> str:
        return "void"


VOID = Void()
Type: TypeAlias = Scalar | Vector | Pointer | Array | Struct | Image | Void
IMAGE_EXTENTS = ("width", "height", "depth")


def round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def size_of(type_: Type) -> int:
    match type_:
        case Scalar() | Struct():
            return type_.size
        case Vector(element, count):
            return element.size * (4 if count == 3 else count)
        case Array(element, count):
            return size_of(element) * (count or 0)
        case Image():
            return 24
        case _:
            return 1 if type_ is VOID else POINTER.size


def alignment_of(type_: Type) -> int:
    if isinstance(type_, Array):
        return alignment_of(type_.element)
    if isinstance(type_, Struct):
        return type_.alignment
    return POINTER.size if isinstance(type_, Image) else size_of(type_)


def leaves(type_: Type, offset: int = 0, path: str = "") -> Iterator[Leaf]:
    """The scalars that make up a value of this type. A union is plain words."""
    match type_:
        case Scalar():
            yield Leaf(offset, type_, path)
        case Pointer():
            yield Leaf(offset, POINTER, path)
        case Vector(element, count):
            for lane in range(count):
                name = "xyzw"[lane] if count <= 4 else f"s{lane:x}"
                yield Leaf(offset + lane * element.size, element, f"{path}.{name}")
        case Array(element, count):
            for index in range((count or 0) if size_of(element) else 0):
                yield from leaves(element, offset + index * size_of(element), f"{path}[{index}]")
        case Struct(is_union=True):
            word = UNSIGNED[min(type_.alignment, 8)]
            for at in range(0, type_.size, word.size):
                yield Leaf(offset + at, word, f"{path}.{at}" if at else path)
        case Struct():
            for member in type_.fields or ():
                yield from leaves(member.type, offset + member.offset, f"{path}.{member.name}" if member.name else path)
        case Image():
            yield Leaf(offset, POINTER, path)
            yield from (Leaf(offset + 8 + 4 * at, INT, f"{path}.{name}") for at, name in enumerate(IMAGE_EXTENTS))
        case Void():
            pass


def element_of(type_: Type) -> Scalar | None:
    """The scalar of a scalar or vector type."""
    if isinstance(type_, Vector):
        return type_.element
    return type_ if isinstance(type_, Scalar) else None


def with_element(shape: Type, element: Scalar) -> Scalar | Vector:
    return Vector(element, shape.count) if isinstance(shape, Vector) else element
