"""What lowering needs to know of a class: where its members lie, and which of its special members do work."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from lanelint.frontend.lowering.builder import displace
from lanelint.frontend.lowering.c_types import Array, Field, Struct, Type
from lanelint.frontend.lowering.values import BitField, InMemory
from lanelint.frontend.syntax.clang import Node, TypeInfo
from lanelint.model.scalars import UNSIGNED, Scalar

# Libclang's names for the special members.
COPY, MOVE = "copy_constructor", "move_constructor"
COPY_ASSIGNMENT, MOVE_ASSIGNMENT = "copy_assignment_operator_method", "move_assignment_operator_method"
COPIES = (COPY, MOVE, COPY_ASSIGNMENT, MOVE_ASSIGNMENT)


class Bits(NamedTuple):
    words: Type  # that hold a run of bit-fields
    first: int
    width: int


class Member(NamedTuple):
    """A base class, a data member, or an element of an array."""

    type: Type  # a pointer, for a reference
    offset: int
    declaration: Node | None = None  # of a data member
    bits: Bits | None = None

    @property
    def is_reference(self) -> bool:
        return bool(self.declaration and self.declaration.type.is_reference)

    @property
    def is_anonymous(self) -> bool:
        return bool(self.declaration and isinstance(self.type, Struct) and name_of(self.declaration) is None)

    def of(self, owner: InMemory) -> InMemory | BitField:
        volatile = owner.volatile or bool(self.declaration and self.declaration.type.is_volatile)
        place = replace(owner, type=self.type, pointer=displace(owner.pointer, self.offset), volatile=volatile)
        if self.bits is None:
            return place
        assert isinstance(self.type, Scalar)
        return BitField(self.type, replace(place, type=self.bits.words), self.bits.first, self.bits.width)


def name_of(member: Node) -> str | None:
    """None for an anonymous union or struct, a capture, or padding."""
    return None if not member.name or "(" in member.name else member.name


@dataclass(eq=False, repr=False)
class Record:
    info: TypeInfo
    members: list[Member] = field(default_factory=list)  # in the order of their construction
    parts: list[Record] = field(default_factory=list)  # the classes of those

    @cached_property
    def methods(self) -> list[Node]:
        """Without templates."""
        return [each for each in self.info.methods() if not each.says("deleted_method")]

    @cached_property
    def destructor(self) -> Node | None:
        """Its own, if that does work on the device."""
        for method in self.methods:
            if method.kind == "DESTRUCTOR" and not method.says("default_method"):
                body = method.definition.body if method.definition else None
                return method if (body.children if body else method.has("device")) else None
        return None

    @cached_property
    def needs_destruction(self) -> bool:
        is_union = self.info.declaration.kind == "UNION_DECL"
        return bool(self.destructor) or (not is_union and any(each.needs_destruction for each in self.parts))

    @cached_property
    def is_plain(self) -> bool:
        """Whether its bytes are all there is to copying it, and its end does nothing."""
        written = (each for each in self.methods if not each.says("default_method"))
        has_own_copy = any(each.says(kind) for each in written for kind in COPIES)
        return not has_own_copy and not self.destructor and all(each.is_plain for each in self.parts)

    def copiers(self, kind: str) -> list[Node]:
        """The special members that a defaulted one of this kind may call, the best first."""
        kinds = {MOVE: (MOVE, COPY), MOVE_ASSIGNMENT: (MOVE_ASSIGNMENT, COPY_ASSIGNMENT)}.get(kind, (kind,))
        found = [each for wanted in kinds for each in self.methods if each.says(wanted)]
        return sorted(found, key=lambda each: "volatile" in each.type.spelling)


def lay_out(declared: Sequence[tuple[Node, int, Type]]) -> Iterator[tuple[Field, list[Member]]]:
    """The storage of data members, given with their offsets in bits. A run of bit-fields shares one field."""
    for is_run, group in groupby(declared, key=lambda each: bool(each[0].bit_width)):
        if is_run:
            yield _run_of_bit_fields(list(group))
            continue
        for node, offset, type_ in group:
            if node.bit_width is None:  # else it only ends a run
                yield (
                    Field(name_of(node), type_, offset // 8, node.type.is_volatile),
                    [Member(type_, offset // 8, node)],
                )


def _run_of_bit_fields(run: list[tuple[Node, int, Type]]) -> tuple[Field, list[Member]]:
    start = run[0][1] // 8
    end = max(-(-(offset + (node.bit_width or 0)) // 8) for node, offset, _ in run)
    size = next(each for each in (8, 4, 2, 1) if start % each == 0 and end % each == 0)
    count = (end - start) // size
    words = UNSIGNED[size] if count == 1 else Array(UNSIGNED[size], count)
    members = [
        Member(type_, start, node, Bits(words, offset - 8 * start, node.bit_width or 0))
        for node, offset, type_ in run
        if name_of(node)
    ]
    return Field(name_of(run[0][0]) or "bits", words, start), members


def innermost(type_: Type) -> Type:
    while isinstance(type_, Array):
        type_ = type_.element
    return type_


def base_offset(derived: Type, base: Type) -> int | None:
    """Where a base class, or an anonymous member, lies in an object."""
    if derived is base:
        return 0
    for member in derived.fields or () if isinstance(derived, Struct) else ():
        if member.name is None and (inner := base_offset(member.type, base)) is not None:
            return member.offset + inner
    return None
