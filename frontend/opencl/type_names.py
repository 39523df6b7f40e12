"""Turns the syntax of a type into a type."""

from __future__ import annotations

from collections.abc import Sequence

from pycparser import c_ast

from lanelint.frontend.builtins.predefined import NUMBER_TYPES, TYPE_NAMES
from lanelint.frontend.lowering.builder import const
from lanelint.frontend.lowering.c_types import VOID, Array, Pointer, Struct, Type, Vector, alignment_of, round_up
from lanelint.frontend.lowering.values import scalar
from lanelint.frontend.opencl.context import Context, Declared
from lanelint.frontend.opencl.parser import Node
from lanelint.frontend.preprocessor.tokens import Token
from lanelint.model.scalars import BOOL, INT, UINT, UNSIGNED, Scalar
from lanelint.model.spans import SourceError

_LARGEST_ALIGNMENT = 128
_LONGEST_VECTOR = 64
_NUMBERED_SPACES = {1: "global", 3: "local"}  # for SPIR, AMD and NVIDIA alike


class TypeNames(Context):
    def declared(self, node: Node) -> Declared:
        match node:
            case c_ast.Typename() | c_ast.Decl():
                return self.declared(node.type)
            case c_ast.Typedef():
                return self._typedef(node)
            case c_ast.TypeDecl():
                inner = self._with_attributes(self.declared(node.type), node)
                return inner._replace(qualifiers=inner.qualifiers.union(node.quals or ()))
            case c_ast.PtrDecl():
                target = self.declared(node.type)
                pointer = Pointer(target.type, target.space, "volatile" in target.qualifiers)
                return Declared(pointer, frozenset(node.quals))
            case c_ast.ArrayDecl():
                element = self.declared(node.type)
                self._require_complete(element.type)
                count = None if node.dim is None else self.integer(node.dim, "an array's size")
                if count is not None and count < 0:
                    self.fail(f"an array's size cannot be {count}")
                return element._replace(type=Array(element.type, count))
            case c_ast.IdentifierType():
                return self._named(node.names)
            case c_ast.Struct() | c_ast.Union():
                return Declared(self._struct(node))
            case c_ast.Enum():
                return Declared(self._enum(node))
            case c_ast.TypeOf():
                is_type = isinstance(node.expr, c_ast.Typename)
                return self.declared(node.expr) if is_type else Declared(self.type_of(node.expr))
        self.locate(node)
        return self.fail(
            "function pointers are not supported" if isinstance(node, c_ast.FuncDecl) else "this type is not supported"
        )

    def attribute_values(self, arguments: Sequence[Token]) -> list[int]:
        node = self.unit.parser.expression(arguments)
        items = node.exprs if isinstance(node, c_ast.ExprList) else [node]
        return [self.integer(item, "an attribute's argument") for item in items]

    def _with_attributes(self, declared: Declared, node: Node) -> Declared:
        """Those that change the type which a declarator starts from."""
        attributes = self.unit.parser.attributes_of_declarator(node) if node.declname and node.coord else {}
        if "mode" in attributes:
            self.fail("the attribute `mode` is not supported")
        number = attributes.get("address_space")
        if number and (space := _NUMBERED_SPACES.get(self.attribute_values(number)[0])):
            declared = declared._replace(qualifiers=declared.qualifiers | {space})
        element = declared.type
        if isinstance(element, Scalar) and (
            width := attributes.get("ext_vector_type") or attributes.get("vector_size")
        ):
            count = self.attribute_values(width)[0] // (1 if "ext_vector_type" in attributes else element.size)
            if not 0 < count <= _LONGEST_VECTOR:
                self.fail(f"a vector of {count} elements is not supported")
            return declared._replace(type=Vector(element, count))
        return declared

    def _typedef(self, node: Node) -> Declared:
        declared = self.declared(node.type)
        attributes = self.unit.parser.attributes_of_declarator(node)
        return declared._replace(alignment=max(declared.alignment, self._alignment(attributes.get("aligned"))))

    def _named(self, words: list[str]) -> Declared:
        if len(words) == 1:
            binding = self.lookup(words[0])
            if isinstance(binding, Declared):
                return binding
            if words[0] in TYPE_NAMES:
                return Declared(TYPE_NAMES[words[0]])
            if words[0] in ("void", "_Bool"):
                return Declared(VOID if words[0] == "void" else BOOL)
        rest = {word for word in words if word not in ("signed", "unsigned", "int")} or {"int"}
        type_ = NUMBER_TYPES.get(rest.pop())
        if rest or not isinstance(type_, Scalar):
            self.fail(f"the type `{' '.join(words)}` is not supported")
        return Declared(UNSIGNED[type_.size] if "unsigned" in words else type_)

    def _struct(self, node: Node) -> Type:
        tag = f"struct {node.name}"
        if node.decls is None:
            known = self.lookup(tag)
            if not isinstance(known, Declared) and node.name in self.unit.unreadable:
                self.undefined(node.name)
            return known.type if isinstance(known, Declared) else Struct(node.name)
        if node not in self.structs:
            struct = Struct(node.name or "", isinstance(node, c_ast.Union))
            self.bind(tag, Declared(struct))
            try:
                self._lay_out(struct, node)
            except SourceError:
                self.activation.scopes[-1].pop(tag, None)
                raise
            self.structs[node] = struct
        self.bind(tag, Declared(self.structs[node]))
        return self.structs[node]

    def _require_complete(self, type_: Type) -> None:
        if isinstance(type_, Struct) and type_.fields is None:
            self.fail(f"`{type_}` is not defined")

    def _lay_out(self, struct: Struct, node: Node) -> None:
        first, last = self.unit.parser.extent(node) or (0, 0)
        outer = self.unit.parser.attributes([first, first + 1, first + 2, last])
        members = Struct(struct.name, struct.is_union, [])  # `struct` is incomplete until its end
        for member in node.decls:
            self.locate(member)
            if not isinstance(member, c_ast.Decl):
                continue
            if member.bitsize is not None:
                self.fail("bit-fields are not supported")
            declared = self.declared(member)
            self._require_complete(declared.type)
            own = self.unit.parser.attributes_of_declarator(member) if member.name else {}
            is_packed = "packed" in outer or "packed" in own
            natural = 1 if is_packed else max(alignment_of(declared.type), declared.alignment)
            alignment = max(natural, self._alignment(own.get("aligned")), *map(self._aligned_as, member.align))
            alignment = min(alignment, self.unit.parser.packing.at(first) or alignment)
            members.add(member.name, declared.type, alignment, volatile="volatile" in declared.qualifiers)
        struct.fields = members.fields
        struct.alignment = max(members.alignment, self._alignment(outer.get("aligned")))
        struct.size = round_up(members.size, struct.alignment)

    def _alignment(self, arguments: Sequence[Token] | None) -> int:
        if arguments is None:
            return 1
        alignment = self.attribute_values(arguments)[0] if arguments else _LARGEST_ALIGNMENT
        if alignment <= 0 or alignment.bit_count() != 1:
            self.fail(f"the alignment {alignment} is not a power of two")
        return alignment

    def _aligned_as(self, node: Node) -> int:
        if isinstance(node.alignment, c_ast.Typename):
            return alignment_of(self.declared(node.alignment).type)
        return self.integer(node.alignment, "an alignment")

    def _enum(self, node: Node) -> Type:
        number = -1
        for each in node.values.enumerators if node.values else ():
            number = number + 1 if each.value is None else self.integer(each.value, "an enumerator")
            self.bind(each.name, scalar(const(number, INT if number <= INT.highest else UINT)))
        return INT
