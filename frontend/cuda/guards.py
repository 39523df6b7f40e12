"""Refuses what would exhaust clang, which keeps to no limits of ours."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import accumulate

from lanelint.frontend import limits
from lanelint.frontend.preprocessor.directives import Preprocessor
from lanelint.frontend.source.text import remembered, without_comments
from lanelint.model.spans import SourceError, Span

_DEFINE = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)((?:.*\\\n)*.*)", re.MULTILINE)
_CALLS_IN_CALLS = re.compile(r"(?:\b\w+\s*\(\s*){16}")
_CONDITIONAL = re.compile(r"#\s*(if|pragma\s+once)")


@remembered
def check_nesting(name: str, text: str) -> None:
    """Braces are left to clang, since conditionals often unbalance them."""
    if max(text.count("("), text.count("[")) <= limits.NESTING:
        return
    code = without_comments(text)
    brackets = list(re.finditer(r"[()\[\]]|;", code))
    depths = accumulate(
        brackets, lambda depth, each: 0 if each[0] == ";" else depth + (1 if each[0] in "([" else -1), initial=0
    )
    if (at := next((at for at, depth in enumerate(depths) if depth > limits.NESTING), None)) is not None:
        line = code.count("\n", 0, brackets[at - 1].start()) + 1
        raise SourceError(f"the code nests past the limit of {limits.NESTING} levels", Span(name, line, 1, line, 1))


def check_expansion(name: str, texts: Mapping[str, str], includes_itself: bool) -> None:
    """Our own preprocessor is slow, so it runs only on a file that looks as if it may pass a limit."""
    text = texts[name]
    is_endless = includes_itself and not _CONDITIONAL.search(text)
    if is_endless or _CALLS_IN_CALLS.search(text) or _largest_macro(texts) > limits.MACRO_TOKENS:
        try:
            Preprocessor().run(name, text)
        except SourceError as error:
            if "past the limit" in error.message:
                raise


def _largest_macro(texts: Mapping[str, str]) -> int:
    """In words, counting only the macros that are defined before each."""
    sizes: dict[str, int] = {}
    for text in reversed(list(texts.values())):
        for name, body in _DEFINE.findall(text):
            sizes[name] = min(1 + sum(sizes.get(each, 1) for each in re.findall(r"\w+", body)), 2 * limits.MACRO_TOKENS)
    return max(sizes.values(), default=0)
