"""Lowers a statement that cannot be read, from what it mentions."""

from __future__ import annotations

from contextlib import suppress

from pycparser import c_ast

from lanelint.frontend.lowering.c_types import VOID, Array, Pointer, Type
from lanelint.frontend.lowering.unread import Use, is_contained, unread
from lanelint.frontend.lowering.values import InMemory, Operand, Value
from lanelint.frontend.opencl.context import Declared, changed_by, descendants, variable_in
from lanelint.frontend.opencl.expressions import Expressions
from lanelint.frontend.opencl.parser import Node
from lanelint.model import ir
from lanelint.model.scalars import INT
from lanelint.model.spans import SourceError

_JUMPS = (c_ast.Return, c_ast.Break, c_ast.Continue, c_ast.Goto)


class Unreadable(Expressions):
    def instead_of(self, node: Node, error: SourceError, start: int, result: Type = VOID) -> Value:
        """In place of what has been emitted from `start` on."""
        if not is_contained(error) or node is self.activation.definition.body or isinstance(node, c_ast.Typedef):
            raise error
        del self.builder.body[start:]
        parts = list(descendants(node))
        calls = [each for each in parts if isinstance(each, c_ast.FuncCall)]
        places = [place for each in parts for place in changed_by(each)]
        places += (each.expr for each in parts if isinstance(each, c_ast.UnaryOp) and each.op == "&")
        # What is not defined may be a macro, which can assign to its arguments.
        for call in calls:
            if _name(call) not in (*self.unit.functions, "asm") and _name(call).isupper() and call.args:
                places += call.args.exprs
        targets = {variable_in(each) for each in places}
        has_effects = bool(calls) or any(isinstance(each, _JUMPS) for each in parts)
        given: list[Operand] = []
        changed: list[Operand] = []
        for name in dict.fromkeys(each.name for each in parts if isinstance(each, c_ast.ID)):
            operand = self._variable_named(name)
            may_be_written = has_effects or "" in targets or f"{name}[" in targets
            if operand and (name in targets or (may_be_written and isinstance(operand, InMemory))):
                is_kept = name not in targets and f"{name}[" not in targets and _is_number(operand)
                changed += [] if is_kept else [operand]
            elif operand and may_be_written:
                (given if isinstance(operand.type, Pointer) or f"{name}[" not in targets else changed).append(operand)
        if isinstance(node, c_ast.Decl) and node.name:
            changed.append(self._declared_anyway(node))
        words = " ".join([*map(_name, calls), *("goto" for each in parts if isinstance(each, _JUMPS))])
        use = Use.EFFECT if has_effects else Use.ASSIGNMENT
        self.locate(node)
        return unread(self.builder, error, words, use, given=given, changed=changed, result=result)

    def _variable_named(self, name: str) -> Operand | None:
        with suppress(SourceError):
            found = self.lookup(name)
            return None if isinstance(found, Declared) else found
        return None

    def _declared_anyway(self, node: Node) -> Operand:
        """As a pointer if it is an array, or as a number if its type cannot be read. It must hide other names."""
        is_array = isinstance(node.type, c_ast.ArrayDecl)
        self.activation.assigned.add(node.name)
        with suppress(SourceError):
            declared = self.declared(node.type.type if is_array else node)
            if is_array:
                return self.define(node.name, Declared(Pointer(declared.type)), None)
            if declared.type is not VOID and declared.space in (None, ir.Space.PRIVATE):
                return self.define(node.name, declared, None)
        return self.define(node.name, Declared(INT), None)


def _name(call: Node) -> str:
    return call.name.name if isinstance(call.name, c_ast.ID) else ""


def _is_number(operand: Operand) -> bool:
    """A function can change such a variable only if its address is taken."""
    return not isinstance(operand.type, Array | Pointer) and not hasattr(operand.type, "fields")
