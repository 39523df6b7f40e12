"""Lowers lambdas. What a lambda captures, and how, is read from the members of its class."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from lanelint.frontend.cuda.context import Activation, Closure, holds_its_captures
from lanelint.frontend.cuda.declarations import Declarations
from lanelint.frontend.cuda.records import COPY, Member
from lanelint.frontend.lowering.c_types import Array, Pointer, Struct
from lanelint.frontend.lowering.values import InMemory, Operand, Value, read, write
from lanelint.frontend.syntax.clang import Node


class Closures(Declarations):
    @cached_property
    def _last_made(self) -> dict[Node, Closure]:
        """By class, for those that outlive the call that made them."""
        return {}

    def closure(self, node: Node, place: InMemory) -> None:
        activation = self.activation
        made = Closure(activation.this, dict(activation.bindings), {})
        members, is_stored = self.members(place.type), holds_its_captures(node.type)
        for position, (field, variable) in enumerate(self._captures(node)):
            if is_stored:
                self._store(variable, members[position], place)
                made.stored[variable] = members[position]
            elif variable:
                made.bindings[variable] = self._captured(variable, field)
            elif field.type.kind == "RECORD":
                made = made._replace(this=self._copy_of("this", self._enclosing_object()))
        activation.closures[node.type.declaration] = self._last_made[node.type.declaration] = made

    def enter_closure(self, activation: Activation) -> None:
        """Let the body of a lambda see its captures."""
        class_, holder = activation.function.parent, activation.this
        if class_ not in self._last_made or holder is None:
            return
        makers = (each.closures[class_] for each in reversed(self.activations) if class_ in each.closures)
        closure = next(makers, self._last_made[class_])
        activation.this, activation.bindings = closure.this, dict(closure.bindings)
        for variable, member in closure.stored.items():
            place = self.member(holder, member)
            if variable:
                activation.bindings[variable] = self.pinned(place)
            elif isinstance(member.type, Pointer):
                activation.this = self.dereferenced(self.frozen(read(self.builder, place)))
            else:
                activation.this = self.in_memory(place)

    def _captures(self, node: Node) -> Iterator[tuple[Node, Node | None]]:
        """Each member with its variable, or with None for `this`. A member stands where its variable is first named."""
        named: dict[int, list[Node]] = defaultdict(list)  # the variables of a pack share a place
        for each in node.walk():
            variable = each.referenced if each.kind in ("VARIABLE_REF", "DECL_REF_EXPR") else None
            if variable and variable not in named[each.position]:
                named[each.position].append(variable)
        this = self.activation.this
        for field, _ in node.type.fields():
            held = field.type.target if field.type.kind == "POINTER" else field.type
            if named[field.position]:
                yield field, named[field.position].pop(0)
            elif this and this.type is self.type_of(held):
                yield field, None
            else:
                self.locate(node)
                self.fail("what this lambda captures cannot be read")

    def _enclosing_object(self) -> InMemory:
        assert self.activation.this
        return self.activation.this

    def _captured(self, variable: Node, field: Node) -> Operand:
        source = self.activation.bindings.get(variable)
        if source is None:  # it has an initialiser, and so is a new variable
            return self._initialized(variable)
        if field.type.is_reference or isinstance(source, Value):
            return source
        if isinstance(source.type, Array | Struct):
            is_fixed = variable.type.is_const and self.is_plain(source.type)
            return source if is_fixed else self._copy_of(variable.name, self.in_memory(source))
        copy = self.home_for(variable, source.type)
        write(self.builder, copy, read(self.builder, source))
        return copy

    def _initialized(self, variable: Node) -> Operand:
        type_ = self.type_of(variable.type)
        if variable.initializer is None:
            self.fail(f"the capture of `{variable.name}` is not supported")
        if isinstance(type_, Array | Struct):
            self.initialize(place := self.temporary(variable.name, type_), variable.initializer)
            return place
        self.define(variable, self.operand(variable.initializer))
        return self.activation.bindings.pop(variable)

    def _copy_of(self, name: str, source: InMemory) -> InMemory:
        self.copy(copy := self.temporary(name, source.type), source, COPY)
        return copy

    def _store(self, variable: Node | None, member: Member, holder: InMemory) -> None:
        source = self.activation.bindings.get(variable) if variable else self._enclosing_object()
        place = self.in_memory(member.of(holder))
        if source is None:
            if variable is None or variable.initializer is None:
                self.fail("what this lambda captures cannot be read")
            self.initialize_member(holder, member, variable.initializer)
        elif member.is_reference or (variable is None and isinstance(member.type, Pointer)):
            write(self.builder, place, Value(member.type, (self.in_memory(source).pointer,)))
        elif isinstance(member.type, Array | Struct):
            self.copy(place, self.in_memory(source), COPY)
        else:
            write(self.builder, place, read(self.builder, source))
