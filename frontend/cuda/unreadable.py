"""Lowers the calls and statements that cannot be read, from what they mention."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from lanelint.frontend.cuda.context import UNKNOWN_FILE, is_builtin
from lanelint.frontend.cuda.expressions import Expressions
from lanelint.frontend.cuda.hidden import without_wrappers
from lanelint.frontend.lowering.c_types import VOID, Array, Struct, Type, size_of
from lanelint.frontend.lowering.unread import Use, may_synchronize, unread
from lanelint.frontend.lowering.values import InMemory, InRegisters, Operand, Value
from lanelint.frontend.syntax.clang import Node, TypeInfo
from lanelint.model import ir, walk
from lanelint.model.scalars import Scalar
from lanelint.model.spans import SourceError

_LARGEST_COPY = 512  # bytes of an object that is read, where its address would say that it may change
_UNNAMED_TYPE = "nothing says what a type of the template is; name an instance with --instance"
_UNDEFINED_TYPE = "a type that it uses is not defined; pass its header with -I or --include"
_NAMING = ("TYPE_REF", "DECL_REF_EXPR", "MEMBER_REF_EXPR")
_PATCH = "__lane_patch_"
_WRAPPERS = ("UNEXPOSED_EXPR", "PAREN_EXPR", "CSTYLE_CAST_EXPR", "CXX_STATIC_CAST_EXPR")
_JUMPS = ("RETURN_STMT", "BREAK_STMT", "CONTINUE_STMT", "GOTO_STMT")


class Note(NamedTuple):
    """What a patch of the source has replaced."""

    cause: str
    words: str
    use: Use


class Notes(NamedTuple):
    by_number: Sequence[Note] = ()
    by_line: Mapping[tuple[str, int], Note] = {}

    @property
    def anywhere(self) -> Note:
        """Of an unknown type whose name is not near. With no patch, it has come as a template's argument."""
        if len({each.cause for each in self.by_number}) == 1:
            return self.by_number[0]
        return Note(_UNDEFINED_TYPE if self.by_number else _UNNAMED_TYPE, "", Use.VALUE)

    @staticmethod
    def function_name(number: int) -> str:
        return f"{_PATCH}{number}"


class Unreadable(Expressions):
    notes = Notes()

    @cached_property
    def discarded(self) -> set[int]:
        """The identities of the expressions whose value is not used."""
        return set()

    @cached_property
    def counters(self) -> set[Node]:
        """The variables of the `for` loops whose bodies are being lowered. The loop's own step moves them."""
        return set()

    def discard(self, expression: Node) -> None:
        while expression.kind in _WRAPPERS and expression.operands:
            expression = expression.operands[-1]
        self.discarded.add(expression.identity)

    def instead_of(self, node: Node, error: SourceError, result: Type = VOID) -> Value:
        """For a statement, a variable or a condition whose lowering has failed."""
        given: list[Operand] = []
        changed: list[Operand] = [self.activation.this] if self.activation.this and _names_this(node) else []
        if node.kind == "RETURN_STMT" and self.activation.slot:
            changed.append(self.activation.slot)
        if node.kind in ("VAR_DECL", "UNEXPOSED_DECL"):
            changed += self._declared_anyway(node)
        for variable, is_read in _mentions(node):
            if operand := self._bound(variable):
                is_kept = (is_read or variable.type.is_const) and self._is_cheap_to_read(operand)
                if not (is_kept and _points_to_const(variable.type)):
                    (given if is_kept else changed).append(operand)
        self.locate(node)
        return unread(self.builder, error, _words(node), Use.EFFECT, given=given, changed=changed, result=result)

    def unknown_call(self, node: Node, function: Node, arguments: Sequence[Node]) -> Value:
        """Of what a patch names, or of a member of the unknown type. Any argument may be taken by reference."""
        cause, words, use = self._note_for(node, function, arguments)
        if use is Use.VALUE and node.identity in self.discarded:
            use = Use.EFFECT
        given: list[Operand] = []
        changed: list[Operand] = []
        for argument in arguments:
            operand = self.operand(argument)
            if not self._is_input(argument, operand, use, words):
                changed.append(operand if isinstance(operand, Value) else self.pinned(operand))
            elif not _points_to_const(argument.type) and not isinstance(operand.type, Array):
                given.append(operand)
        error = SourceError(cause, self.locate(node).span)
        return unread(self.builder, error, words, use, given=given, changed=changed, result=self.type_of(node.type))

    def _note_for(self, node: Node, function: Node, arguments: Sequence[Node]) -> Note:
        if function.name.startswith(_PATCH):
            return self.notes.by_number[int(function.name.removeprefix(_PATCH))]
        declarations = (each.referenced for each in node.walk() if each.kind in _NAMING)
        places = [*filter(None, map(_root, arguments[:1])), node, *filter(None, declarations)]
        near = (self.notes.by_line.get((each.span.file, each.span.line)) for each in places)
        origin = next(filter(None, near), self.notes.anywhere)
        if function.kind == "CONSTRUCTOR":
            return Note(origin.cause, origin.words, Use.VALUE if len(arguments) else Use.OPERATOR)
        if function.kind == "VAR_DECL" or (function.name.startswith("operator") and function.name != "operator()"):
            return Note(origin.cause, "", Use.OPERATOR)
        return Note(origin.cause, f"{origin.words} {function.name}", Use.VALUE)

    def _is_input(self, argument: Node, operand: Operand, use: Use, words: str) -> bool:
        """A call that gives a value is taken to leave alone what was computed for it, and only to read data."""
        if isinstance(operand, Value):
            return True
        if isinstance(operand.type, Array):
            return argument.type.target.is_const or argument.type.is_const
        if use is Use.OPERATOR:
            return True
        variable = _root(argument)
        if variable in self.counters and isinstance(operand.type, Scalar):
            return True
        if not self._is_cheap_to_read(operand):
            is_float = isinstance(operand.type, Scalar) and operand.type.is_float
            is_data = is_float or (argument.type.kind == "RECORD" and argument.type.declaration.file == UNKNOWN_FILE)
            return use is Use.VALUE and is_data and variable is None and not may_synchronize(words)
        return argument.type.is_const or (use is Use.VALUE and variable is not None and _is_computed(variable))

    def _static_member(self, node: Node, declaration: Node | None) -> Operand:
        if declaration and declaration.file == UNKNOWN_FILE:
            return self.unknown_call(node, declaration, node.operands[:1])
        return super()._static_member(node, declaration)

    def _is_cheap_to_read(self, operand: Operand) -> bool:
        """Whether reading it is no access that could race."""
        if isinstance(operand, InMemory):
            is_own = isinstance(operand.pointer, ir.Address) and not operand.pointer.object.is_shared
            return is_own and not isinstance(operand.type, Array) and size_of(operand.type) <= _LARGEST_COPY
        return isinstance(operand, Value | InRegisters)

    def _bound(self, variable: Node) -> Operand | None:
        found = self.activation.bindings.get(variable)
        if found is None and not is_builtin(variable) and (variable.is_static or variable.has("shared")):
            with suppress(SourceError):
                return self.static(variable)
        return found

    def _declared_anyway(self, variable: Node) -> list[Operand]:
        """If not even its type can be read, it stays unbound, and each use fails in its turn."""
        self.activation.bindings.pop(variable, None)
        if variable.type.is_reference or variable.kind != "VAR_DECL":
            return []
        try:
            type_ = self.type_of(variable.type)
            is_object = isinstance(type_, Array | Struct)
            home = self.temporary(variable.name, type_) if is_object else self.home_for(variable, type_)
        except SourceError:
            return []
        self.activation.bindings[variable] = home
        return [home]

    def expose_statics(self, body: list[ir.Statement]) -> None:
        """Any function can name what is declared outside the kernel, and all dynamic shared memory."""
        kernel = self.activations[0].function
        places = (each for variable, each in self.statics.items() if variable is None or variable.parent is not kernel)
        pointers = (each.pointer for each in places if isinstance(each, InMemory))
        shared = tuple(each for each in pointers if isinstance(each, ir.Address) and each.object.is_shared)
        for each in walk.statements(body) if shared else ():
            if isinstance(each, ir.Opaque) and each.unread and each.unread.may_synchronize:
                each.unread.handed += shared


