"""Stands in for a call or a statement that cannot be read, so that it costs only itself."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from enum import Enum

from lanelint.frontend.lowering.builder import Builder, select
from lanelint.frontend.lowering.c_types import VOID, Type
from lanelint.frontend.lowering.values import (
    Assigned,
    BitField,
    Components,
    Either,
    InMemory,
    InRegisters,
    Operand,
    Value,
    read,
    registers,
)
from lanelint.model import ir
from lanelint.model.scalars import BOOL, POINTER
from lanelint.model.spans import SourceError

# A name can only make an unknown suspect of more. What it is handed, and whether it gives a value, decide the rest.
_LOCKS = re.compile(r"(?<![bc])lock|mutex|sema|guard|critical|acquire|wait|spin", re.IGNORECASE)
_MEETS = re.compile(
    r"sync|barrier|fence|arrive|atomic|release|signal|reduc|scan|sort|shuffle|shfl|broadcast|exchange|collective|"
    r"pipeline|block(?!Idx|Dim)|warp|wave|group|cluster|(?<![a-z])cta",
    re.IGNORECASE,
)
_JUMPS = re.compile(r"\b(return|break|continue|goto|exit|trap|throw|s_endpgm)\b")


class Use(Enum):
    OPERATOR = "operator"  # a member or an operator of a type that is not known, which only computes
    ASSIGNMENT = "assignment"  # with no call in it
    VALUE = "value"  # a call whose result is used
    EFFECT = "effect"  # anything else, which is there for what it does


def may_synchronize(words: str) -> bool:
    return bool(_MEETS.search(words) or _LOCKS.search(words))


def is_contained(error: SourceError) -> bool:
    """Going on past a limit would only meet it again, and a failed assertion says that no such kernel exists."""
    return not re.search(r"past the limit|static assertion fail", error.message)


def unread(
    builder: Builder,
    cause: SourceError,
    words: str,
    use: Use,
    *,
    given: Sequence[Operand] = (),
    changed: Sequence[Operand] = (),
    result: Type = VOID,
) -> Value:
    """`words` are those of its source. It may write to `changed`, and through the pointers in that and in `given`."""
    values = [part for each in given for part in read(builder, each).parts]
    values += (part for each in changed for part in _reach(each))
    handed = tuple(dict.fromkeys(each for each in values if not (each.type.is_float or isinstance(each, ir.Const))))
    effects = ir.Unread(
        cause.message,
        cause.span,
        handed,
        is_call=use in (Use.VALUE, Use.EFFECT),
        may_synchronize=use is Use.EFFECT or may_synchronize(words),
        sounds_like_meeting=may_synchronize(words),
        may_lock=bool(_LOCKS.search(words)),
        may_jump=use is Use.EFFECT and bool(_JUMPS.search(words)),
    )
    variables = dict.fromkeys(variable for each in changed for variable in _variables(each))
    # A pointer that it was handed most likely stays as it is, which lets the replay follow the rest.
    pointers = {each: ir.Var("", BOOL) for each in variables if each.type is POINTER}
    held = registers(builder, result)
    targets = (*held.variables, *(pointers.get(each, each) for each in variables))
    builder.emit(ir.Opaque(targets, "", builder.site, unread=effects))
    for pointer, either_way in pointers.items():
        builder.emit(ir.Assign(pointer, select(either_way, pointer, pointer)))
    return read(builder, held)


def _reach(operand: Operand) -> Iterator[ir.Expr]:
    match operand:
        case Assigned():
            yield from _reach(operand.place)
        case Value():
            yield from operand.parts
        case InRegisters():
            yield from operand.variables
        case InMemory():
            yield operand.pointer
        case Components():
            yield operand.vector.pointer
        case BitField():
            yield operand.words.pointer
        case Either():
            yield from (*_reach(operand.chosen), *_reach(operand.other))


def _variables(operand: Operand) -> tuple[ir.Var, ...]:
    if isinstance(operand, Assigned):
        return _variables(operand.place)
    if isinstance(operand, Either):
        return *_variables(operand.chosen), *_variables(operand.other)
    return operand.variables if isinstance(operand, InRegisters) else ()
