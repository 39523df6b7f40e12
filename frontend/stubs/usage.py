"""Tells what kind of thing an undefined name is from the words around it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto

from lanelint.frontend.stubs.words import QUALIFIERS, Words

ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--")
_STATIC_ASSERTIONS = ("static_assert", "_Static_assert")
_ASSERTIONS = (*_STATIC_ASSERTIONS, "assert")
_ASK_ABOUT_AN_AXIS = ("get_local_id", "get_group_id", "get_global_id", "get_local_size", "get_global_size")
_BOUNDARIES = (";", "{", "}", "")


class Role(Enum):
    QUALIFIER = auto()  # a word in a declaration, such as an address space
    NAME = auto()  # builds the name of a function, as in `void NAMED(scan, float)(...)`
    TYPE = auto()
    FRAGMENT = auto()  # statements, with no semicolon after them
    STATEMENT = auto()
    FUNCTION = auto()
    ARRAY = auto()
    VARIABLE = auto()
    VALUE = auto()


class Usage(Words):
    def takes_arguments(self, name: str) -> bool:
        return all(self[at + 1] == "(" for at in self.uses(name))

    def argument_count(self, name: str) -> int | None:
        """In its first call."""
        return next((len(list(self.arguments(at + 1))) for at in self.uses(name) if self[at + 1] == "("), None)

    def axis_of(self, name: str) -> int | None:
        """If it picks an axis of the launch. Several such names pick them in the order of the alphabet."""
        askers = (at for word in _ASK_ABOUT_AN_AXIS for at in self.places.get(word, ()))
        names = sorted({self[at + 2] for at in askers if self[at + 3] == ")" and self[at + 2].isupper()})
        if name not in names or len(names) > 3:
            return None
        return "XYZ".index(name[-1]) if name[-1] in "XYZ" else names.index(name)

    def guards_on(self, name: str) -> Iterator[tuple[int, str, bool]]:
        """Each condition on the name: where its function starts, its text, and the outcome that does work."""
        openings = set()
        for at in self.uses(name):
            while at >= 0 and not (self[at] == "(" and self[at - 1] in ("if", "constexpr", "for", *_ASSERTIONS)):
                at = self.around[at]
            if at in self.partner:
                openings.add(at)
        for start in sorted(openings):
            end, function = self.partner[start], start
            while self.around[function] >= 0 and self.in_function[function]:
                function = self.around[function]
            text = " ".join(self.words[start + 1 : end])
            if self[start - 1] in _ASSERTIONS:
                yield function, f"! ( {self.text(next(self.arguments(start)))} )", False
            elif self[start - 1] != "for":
                yield function, text, self[end + 1 + (self[end + 1] == "{")] != "return"
            elif loop := re.fullmatch(r"[\w ]*?(\w+) = ([^;,]+);([^;]+);.*", text):
                yield function, loop[3].replace(f" {loop[1]} ", f" ({loop[2]}) "), True

    def _starts_statement(self, at: int) -> bool:
        if not self.in_function[at] or self[self.around[at] - 1] == "=":
            return False
        if self[at - 1] == ")":
            keyword = self[self.partner.get(at - 1, 0) - 1]
            return keyword in ("if", "for", "while") or (keyword.isupper() and self.lines[at - 1] < self.lines[at])
        follows_fragment = (
            self[at - 1].isupper() and self.lines[at - 1] < self.lines[at] and self._starts_statement(at - 1)
        )
        return (self[at - 1] in (*_BOUNDARIES, "else", "do") and self[self.around[at]] == "{") or follows_fragment

    def declaration_role(self, name: str) -> Role | None:
        """For a name whose role the syntax depends on; None for any other."""
        roles = {self._role_at(at) for at in self.uses(name)}
        return next((each for each in (Role.NAME, Role.QUALIFIER, Role.FRAGMENT, Role.TYPE) if each in roles), None)

    def _role_at(self, at: int) -> Role | None:
        name, after = self[at], self.after(at)
        is_macro = name.isupper() or name.startswith("__")
        ends_line = after < len(self.words) and self.lines[after] > self.lines[after - 1]
        if (
            is_macro
            and self._starts_statement(at)
            and (self[after] == "}" or (ends_line and self[after].isidentifier()))
        ):
            return Role.FRAGMENT
        if is_macro and ends_line and self._is_among_members(at):
            return Role.QUALIFIER
        if after > at + 1 and self[after] == "(" and not self.in_function[at]:
            return (
                Role.NAME if self[self.partner.get(after, after) + 1] in ("{", ";") and self.is_name(at + 2) else None
            )
        if after > at + 1:
            is_in_header = not self.in_function[at] and self.is_name(after) and self[after] not in ("const", "noexcept")
            return Role.QUALIFIER if is_macro and is_in_header else None
        if is_macro and self[after] in (")", ",", ";", "}") and self._follows_declarator(at):
            return None if self._starts_statement(at) else Role.QUALIFIER
        while QUALIFIERS.fullmatch(self[after]):
            after += 1
        if self.is_name(after):
            if self[at - 1] == "*" or self[at - 1] in self.types or self[after] in self.types:
                return Role.QUALIFIER if is_macro else None
            is_constructor = any(self[each - 1] in ("struct", "class") for each in self.uses(self[after]))
            is_result = self[after + 1] in ("*", "&") or (self.is_name(after + 1) and not self._is_trailing(after + 1))
            is_declarator = not (is_result or (is_constructor and self[after + 1] == "("))
            return (Role.TYPE if is_declarator else Role.QUALIFIER) if is_macro or not self._follows_type(at) else None
        return Role.TYPE if self._declares_pointer(at, after) or self._is_cast(at) else None

    def _is_among_members(self, at: int) -> bool:
        """On a line of its own in a struct, where it may stand for any number of members."""
        brace = self.around[at]
        return self[at - 1] in (";", "{") and self[brace] == "{" and "struct" in (self[brace - 1], self[brace - 2])

    def _is_trailing(self, at: int) -> bool:
        return self[at].isupper() and not self[at - 1].isupper() and self._follows_declarator(at)

    def _follows_type(self, at: int) -> bool:
        return self.is_name(at - 1) and not self[at - 1].isupper() and not QUALIFIERS.fullmatch(self[at - 1])

    def _follows_declarator(self, at: int) -> bool:
        """As `EXTRA` does in `(int count EXTRA)`, and in a call."""
        before = self[at - 1]
        if before in ("]", ")"):
            return self.lines[at - 1] < self.lines[at] and self[self.around[at]] == "(" and not self._is_cast(at - 2)
        if before in (";", "{"):
            return not self.in_function[at] and self[at + 1] == "}"
        if not self.is_name(at - 1) or before in self.types or QUALIFIERS.fullmatch(before):
            return False
        is_declared = self[at - 2] == "*" or (self.is_name(at - 2) and not QUALIFIERS.fullmatch(self[at - 2]))
        return is_declared or self[at - 3] == "*" or self.lines[at - 1] < self.lines[at]

    def _declares_pointer(self, at: int, star: int) -> bool:
        if self[star] != "*":
            return False
        if self[star + 1] in (")", "*") or QUALIFIERS.fullmatch(self[star + 1]):
            return self[star + 1] != "*" or self[star + 2] == ")" or not self.in_function[at]
        if not self.is_name(star + 1):
            return False
        is_parameter = not self.in_function[at] and self[at - 1] in ("(", ",") and self[self.around[at]] == "("
        is_parameter = is_parameter and self[self.after(self.around[at] - 1)] == "{"
        is_qualified = self.is_name(at - 1)
        return is_parameter or is_qualified or (self._starts_statement(at) and self[star + 2] in ("=", ";", ",", "["))

    def _is_cast(self, at: int) -> bool:
        if (self[at - 1], self[at + 1]) != ("(", ")") or not self[at].isidentifier():
            return False
        is_operand = self.is_name(at + 2) or self[at + 2][:1].isdigit() or self[at + 2] == "("
        return is_operand and (not self[at - 2].isidentifier() or self[at - 2] == "return")

    def functions_after(self, name: str) -> Iterator[int]:
        """Where the name stands of each function that has this word in front of it."""
        for start in self.uses(name):
            at = self.after(start)
            is_outside = not self.in_function[start] and self[self.around[start]] != "("
            while is_outside and (self.is_name(at) or self[at] in ("*", "&", ":", "<", ">")):
                is_called = self[at + 1] == "(" and self[self.after(at)] in ("{", ";", "(", ":", "const", "noexcept")
                if is_called or self[at] == "operator":
                    yield at
                    break
                at = self.after(at)

    def header_of(self, function: int) -> Sequence[str]:
        """The words in front of a function's name."""
        start = function
        while self[start - 1] not in _BOUNDARIES:
            start -= 1
        return self.words[start:function]

    def body_of(self, function: int) -> Sequence[str]:
        start = self.after(function)
        start = self.partner.get(start, start) + 1 if self[start] == "(" else start
        return self.words[start : self.partner.get(start, start)] if self[start] == "{" else ()

    def is_declared(self, name: str) -> bool:
        """Whether it is somewhere given a type."""
        return any(
            self[at - 1] in self.types or (self._follows_type(at) and self[at + 1] in ("=", ";", ",", "[", "("))
            for at in self.uses(name)
        )

    def role(self, name: str) -> Role:
        if role := self.declaration_role(name):
            return role
        uses = self.uses(name)
        if uses and all(self._starts_statement(at) and self[self.after(at)] == ";" for at in uses):
            return Role.STATEMENT
        if any(self[at + 1] == "(" for at in uses):
            return Role.FUNCTION
        if any(self[at + 1] in ("[", "->") for at in uses):
            return Role.ARRAY
        ends = (at + 2 if self[at + 1] == "." else at for at in uses)
        return Role.VARIABLE if any(self[at + 1] in ASSIGNMENTS for at in ends) else Role.VALUE

    def array_rank(self, name: str) -> int:
        """The most dimensions of an array whose size it gives; 1 also if it must be constant for another reason."""
        return max(map(self._rank_at, self.uses(name)), default=0)

    def factors_beside(self, name: str) -> int:
        """The most names that are multiplied together in a size of an array that has this one."""
        counts = [1]
        for at in (each for each in self.uses(name) if self._rank_at(each)):
            bracket = self.around[at]
            while self[bracket] == "(":
                bracket = self.around[bracket]
            if self[bracket] == "[":
                products = (each for each in range(bracket, self.partner.get(bracket, bracket)) if self[each] == "*")
                sides = ((self[each - 1], self[each + 1]) for each in products)
                counts.append(1 + sum(not any(word[:1].isdigit() for word in each) for each in sides))
        return max(counts)

    def _rank_at(self, at: int) -> int:
        bracket = self.around[at]
        while self[bracket] == "(":
            if self[bracket - 1] in _STATIC_ASSERTIONS:
                return 1
            bracket = self.around[bracket]
        if self[bracket] != "[":
            return int(self[at - 1] == "case")
        first, last, rank = bracket, self.partner.get(bracket, bracket), 1
        while self[first - 1] == "]":
            first, rank = self.partner.get(first - 1, 0), rank + 1
        while self[last + 1] == "[":
            last, rank = self.partner.get(last + 1, last + 1), rank + 1
        name = first - 1
        while self[name - 1] == "," and self[self.around[name]] == "{":  # a later name of one declaration
            name -= 2
            while self[name] == "]":
                name = self.partner.get(name, 0) - 1
        return rank if self.is_name(name) and self.is_name(name - 1) else 0

    def is_macro_before_name(self, at: int) -> bool:
        return self[at].isupper() and self.is_name(at + 1) and not self._is_trailing(at + 1)

    def type_end(self, declared: int) -> int:
        """The word before the stars and qualifiers of a declarator."""
        at = declared - 1
        while self[at] in ("*", "&") or QUALIFIERS.fullmatch(self[at]) or (self[at].isupper() and self[at - 1] == "*"):
            at -= 1
        return at

    def declares(self, at: int) -> bool:
        """A product looks like the declaration of a pointer, but does not start a statement or a parameter."""
        type_ = self.type_end(at)
        if not self.is_name(type_):
            return False
        if self[type_ + 1] not in ("*", "&") or self[type_] in self.types or self.is_name(type_ - 1):
            return True
        return self[type_ - 1] in _BOUNDARIES or (self[type_ - 1] in ("(", ",") and not self.in_function[at])
