"""Finds the device functions that are checked as kernels, since they synchronise and no kernel calls them."""

from __future__ import annotations

from collections.abc import Sequence

from lanelint.frontend.cuda.damage import Damage
from lanelint.frontend.syntax.clang import Node
from lanelint.model.dataflow import reachable

PREMISE = "every thread of a block calls this function once, with the same arguments"
_COOPERATION = frozenset(
    ("__shared__", "__syncthreads", "__syncthreads_count", "__syncthreads_and", "__syncthreads_or")
)
_MOST_HELPERS = 16


def uncalled_helpers(file: str, declarations: Sequence[Node], kernels: Sequence[Node], damage: Damage) -> set[str]:
    """Only the outermost, which run the others."""
    functions = (each for each in declarations if each.kind in ("FUNCTION_DECL", "FUNCTION_TEMPLATE"))
    own = (each for each in functions if each.file == file and each.has("device") and each.body and _is_free(each))
    words = {each.name: reachable(damage.words_of(each.name), damage.words_of_macro) for each in own}
    cooperating = [name for name, each in words.items() if not _COOPERATION.isdisjoint(each)]
    called = reachable((each.name for each in kernels), damage.words_of) if cooperating else set()
    uncalled = [each for each in cooperating if each not in called]
    outermost = (name for name in uncalled if not any(name in words[other] for other in uncalled if other != name))
    return set(list(outermost)[:_MOST_HELPERS])


def _is_free(function: Node) -> bool:
    return function.parent is not None and function.parent.kind in ("TRANSLATION_UNIT", "NAMESPACE", "LINKAGE_SPEC")
