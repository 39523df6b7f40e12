"""The steps of a range `for`. Libclang shows only how the loop's variable is made, so the rest is looked up here."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from lanelint.frontend.cuda.declarations import Declarations
from lanelint.frontend.cuda.hidden import without_wrappers
from lanelint.frontend.cuda.records import COPY, base_offset
from lanelint.frontend.lowering.arithmetic import binary, condition
from lanelint.frontend.lowering.builder import apply, const, displace, negate
from lanelint.frontend.lowering.c_types import Array
from lanelint.frontend.lowering.values import NOTHING, InMemory, Operand, Value, read, scalar
from lanelint.frontend.syntax.clang import Node, TypeInfo
from lanelint.model import ir
from lanelint.model.scalars import INT


class Steps(NamedTuple):
    goes_on: Callable[[], Value]
    advance: Callable[[], Value]


def walk_over(context: Declarations, variable: Node) -> Steps:
    """Lower what comes before the loop, and bind the iterator from which `variable` is initialised."""
    cursor = _unwritten_variable(context, variable, "__begin")
    whole = _unwritten_variable(context, cursor, "__range")
    context.declare(whole)
    range_ = context.in_memory(context.activation.bindings[whole])
    assert cursor.initializer
    start = without_wrappers(cursor.initializer)
    if isinstance(range_.type, Array):
        return _by_index(context, cursor, read(context.builder, range_), const(range_.type.count or 0, INT))
    if cursor.type.kind == "POINTER":
        with context.lifetimes.scope():
            first = context.frozen(context.value(cursor.initializer))
        last = read(context.builder, _end(context, start, range_))
        return _by_index(
            context, cursor, first, context.builder.snapshot(binary(context.builder, "-", last, first).only)
        )
    context.declare(cursor)
    iterator = context.in_memory(context.activation.bindings[cursor])
    end = context.in_memory(_end(context, start, range_))

    def advance() -> Value:
        if _call(context, "operator++", [iterator], cursor.type) is None:
            context.fail("the `++` of this range's iterator is not supported")
        return NOTHING

    def goes_on() -> Value:
        if (differs := _call(context, "operator!=", [iterator, end], cursor.type)) is not None:
            return scalar(condition(context.builder, read(context.builder, differs)))
        if (same := _call(context, "operator==", [iterator, end], cursor.type)) is None:
            context.fail("the comparison of this range's iterators is not supported")
        return scalar(negate(condition(context.builder, read(context.builder, same))))

    return Steps(goes_on, advance)


def _unwritten_variable(context: Declarations, user: Node, prefix: str) -> Node:
    mentioned = (each.referenced for each in user.initializer.walk()) if user.initializer else ()
    found = next((each for each in mentioned if each and each.name.startswith(prefix)), None)
    return found or context.fail("this range `for` cannot be read")


def _by_index(context: Declarations, cursor: Node, first: Value, count: ir.Expr) -> Steps:
    """A counter is easier to analyse than a pointer that moves."""
    builder, index = context.builder, ir.Var("", count.type)
    builder.emit(ir.Assign(index, const(0, count.type)))
    context.activation.bindings[cursor] = binary(builder, "+", first, scalar(index))

    def advance() -> Value:
        builder.emit(ir.Assign(index, apply("add", index, const(1, count.type))))
        return NOTHING

    return Steps(lambda: scalar(apply("lt", index, count)), advance)


def _end(context: Declarations, start: Node, range_: InMemory) -> Operand:
    """`end` is of the same sort as `begin`: a member or not, and as constant."""
    begin = start.referenced
    if begin and begin.kind == "CXX_METHOD":
        found = [each for each in _members_named(context, "end", range_) if not each.arguments]
        alike = [each for each in found if each.says("const_method") == begin.says("const_method")]
        if len(alike or found) == 1:
            return _invoke(context, (alike or found)[0], [range_])
    elif begin and (result := _call_free(context, "end", [range_], begin)) is not None:
        return result
    return context.fail("the `end` of this range is not supported")


def _members_named(context: Declarations, name: str, owner: InMemory) -> list[Node]:
    """A member hides those of base classes."""
    pending = [context.records[owner.type]] if owner.type in context.records else []
    for record in pending:
        if found := [each for each in record.methods if each.name == name]:
            return found
        pending += (context.records[each.type] for each in record.members if each.declaration is None)
    return []


def _call(context: Declarations, name: str, operands: list[InMemory], class_: TypeInfo) -> Operand | None:
    """None unless exactly one function fits."""
    members = [each for each in _members_named(context, name, operands[0]) if _fits(context, each, operands[1:])]
    if members:
        mutable = [each for each in members if not each.says("const_method")]
        return _invoke(context, (mutable or members)[0], operands) if len(mutable or members) == 1 else None
    return _call_free(context, name, operands, class_.declaration)


def _call_free(context: Declarations, name: str, operands: list[InMemory], neighbour: Node) -> Operand | None:
    found = {each.first_declaration for each in _functions_near(neighbour) if each.name == name}
    fitting = [each for each in found if _fits(context, each, operands)]
    return _invoke(context, fitting[0], operands) if len(fitting) == 1 else None


def _functions_near(declaration: Node) -> Iterator[Node]:
    """Its friends, and the functions in the scopes around it."""
    scope: Node | None = declaration
    while scope:
        for child in scope.children:
            members = child.children if child.kind == "FRIEND_DECL" else [child]
            yield from (each for each in members if each.kind == "FUNCTION_DECL")
        scope = scope.parent


def _fits(context: Declarations, function: Node, operands: list[InMemory]) -> bool:
    if len(function.arguments) != len(operands):
        return False
    wanted = (each.type.target if each.type.is_reference else each.type for each in function.arguments)
    types = (context.type_of(each) if each.kind != "UNEXPOSED" else None for each in wanted)
    return all(
        type_ is not None and (type_ == each.type or base_offset(each.type, type_) is not None)
        for type_, each in zip(types, operands, strict=True)
    )


def _invoke(context: Declarations, function: Node, operands: list[InMemory]) -> Operand:
    this = None
    if function.kind == "CXX_METHOD" and function.parent:
        this, operands = _as(context, operands[0], function.parent.type), operands[1:]
    arguments: list[Operand] = []
    for parameter, operand in zip(function.arguments, operands, strict=True):
        passed = _as(context, operand, parameter.type.target if parameter.type.is_reference else parameter.type)
        if not parameter.type.is_reference and not context.is_plain(passed.type):
            context.copy(copy := context.temporary("temporary", passed.type), passed, COPY)
            context.begin_life(passed := copy)
        arguments.append(passed)
    return context.invoke(function, this, arguments)


def _as(context: Declarations, operand: InMemory, base: TypeInfo) -> InMemory:
    type_ = context.type_of(base)
    return replace(operand, type=type_, pointer=displace(operand.pointer, base_offset(operand.type, type_) or 0))
