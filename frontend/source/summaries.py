"""What a file offers to others, as far as its text shows without parsing it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from lanelint.frontend.source.kernels import THREAD_WORDS, kernel_language
from lanelint.frontend.source.text import blanked, without_comments

_MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)
_TYPE = re.compile(
    r"\btypedef\b[^;{]*\b(\w+)\s*;|\}\s*(\w+)\s*;|\busing\s+(\w+)\s*=|\b(?:struct|class|enum)\s+(\w+)\s*(?:\{|:(?!:))"
)
_FUNCTION = re.compile(r"(?<=[\s*&])(\w+)\s*+\([^;{}]*\)\s*\{")
_VARIABLE = re.compile(r"\w[\s*&]++(\w++)\s*+(?:\[[^][;]*\]\s*+)*+[=;]")
_BRACE = re.compile(r"(?:\bnamespace\b[\w\s:]*|\bextern\s*)\{|[{}]")
_CPP = re.compile(r"\btemplate\s*<|\bnamespace\b|\bclass\s+\w|\w::\w|\bcl_(?:mem|context|command_queue)\b")
_FOR_BOTH = re.compile(r"__OPENCL|__cplusplus|__CUDACC__")


class Summary:
    """Each part is worked out when it is first asked for, since most files are ruled out by one."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def _code(self) -> str:
        return without_comments(self.text)

    @cached_property
    def _outline(self) -> str:
        return file_scope(self._code)

    @cached_property
    def has_kernels(self) -> bool:
        return kernel_language(self.text) is not None

    @cached_property
    def defined(self) -> frozenset[str]:
        """At file scope."""
        return frozenset([*_MACRO.findall(self._code), *(name for name, _ in declarations_in(self._outline))])

    @property
    def variables(self) -> frozenset[str]:
        """At file scope. Only a file that includes a kernel's file can be meant to give it those."""
        return frozenset(_VARIABLE.findall(self._outline))

    @cached_property
    def mentioned(self) -> frozenset[str]:
        """The other names, and the headers."""
        headers = re.findall(r'#\s*include\s*"(?:.*/)?(.*)"', self.text)
        return frozenset([*re.findall(r"\w+", self._code), *headers]) - self.defined

    @property
    def is_for_device(self) -> bool:
        return not self.mentioned.isdisjoint(THREAD_WORDS | {"__device__"})

    @property
    def is_cpp(self) -> bool:
        """Whichever compiler reads it."""
        return is_cpp_code(self._code) and not _FOR_BOTH.search(self._code)

    def before_including(self, header: str) -> str:
        """With its conditionals closed. Empty if it does not include the header, or does so inside braces."""
        includes = re.finditer(rf'#[ \t]*include[ \t]*["<](?:.*/)?{re.escape(header)}[">]', self.text)
        end = next((each.start() for each in includes if self._code[each.start()] == "#"), 0)
        code = self._code[:end]
        if not end or code.count("{") != code.count("}"):
            return ""
        depth = len(re.findall(r"#[ \t]*if", code)) - len(re.findall(r"#[ \t]*endif", code))
        return self.text[:end] + "\n#endif" * depth + "\n"

    def _functions(self, name: str) -> list[re.Match[str]]:
        return [each for each in _FUNCTION.finditer(self._outline) if each[1] == name]

    def links(self, function: str) -> bool:
        """Whether other files can call its definition of a function."""
        headers = (re.split("[;}]", self._outline[: each.start()])[-1] for each in self._functions(function))
        return any("static" not in each for each in headers)

    def suits(self, name: str, arguments: int | None) -> bool:
        """Whether it defines the name, and not just as a function with another number of arguments."""
        functions = self._functions(name) if name in self.defined and arguments else []
        fitting = (each[0].count(",") + 1 == arguments or self._has_conditionals(each) for each in functions)
        return name in self.defined and (not functions or any(fitting))

    def _has_conditionals(self, function: re.Match[str]) -> bool:
        return "#" in self._code[function.start() : function.end()]


def is_cpp_code(code: str) -> bool:
    return bool(_CPP.search(code))


def file_scope(code: str) -> str:
    """With the directives blanked, and the bodies of functions and classes too."""
    code = _DIRECTIVE.sub(lambda match: blanked(match[0]), code)
    parts, at, depth = [], 0, 0
    for brace in _BRACE.finditer(code):
        if brace[0] == "}" and depth == 1:
            parts.append(blanked(code[at : brace.start()]))
            at = brace.start()
        elif brace[0] == "{" and not depth:
            parts.append(code[at : brace.end()])
            at = brace.end()
        depth = max(depth - 1, 0) if brace[0] == "}" else depth + (brace[0] == "{" or depth > 0)
    return "".join([*parts, code[at:]])


def declarations_in(outline: str) -> Iterator[tuple[str, int]]:
    """The types and functions that a `file_scope` defines, each with its position."""
    matches = (match for pattern in (_TYPE, _FUNCTION) for match in pattern.finditer(outline))
    return ((match[match.lastindex or 0], match.start(match.lastindex or 0)) for match in matches)
