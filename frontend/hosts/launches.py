"""Finds a kernel's launches and instances in host code, which rarely compiles without its headers."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from lanelint.frontend.hosts.variables import SYMBOL, Caller, Host, axes, substituted
from lanelint.frontend.hosts.words import Parameter, Words

_LAUNCHER = re.compile(r"(cuda|hip)Launch(Cooperative)?Kernel(GGL)?")
_CAST = re.compile(r"^(?:\((?:const )?void \*\)|\w+_cast <[^()]*>|&|HIP_KERNEL_NAME)\s*")


class Launch(NamedTuple):
    """Each part is C++. It is valid outside the host's function once its holes are filled, unless it has symbols."""

    kernel: str
    template_arguments: list[str]
    grid: list[str]  # by axis; empty if this only names an instance
    block: list[str]
    shared: str
    arguments: list[str]  # possibly only the last ones, with `is_aligned_at_end`
    conditions: list[str]
    holes: Mapping[str, Parameter]
    is_aligned_at_end: bool = False

    def fits(self, parameters: int) -> bool:
        """Whether it may launch the overload that has this many parameters."""
        return not self.block or self.is_aligned_at_end or len(self.arguments) == parameters


def find_launches(text: str, kernels: Collection[str]) -> list[Launch]:
    """`text` has its comments, strings and inactive lines blanked."""
    return _Finder(Words(text), kernels).launches()


def _bare(value: str) -> str:
    """Without the casts, brackets and `&` around a name."""
    while True:
        words = Words(value)
        is_bracketed = words[1] == "(" and words.partner[1] == len(words.words) - 3
        if (inner := value[1:-1] if is_bracketed else _CAST.sub("", value)) == value:
            return value
        value = inner.strip()


def _items(text: str) -> list[str]:
    words = Words(text)
    return list(map(words.text, words.items(range(1, len(words.words) - 2))))


class _Finder:
    def __init__(self, words: Words, kernels: Collection[str]) -> None:
        self._words = words
        self._host = Host(words)
        self._kernels = kernels

    def launches(self) -> list[Launch]:
        words = self._words
        found = [launch for at in words.places["<<<"] for launch in self._with_chevrons(at)]
        for name in [each for each in words.places if _LAUNCHER.fullmatch(each)]:
            found += (launch for at in words.places[name] for launch in self._through_runtime(at))
        mentions = sorted(at for name in self._kernels for at in words.places.get(name, ()))
        found += (launch for at in mentions for launch in self._through_wrapper(at))
        # An instance needs no second look for a place that says nothing of its launch.
        sized = {(each.kernel, *each.template_arguments) for each in found if not _is_vague(each)}
        kept = [each for each in found if not _is_vague(each) or (each.kernel, *each.template_arguments) not in sized]
        launched = {each.kernel for each in kept}
        named = (launch for at in mentions if words[at] not in launched for launch in self._named(at))
        return list({SYMBOL.sub("", repr(each)): each for each in (*kept, *named)}.values())

    def _values(self, parts: list[range], caller: Caller) -> list[str]:
        """A parameter pack gives several."""
        texts = (self._host.value(each, caller) for each in parts)
        packs = (re.sub(r"^std::forward <.*?>\((.*)\)(?=\.\.\.)", r"\1", each) for each in texts)
        return [item for each in packs for item in (_items(each[:-3]) if each.endswith("...") else [each])]

    def _launch(self, callee: str, sizes: list[str], arguments: list[str], at: int, caller: Caller) -> Iterator[Launch]:
        match = re.fullmatch(r"(?:\w*::)*(?:template )?(\w+)\s*(?:<(.*)>)?", _bare(callee))
        if not match or match[1] not in self._kernels:
            return
        conditions = list(dict.fromkeys([*caller.conditions, *self._host.conditions(at, caller)]))
        equalities = (re.fullmatch(rf"({SYMBOL.pattern}) == ([\w:]+)", each) for each in conditions)
        known = {each[1]: each[2] for each in equalities if each and not SYMBOL.match(each[2])}
        grid, block, shared = [*substituted(sizes, known), "", "", ""][:3]
        yield Launch(
            match[1],
            substituted(_items(match[2] or ""), known),
            axes(grid) if block else [],
            axes(block) if block else [],
            shared,
            substituted(arguments, known),
            substituted(conditions, known),
            caller.holes,
        )

    def _with_chevrons(self, at: int) -> Iterator[Launch]:
        words = self._words
        start = words.statement_start(at)
        while words[start] in ("if", "for", "while", "constexpr", "else", "do", "return", "case", "default"):
            is_label = words[start] in ("case", "default")
            start = (
                words.end_of(start, ":") + 1
                if is_label
                else words.partner.get(start + 1, start) + 1
                if words[start + 1] == "(" and words[start] != "else"
                else start + 1
            )
        end = at + 1
        while words[end] not in (";", "") and words.words[end : end + 4] != [">", ">", ">", "("]:
            end = words.partner[end] + 1 if words[end] in ("(", "[", "{") else end + 1
        for caller in self._host.callers(at) if words[end] == ">" and start < at else ():
            sizes = self._values(words.items(range(at + 1, end)), caller)
            callee = self._host.value(range(start, at), caller)
            yield from self._launch(callee, sizes[:3], self._values(words.inside(end + 3), caller), at, caller)

    def _through_runtime(self, at: int) -> Iterator[Launch]:
        words = self._words
        for caller in self._host.callers(at) if words[at + 1] == "(" else ():
            callee, grid, block, third, fourth, *rest = *self._values(words.inside(at + 1), caller), *[""] * 5
            if words[at].endswith("GGL"):
                yield from self._launch(callee, [grid, block, third], rest[:-5], at, caller)
            else:
                arguments = map(_bare, _items(third[1:-1])) if third.startswith("{") else ()
                yield from self._launch(callee, [grid, block, fourth], list(arguments), at, caller)

    def _through_wrapper(self, at: int) -> Iterator[Launch]:
        """A call that takes a kernel and then two `dim3`s, even inside another object, launches it so."""
        words, bracket = self._words, self._words.around[at]
        while words[bracket] == "(" and not words[bracket - 1].isidentifier():
            bracket = words.around[bracket]
        if words[bracket] != "(" or _LAUNCHER.fullmatch(words[bracket - 1]) or at not in words.inside(bracket)[0]:
            return
        for caller in self._host.callers(at):
            callee, *rest = self._values(words.inside(bracket), caller)
            inner = Words(", ".join(rest))
            sizes = [
                range(each, inner.partner[each + 1] + 1) for each in inner.places["dim3"] if inner[each + 1] == "("
            ]
            sizes = [each for each in sizes if not any(each.start in other[1:] for other in sizes)]
            if len(sizes) >= 2:
                launches = self._launch(callee, list(map(inner.text, sizes[:2])), rest, at, caller)
                yield from (each._replace(is_aligned_at_end=True) for each in launches)

    def _named(self, at: int) -> Iterator[Launch]:
        end = self._words.after_angles(at + 1)
        for caller in self._host.callers(at) if end else ():
            yield from self._launch(self._host.value(range(at, end or at), caller), [], [], at, caller)


def _is_vague(launch: Launch) -> bool:
    return not launch.block or all(SYMBOL.search(each) for each in launch.block)