def _mentions(root: Node) -> Iterator[tuple[Node, bool]]:
    """Each variable, with whether clang only reads it there."""
    pending = [(root, False)]
    while pending:
        node, is_read = pending.pop()
        variable = node.referenced if node.kind == "DECL_REF_EXPR" else None
        if variable and variable.kind in ("VAR_DECL", "PARM_DECL", "UNEXPOSED_DECL"):
            yield variable, is_read
        if node.kind == "UNEXPOSED_EXPR" and len(node.children) == 1:
            is_read = node.type.is_const or node.type.kind not in ("RECORD", "DEPENDENT", "INVALID", "EXTVECTOR")
        elif node.kind not in ("MEMBER_REF_EXPR", "PAREN_EXPR") or "ARRAY" in node.type.kind:
            is_read = False
        pending += ((each, is_read) for each in node.children)


def _names_this(root: Node) -> bool:
    return any(
        each.kind == "CXX_THIS_EXPR" or (each.kind == "MEMBER_REF_EXPR" and not each.operands) for each in root.walk()
    )


def _words(root: Node) -> str:
    """The functions that it calls, its instructions, and whether it jumps."""
    words = []
    for node in root.walk():
        if node.kind == "CALL_EXPR":
            words.append(node.name)
        elif node.kind == "ASM_STMT":
            words.append(node.assembly()[0])
        elif node.kind in _JUMPS and node is not root:
            words.append("goto")
    return " ".join(words)


def _points_to_const(type_: TypeInfo) -> bool:
    return type_.kind == "POINTER" and type_.target.is_const and type_.target.kind not in ("RECORD", "POINTER")


def _root(place: Node) -> Node | None:
    """The variable that an expression names, or names a member of."""
    place = without_wrappers(place)
    while place.kind == "MEMBER_REF_EXPR" and place.operands and place.operands[0].type.kind != "POINTER":
        place = without_wrappers(place.operands[0])
    return place.referenced if place.kind == "DECL_REF_EXPR" else None


def _is_computed(variable: Node) -> bool:
    """Unlike a variable that starts with no value or with a constant, and so waits to be given one."""
    if variable.kind == "PARM_DECL":
        return not variable.type.is_reference
    initializer = variable.initializer if variable.kind == "VAR_DECL" else None
    return initializer is not None and variable.value is None and any(True for _ in _mentions(initializer))
