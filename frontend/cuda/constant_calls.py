"""Finds the calls whose value clang knows, where inlining might unfold a whole table.

Libclang's evaluator passes over a side effect that it cannot follow, so its value counts only if there can be none.
"""

from __future__ import annotations

from weakref import WeakKeyDictionary

from lanelint.frontend.cuda.hidden import without_wrappers
from lanelint.frontend.syntax.clang import Node

_VARIABLES = ("VAR_DECL", "PARM_DECL", "UNEXPOSED_DECL")
_pure: WeakKeyDictionary[Node, bool] = WeakKeyDictionary()


def is_constant_call(node: Node) -> bool:
    """Whether a call, or a member of its result, is a number that `constexpr` functions give and nothing else."""
    call = node if node.kind == "CALL_EXPR" else without_wrappers(next(iter(node.operands), node))
    if call.kind != "CALL_EXPR" or not (call.referenced and call.referenced.is_constexpr) or node.value is None:
        return False
    return not any(_names_an_object(each) or _has_effect(each) for each in node.walk())


def _names_an_object(node: Node) -> bool:
    """One that a call could change, or reach memory through."""
    named = node.referenced if node.kind in ("DECL_REF_EXPR", "MEMBER_REF_EXPR") else None
    if named is None:
        return node.kind == "CXX_THIS_EXPR"
    if named.kind in _VARIABLES:
        is_number = named.type.kind not in ("RECORD", "POINTER") and "ARRAY" not in named.type.kind
        return not (named.is_constexpr or (named.type.is_const and is_number))
    is_member_of_this = node.kind == "MEMBER_REF_EXPR" and not node.operands
    return is_member_of_this and (named.kind == "FIELD_DECL" or not named.says("static_method"))


def _has_effect(node: Node) -> bool:
    if node.kind == "CALL_EXPR":
        return not (node.referenced and _is_pure(node.referenced))
    named = node.referenced if node.kind == "DECL_REF_EXPR" else None
    if named and named.kind == "VAR_DECL":
        return (named.is_static or named.has("shared")) and not named.type.is_const
    return node.kind == "ASM_STMT"


def _is_pure(function: Node) -> bool:
    """Whether it can change only its own variables and what it is passed."""
    if function not in _pure:
        _pure[function] = True  # for a call of itself
        definition = function.definition
        if definition is None or definition.body is None:
            _pure[function] = function.says("default_method") or function.name.startswith("__lane_assume")
        else:
            is_evaluated = definition.is_constexpr or definition.says("default_method")
            _pure[function] = is_evaluated and not any(map(_has_effect, definition.walk()))
    return _pure[function]
