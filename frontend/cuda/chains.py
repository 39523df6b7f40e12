"""Cuts chains that are past the limits out of a text, since clang takes quadratic time to read them.

An error stands in their place, so only the kernels that reach one are skipped. The lowering refuses the chains that
macros build.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from lanelint.frontend import limits
from lanelint.frontend.source.text import remembered, without_comments

_OPERATOR = r"->|<<|>>|&&|\|\||[-+*/&|^?]|\.(?=\s*[A-Za-z_]\w*\s*\()"
_DIRECTIVE = r"^[ \t]*#(?:.*\\\n)*.*"
_TOKEN = re.compile(rf"{_DIRECTIVE}|\belse\s+if\b|\bif\b|[][(){{}};,]|({_OPERATOR})", re.MULTILINE)


@dataclass
class _Level:
    """The chains that are open inside one pair of brackets."""

    operators: list[int] = field(default_factory=list)  # where each link starts
    branches: list[int] = field(default_factory=list)


@remembered
def without_long_chains(text: str) -> str:
    if not _may_have_long_chain(text):
        return text
    pieces, done = [], 0
    code = without_comments(text)
    for start, end, stand_in in sorted(_long_chains(code)):
        if start >= done and "#" not in code[start:end]:  # a conditional could leave the error out
            pieces += [text[done:start], stand_in, "\n" * code.count("\n", start, end)]
            done = end
    return "".join([*pieces, text[done:]])


def _may_have_long_chain(text: str) -> bool:
    statements = (each for each in text.split(";") if len(each) > limits.OPERATORS)
    has_long_one = any(len(re.findall(_OPERATOR, each)) > limits.OPERATORS for each in statements)
    return has_long_one or text.count("else") > limits.CHAIN


def _error(links: str, limit: int) -> str:
    return f' _Pragma("GCC error \\"this chain of {links} is past the limit of {limit:,} links\\"") '


def _long_chains(code: str) -> Iterator[tuple[int, int, str]]:
    """Where each starts and ends, and what is to stand there."""
    levels = [_Level()]
    for token in _TOKEN.finditer(code):
        word, level = token[0], levels[-1]
        if token[1]:
            level.operators.append(token.start())
        elif word.startswith("else"):
            level.branches.append(token.start())
        elif word in ("(", "["):
            levels.append(_Level())
        elif word in ("if", ";", ",", "{", "}", ")", "]"):
            if len(level.operators) > limits.OPERATORS:
                # With a last operand, the error lies inside the declaration even if that ends here.
                yield level.operators[0], token.start(), _error("operators", limits.OPERATORS) + "+ 0"
            level.operators = []
            if word in ("if", "}"):
                if len(level.branches) > limits.CHAIN:
                    yield level.branches[0], level.branches[-1], _error("`else if`", limits.CHAIN)
                level.branches = []
            if word == "{":
                levels.append(_Level())
            elif word in ("}", ")", "]") and len(levels) > 1:
                levels.pop()
