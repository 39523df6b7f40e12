"""Python's ways of filling in a string, applied to traced text. A value that is not known leaves a hole."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple, TypeAlias

from lanelint.frontend import limits
from lanelint.frontend.source.traced import Extent, Traced


class Unknown(NamedTuple):
    expression: str


Value: TypeAlias = "Traced | int | float | Unknown | list[Value] | dict[str, Value]"

# Until the text is whole, a hole is one character from a private use area, which no later formatting can break up.
_FIRST_HOLE = 0xF0000
_HOLE = re.compile("([\U000f0000-\U000ffffd])" + r"(?:\.\d*f?(?!\w))?")
_PERCENT = re.compile(r"%(?:\(([^)]*)\))?([-+ #0]*\d{0,3}(?:\.\d{1,3})?)[hlL]?([a-zA-Z%])")
_FIELD = re.compile(r"\{\{|\}\}|\{([^{}!:]*)(![rsa])?(?::([^{}]*))?\}")
_DOLLAR = re.compile(r"\$(?:\$|(\w+)|\{(\w+)\})")
_DECLARATOR = r"\w+\s*(?:\[[^][]*\]\s*)*"
_ARRAY_SIZE = re.compile(rf"\b(?!return\b|else\b)\w+\s+\**{_DECLARATOR}(?:,\s*{_DECLARATOR})*\[\s*$")
_NAMES_CODE = re.compile(r"(?<![A-Z])(IDX|INDEX|EXPR|EXPRESSION|CODE)_")
_MOST_HOLES = 60_000


class TooLong(Exception):
    pass


def concatenate(parts: list[Traced]) -> Traced:
    if sum(len(each.text) for each in parts) > limits.FILE_BYTES:
        raise TooLong
    return Traced.joined(parts)


def substituted(text: Traced, pattern: re.Pattern[str], fill: Callable[[re.Match[str], Extent], Traced]) -> Traced:
    parts, at = [], 0
    for match in pattern.finditer(text.text):
        place = text.origins[match.start()][0], text.origins[match.end() - 1][1]
        parts += [text[at : match.start()], fill(match, place)]
        at = match.end()
    return concatenate([*parts, text[at:]])


def dedented(text: Traced) -> Traced:
    margin = min(re.findall(r"(?m)^[ \t]*(?=\S)", text.text), key=len, default="")
    return text.without(f"(?m)^{margin}") if margin else text


def has_hole(text: str) -> bool:
    return bool(_HOLE.search(text))


class Formatter:
    def __init__(self) -> None:
        self._holes: dict[str, int] = {}  # by expression

    def shown(self, value: Value, place: Extent, spell: Callable[[object], str] = str) -> Traced:
        """A string keeps its own places, unless `spell` changes it."""
        if isinstance(value, Traced | int | float):
            with suppress(TypeError, ValueError, OverflowError):
                text = spell(value.text if isinstance(value, Traced) else value)
                return value if isinstance(value, Traced) and text == value.text else Traced.standing_for(text, place)
        if len(self._holes) > _MOST_HOLES:
            raise TooLong
        expression = value.expression if isinstance(value, Unknown) else f"value {len(self._holes)}"
        return Traced.standing_for(chr(_FIRST_HOLE + self._holes.setdefault(expression, len(self._holes))), place)

    def field(self, value: Value, place: Extent, specification: str) -> Traced:
        is_sane = not re.search(r"\d{4}", specification)  # a width can ask for gigabytes
        return self.shown(value, place, lambda each: format(each, specification if is_sane else ""))

    def percent(self, text: Traced, values: Value) -> Traced:
        given, numbers = values if isinstance(values, list) else [values], itertools.count()

        def fill(match: re.Match[str], place: Extent) -> Traced:
            if match[3] == "%":
                return Traced.standing_for("%", place)
            if match[1] is not None:
                value = _entry(values if isinstance(values, dict) else {}, match[1])
            else:
                at = next(numbers)
                value = given[at] if at < len(given) else Unknown(f"value at {place[0]}")
            return self.shown(value, place, lambda each: f"%{match[2]}{match[3]}" % (each,))

        return substituted(text, _PERCENT, fill)

    def format(self, text: Traced, values: Mapping[str, Value]) -> Traced:
        """Positional values are named by their numbers."""
        numbers = itertools.count()

        def fill(match: re.Match[str], place: Extent) -> Traced:
            if match[1] is None:
                return Traced.standing_for(match[0][0], place)
            return self.field(_entry(values, match[1] or str(next(numbers))), place, match[3] or "")

        return substituted(text, _FIELD, fill)

    def template(self, text: Traced, values: Mapping[str, Value]) -> Traced:
        def fill(match: re.Match[str], place: Extent) -> Traced:
            name = match[1] or match[2]
            return self.shown(_entry(values, name), place) if name else Traced.standing_for("$", place)

        return substituted(text, _DOLLAR, fill)

    def with_names(self, source: Traced) -> Traced:
        """Each hole becomes a name that nothing defines, made of its expression's words, which hint at its role."""
        taken, names = set(re.findall(r"\w+", source.text)), []
        for expression in self._holes:
            words = [each for each in re.findall("[A-Za-z][A-Za-z0-9]*", expression) if each not in ("self", "str")]
            name = "_".join(words[:6] or ["value"]).upper() + "_"
            while name in taken:
                name += "_"
            taken.add(name)
            names.append(name)

        def fill(match: re.Match[str], place: Extent) -> Traced:
            if (number := ord(match[1]) - _FIRST_HOLE) >= len(names):
                return source[match.start() : match.end()]
            before = _HOLE.sub("name", source.text[max(0, match.start() - 200) : match.start()])
            after = source.text[match.end() : match.end() + 20]
            # A whole subscript is likelier to be code than a constant that all work-items would share.
            is_index = before.rstrip().endswith("[") and after.lstrip().startswith("]")
            is_code = is_index and not _ARRAY_SIZE.search(before)
            is_code |= before.rstrip().endswith("=") and bool(_NAMES_CODE.search(names[number]))
            return Traced.standing_for(names[number] + "INDEX()" * is_code, place)

        return substituted(source, _HOLE, fill)


def _entry(values: Mapping[str, Value], name: str) -> Value:
    return values.get(name, Unknown(name))
