"""Infers the type behind an undefined name from the operations on its values."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import IntEnum
from itertools import islice

from lanelint.frontend.stubs import hints
from lanelint.frontend.stubs.sizes import hinted, words_in
from lanelint.frontend.stubs.usage import ASSIGNMENTS, Role, Usage
from lanelint.frontend.stubs.words import QUALIFIERS

_INTEGER_OPERATORS = ("%", "<<", ">>", "^", "|", "~", "%=", "<<=", ">>=", "^=", "|=", "&=", "++", "--")
_ARITHMETIC = ("+", "-", "*", "/")
_MEETINGS = ("=", "+=", "-=", "<", "<=", ">", ">=", "==", "!=")
_INTEGER_TYPE = re.compile(r"u?(char|short|int|long)|unsigned|size_t|ptrdiff_t|u?int\d+_t")
_INTEGER_SOURCE = re.compile(r"get_\w+_(id|size)|get_num_groups|threadIdx|blockIdx|blockDim|gridDim")
_TAKES_INTEGERS = re.compile(r"m(ad|ul)24|m(ad|ul)_hi|popcount|clz|rotate|__(popc|clz|ffs|u?mul24)\w*")
_TAKES_FLOATS = re.compile(r"(native_|half_|__)?(r?sqrt|exp|log|pow|sin|cos|tanh?|f(abs|min|max|ma)|floor|ceil)f?")
_FLOAT_LITERAL = re.compile(r"\d*\.\d.*|\d+\..*|\d+[eE].*")
_COMPONENTS = re.compile(r"[xyzw]{1,4}|[sS][0-9a-fA-F]+|lo|hi|even|odd")
_WIDTHS = (2, 3, 4, 8, 16)
_MOST_VALUES = 400  # that are looked at, for one name
_LONGEST_EXPRESSION = 200


class _Evidence(IntEnum):
    """The strongest decides."""

    NONE = 0
    MEETS_INTEGERS = 1
    MEETS_FLOATS = 2
    MUST_BE_INTEGER = 3


def inferred_type(name: str, usage: Usage, role: Role, *, is_cuda: bool) -> str:
    values = _Values(usage, name, role)
    has_vectors = f"{name}4" in usage.places or f"{name}3" in usage.places
    members = {} if has_vectors else values.members(has_pointers=is_cuda)
    if not all(map(_COMPONENTS.fullmatch, members)):
        return f"struct {{ {' '.join(members.values())} }}"
    suffix = re.search(hints.VECTOR_WIDTH, words_in(name)) if role is Role.TYPE else None
    count = int(suffix[0]) if suffix else _width_in_literals(name, usage) or _width_for(list(members))
    evidence = values.evidence()
    named = hinted(name.removesuffix(suffix[0]) if suffix else name, hints.INTEGER_TYPES) if role is Role.TYPE else None
    is_integer = evidence is _Evidence.MUST_BE_INTEGER or (evidence is _Evidence.MEETS_INTEGERS and count == 1)
    element = named or ("int" if is_integer or (role is Role.VALUE and not members) else "float")
    return (
        _in_any_language(element)
        if count == 1 or (is_cuda and count > 4)
        else f"{element.removeprefix('signed ')}{count}"
    )


def _in_any_language(number: str) -> str:
    return "unsigned char" if number == "uchar" else number


def library_type(name: str, usage: Usage, *, is_template: bool) -> str | None:
    """An integer or a view of memory. Of any other class, a guess would only get the size and the operators wrong."""
    values = _Values(usage, name, Role.TYPE)
    members = values.members(has_pointers=True)
    if not (members or is_template) and values.evidence() in (_Evidence.MEETS_INTEGERS, _Evidence.MUST_BE_INTEGER):
        return _in_any_language(hinted(name, hints.INTEGER_TYPES) or "int")
    return f"struct {{ {' '.join(members.values())} }}" if any("*" in each for each in members.values()) else None


def has_members(name: str, usage: Usage) -> bool:
    return bool(_Values(usage, name, Role.TYPE).members(has_pointers=False))


def _width_in_literals(name: str, usage: Usage) -> int:
    """As in `(T)(re, im)`."""
    casts = (at for at in usage.uses(name) if (usage[at - 1], usage[at + 1], usage[at + 2]) == ("(", ")", "("))
    counts = (len(list(usage.arguments(at + 2))) for at in casts)
    return max((each for each in counts if each in _WIDTHS), default=0)


def _width_for(components: list[str]) -> int:
    numbered = [int(digit, 16) for each in components if each[0] in "sS" for digit in each[1:]]
    return next(each for each in (4, 8, 16) if each > max(numbered, default=0)) if components else 1


class _Values:
    """The expressions that have some type, or that are some undefined variable or its elements."""

    def __init__(self, usage: Usage, name: str, role: Role) -> None:
        self._code = usage
        uses = (
            self._of_type(name, {name}) if role is Role.TYPE else ((at, role is Role.ARRAY) for at in usage.uses(name))
        )
        self._extents = list(islice(self._whole(uses), _MOST_VALUES))

    def _of_type(self, name: str, seen: set[str]) -> Iterator[tuple[int, bool]]:
        """Each mention of a variable, member or function, and whether that is a pointer or an array."""
        code = self._code
        for start in code.uses(name):
            first = start
            while code[first - 1] == code[first - 2] == ":":
                first -= 3
            if (code[first - 3], code[first - 1]) == ("using", "=") and code[first - 2] not in seen:
                seen.add(code[first - 2])
                yield from self._of_type(code[first - 2], seen)
            for declared, is_indirect in self._declarators(start):
                if "typedef" in (code[first - 1], code[first - 2]):
                    if not is_indirect and code[declared] not in seen:
                        seen.add(code[declared])
                        yield from self._of_type(code[declared], seen)
                else:
                    yield from ((at, is_indirect) for at in self._mentions(declared))

    def _declarators(self, start: int) -> Iterator[tuple[int, bool]]:
        code, at = self._code, self._code.after_template_arguments(start)
        while True:
            first = at
            while code[at] in ("*", "&") or QUALIFIERS.fullmatch(code[at]) or code.is_macro_before_name(at):
                at += 1
            if not code.is_name(at):
                return
            yield at, "*" in code.words[first:at] or code[at + 1] == "["
            if code[at + 1] == "(" or (code[code.around[start]] == "(" and code[code.around[start] - 1] != "for"):
                return
            while code[at] not in (",", ";", ")", "}", ""):
                at = max(at, code.partner.get(at, at)) + 1
            if code[at] != ",":
                return
            at += 1

    def _mentions(self, declared: int) -> Iterator[int]:
        """Up to the end of the variable's block, or the next declaration of its name."""
        code = self._code
        bracket = code.around[declared]
        if code[bracket] == "{" and {"struct", "union", "class"} & {code[bracket - 1], code[bracket - 2]}:
            yield from (at for at in code.places[code[declared]] if code[at - 1] in (".", "->"))
            return
        end = code.partner.get(bracket, len(code.words))
        end = code.partner.get(end + 1, end) if code[bracket] == "(" and code[end + 1] == "{" else end
        if code[declared + 1] == "=":
            yield declared
        for at in code.uses(code[declared]):
            if declared < at < end:
                if code.is_name(at - 1):
                    return
                yield at

    def _whole(self, uses: Iterator[tuple[int, bool]]) -> Iterator[range]:
        """With what each is selected from, and with its subscripts or arguments."""
        code = self._code
        for at, is_indirect in uses:
            start, end = at, at + 1
            while code[end] in ("[", "("):
                end = code.partner.get(end, end) + 1
            while code[start - 1] in (".", "->"):
                start = self._operand_start(start - 2)
            is_read = is_indirect and self._is_unary(start - 1, "*") and not code.declares(at)
            if not is_indirect or is_read or end > at + 1 or code[end] == "->":
                yield range(start - is_read, end)

    def _operand_start(self, last: int) -> int:
        code = self._code
        while code[last] == "]":
            last = code.partner.get(last, last) - 1
        return code.partner.get(last, last) if code[last] == ")" else last

    def _is_unary(self, at: int, sign: str) -> bool:
        code = self._code
        return code[at] == sign and not (
            code.is_name(at - 1) or code[at - 1] in (")", "]") or code[at - 1][:1].isdigit()
        )

    def members(self, *, has_pointers: bool) -> dict[str, str]:
        """Those that the values are asked for, each with a declaration that suits its uses."""
        code = self._code
        selected: dict[str, list[range]] = {}
        for each in self._extents:
            if (
                code[each.stop] in (".", "->")
                and code[each.stop + 1].isidentifier()
                and code[each.stop + 2] not in ("(", "template")
            ):
                selected.setdefault(code[each.stop + 1], []).append(range(each.start, each.stop + 2))
        return {name: self._member(name, extents, has_pointers) for name, extents in selected.items()}

    def _member(self, name: str, extents: list[range], may_be_pointer: bool) -> str:
        code = self._code
        is_array = any(code[each.stop] == "[" for each in extents)
        values = [
            range(each.start, code.partner.get(each.stop, 0) + 1) if code[each.stop] == "[" else each
            for each in extents
        ]
        if any(code[each.stop] == "." for each in values):
            type_ = "float4"
        else:
            is_integer = max(map(self._evidence, values)) in (_Evidence.MEETS_INTEGERS, _Evidence.MUST_BE_INTEGER)
            type_ = "int" if is_integer else "float"
        # What is stored through a member may be seen by others, which an array passed by value would hide.
        if (
            may_be_pointer
            and is_array
            and any(
                not _is_number(code[each.stop + 1]) or code[value.stop] in ASSIGNMENTS
                for each, value in zip(extents, values, strict=True)
            )
        ):
            return f"{type_} *{name};"
        return f"{type_} {name}{'[64]' * is_array};"

    def evidence(self) -> _Evidence:
        code = self._code
        scalars = (range(each.start, each.stop + 2 * (code[each.stop] == ".")) for each in self._extents)
        return max(map(self._evidence, scalars), default=_Evidence.NONE)

    def _evidence(self, value: range) -> _Evidence:
        """What the expression around a value asks of it."""
        code = self._code
        is_element = code[value.stop - 1] == "]" and "." not in code.words[value.start : value.stop]
        while True:
            is_masked = code[value.stop] == "&" or (
                code[value.start - 1] == "&" and not self._is_unary(value.start - 1, "&")
            )
            if self._is_cast(value.start - 1):
                return _Evidence.NONE
            if is_masked or code[value.stop] in _INTEGER_OPERATORS or code[value.start - 1] in _INTEGER_OPERATORS:
                return _Evidence.MUST_BE_INTEGER
            left, right = list(self._arithmetic(value.start - 1, -1)), list(self._arithmetic(value.stop, 1))
            before, after = min(left, default=value.start) - 1, max(right, default=value.stop - 1) + 1
            if any(_FLOAT_LITERAL.fullmatch(code[at]) for at in (*left, *right)):
                return _Evidence.MEETS_FLOATS
            is_added = any(map(self._is_pointer, (*left, *right, *[before - 1] * (code[before] in ("+=", "-=")))))
            if is_added or (code[before], code[after]) == ("[", "]"):
                return _Evidence.MUST_BE_INTEGER
            if code[before] != "(" or code[after] != ")" or code[before - 1].isidentifier():
                break
            value = range(before, after + 1)
        if code[before] in ("(", ",") and code[after] in (")", ","):
            callee = code[code.around[after] - 1] if code[after] == "," else code[code.partner.get(after, 0) - 1]
            if _TAKES_INTEGERS.fullmatch(callee):
                return _Evidence.MUST_BE_INTEGER
            return _Evidence.MEETS_FLOATS if _TAKES_FLOATS.fullmatch(callee) else _Evidence.NONE
        others = [before - 1] * (code[before] in _MEETINGS)
        others += self._arithmetic(after + 1, 1) if code[after] in _MEETINGS else ()
        if any(_FLOAT_LITERAL.fullmatch(code[at]) for at in others):
            return _Evidence.MEETS_FLOATS
        is_among_integers = not is_element and any(map(self._is_integer, others))
        return _Evidence.MEETS_INTEGERS if is_among_integers else _Evidence.NONE

    def _arithmetic(self, at: int, step: int) -> Iterator[int]:
        """The words of a sum or product, from `at` on in one direction, without those inside brackets."""
        code = self._code
        for _ in range(_LONGEST_EXPRESSION):
            if code[at] in (("(", "[") if step > 0 else (")", "]")) and at in code.partner:
                if step < 0 and code[code.partner[at] - 1] in ("if", "for", "while"):
                    return
                yield from (at, code.partner[at])
                at = code.partner[at]
            elif code[at] in (*_ARITHMETIC, ".", "->") or code.is_name(at) or _is_number(code[at]):
                yield at
            else:
                return
            at += step

    def _is_cast(self, closing: int) -> bool:
        code = self._code
        return code[closing] == ")" and code[code.partner.get(closing, 0) - 1] not in ("if", "for", "while")

    def _declaration(self, at: int) -> int | None:
        """The latest one before a plain mention of a variable."""
        code = self._code
        if not code.is_name(at) or code[at - 1] in (".", "->") or code[at + 1] in ("[", "(", ".", "->"):
            return None
        return next((each for each in reversed(code.places[code[at]]) if each <= at and code.declares(each)), None)

    def _is_pointer(self, at: int) -> bool:
        code, declared = self._code, self._declaration(at)
        if declared is None or code[at - 1] == "*" or not {code[at - 1], code[at + 1]} & {"+", "-", "+=", "-="}:
            return False
        return code[code.type_end(declared) + 1] == "*" or code[declared + 1] == "["

    def _is_integer(self, at: int) -> bool:
        code, declared = self._code, self._declaration(at)
        is_declared_so = declared is not None and bool(_INTEGER_TYPE.fullmatch(code[declared - 1]))
        return is_declared_so or bool(_INTEGER_SOURCE.fullmatch(code[at]))


def _is_number(word: str) -> bool:
    return word.lstrip(".")[:1].isdigit()
