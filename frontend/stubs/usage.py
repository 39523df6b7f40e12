"""Tells what kind of thing an undefined name is from the words around it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from enum import Enum, auto

_STATEMENT_WORDS = ("return", "else", "do", "case", "goto", "sizeof", "new", "delete", "throw", "if", "for", "while",
                    "switch", "break", "continue")  # fmt: skip
_QUALIFIERS = re.compile(r"_*(const|volatile|restrict|global|local|constant|private|shared|device|static|inline|extern|"
                         r"kernel|read_only|write_only|constexpr|typedef|forceinline|host)_*")  # fmt: skip
_BASIC_TYPES = (
    "void",
    "bool",
    "char",
    "short",
    "int",
    "long",
    "float",
    "double",
    "unsigned",
    "signed",
    "struct",
    "auto",
)
_ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--")
_INTEGER_OPERATORS = ("%", "<<", ">>", "^", "|", "~", "%=", "<<=", ">>=", "^=", "|=", "&=", "++", "--")
_BOUNDARIES = (";", "{", "}", "")


class Role(Enum):
    QUALIFIER = auto()  # a word in a declaration, such as an address space
    TYPE = auto()
    FRAGMENT = auto()  # statements, with no semicolon after them
    STATEMENT = auto()
    FUNCTION = auto()
    ARRAY = auto()
    VARIABLE = auto()
    VALUE = auto()


class Usage:
    def __init__(self, words: Sequence[str], lines: Sequence[int], types: Collection[str] = ()) -> None:
        """`lines` gives each word's line, and `types` the names that are known to be types."""
        self._words = words
        self._lines = lines
        self._types = {*types, *_BASIC_TYPES}
        self.places: dict[str, list[int]] = defaultdict(list)
        self._partner: dict[int, int] = {}
        self._around: list[int] = []
        self._in_function: list[bool] = []
        opened, body = [-1], None
        for at, word in enumerate(words):
            if word in (")", "]", "}") and len(opened) > 1:
                self._partner[at] = opened.pop()
                self._partner[self._partner[at]] = at
                body = None if body == self._partner[at] else body
            self.places[word].append(at)
            self._around.append(opened[-1])
            self._in_function.append(body is not None)
            opened += [at] * (word in ("(", "[", "{"))
            body = at if body is None and word == "{" and self[at - 1] in (")", "const") else body

    def __getitem__(self, at: int) -> str:
        return self._words[at] if 0 <= at < len(self._words) else ""

    def _is_name(self, at: int) -> bool:
        return self[at].isidentifier() and self[at] not in _STATEMENT_WORDS

    def _uses(self, name: str) -> list[int]:
        return [at for at in self.places.get(name, ()) if self[at - 1] not in (".", "->", "struct", "union", "enum")]

    def takes_arguments(self, name: str) -> bool:
        return all(self[at + 1] == "(" for at in self._uses(name))

    def guards_on(self, name: str) -> Iterator[tuple[int, str, bool]]:
        """Each condition on the name: where its function starts, its text, and the outcome that does work."""
        openings = set()
        for at in self._uses(name):
            while at >= 0 and not (self[at] == "(" and self[at - 1] in ("if", "constexpr", "for")):
                at = self._around[at]
            if at in self._partner:
                openings.add(at)
        for start in sorted(openings):
            end, function = self._partner[start], start
            while self._around[function] >= 0 and self._in_function[function]:
                function = self._around[function]
            text = " ".join(self._words[start + 1 : end])
            if self[start - 1] != "for":
                yield function, text, self[end + 1 + (self[end + 1] == "{")] != "return"
            elif loop := re.fullmatch(r"[\w ]*?(\w+) = ([^;,]+);([^;]+);.*", text):
                yield function, loop[3].replace(f" {loop[1]} ", f" ({loop[2]}) "), True

    def _after(self, at: int) -> int:
        return self._partner.get(at + 1, at + 1) + 1 if self[at + 1] == "(" else at + 1

    def _starts_statement(self, at: int) -> bool:
        if not self._in_function[at] or self[self._around[at] - 1] == "=":
            return False
        if self[at - 1] == ")":
            keyword = self[self._partner.get(at - 1, 0) - 1]
            return keyword in ("if", "for", "while") or (keyword.isupper() and self._lines[at - 1] < self._lines[at])
        follows_fragment = (
            self[at - 1].isupper() and self._lines[at - 1] < self._lines[at] and self._starts_statement(at - 1)
        )
        return (self[at - 1] in (*_BOUNDARIES, "else", "do") and self[self._around[at]] == "{") or follows_fragment

    def declaration_role(self, name: str) -> Role | None:
        """For a name whose role the syntax depends on; None for any other."""
        roles = {self._role_at(at) for at in self._uses(name)}
        return next((each for each in (Role.QUALIFIER, Role.FRAGMENT, Role.TYPE) if each in roles), None)

    def _role_at(self, at: int) -> Role | None:
        name, after = self[at], self._after(at)
        is_macro = name.isupper() or name.startswith("__")
        ends_line = after < len(self._words) and self._lines[after] > self._lines[after - 1]
        if (
            is_macro
            and self._starts_statement(at)
            and (self[after] == "}" or (ends_line and self[after].isidentifier()))
        ):
            return Role.FRAGMENT
        if is_macro and ends_line and self._is_among_members(at):
            return Role.QUALIFIER
        if after > at + 1:
            is_in_header = (
                not self._in_function[at] and self._is_name(after) and self[after] not in ("const", "noexcept")
            )
            return Role.QUALIFIER if is_macro and is_in_header else None
        if is_macro and self[after] in (")", ",", ";", "}") and self._follows_declarator(at):
            return None if self._starts_statement(at) else Role.QUALIFIER
        while _QUALIFIERS.fullmatch(self[after]):
            after += 1
        if self._is_name(after):
            if self[at - 1] == "*" or self[at - 1] in self._types or self[after] in self._types:
                return Role.QUALIFIER if is_macro else None
            is_declarator = not (
                self[after + 1] == "*" or (self._is_name(after + 1) and not self._is_trailing(after + 1))
            )
            return (Role.TYPE if is_declarator else Role.QUALIFIER) if is_macro or not self._follows_type(at) else None
        return Role.TYPE if self._declares_pointer(at, after) or self._is_cast(at) else None

    def _is_among_members(self, at: int) -> bool:
        """On a line of its own in a struct, where it may stand for any number of members."""
        brace = self._around[at]
        return self[at - 1] in (";", "{") and self[brace] == "{" and "struct" in (self[brace - 1], self[brace - 2])

    def _is_trailing(self, at: int) -> bool:
        return self[at].isupper() and not self[at - 1].isupper() and self._follows_declarator(at)

    def _follows_type(self, at: int) -> bool:
        return self._is_name(at - 1) and not self[at - 1].isupper() and not _QUALIFIERS.fullmatch(self[at - 1])

    def _follows_declarator(self, at: int) -> bool:
        """As `EXTRA` does in `(int count EXTRA)`, and in a call."""
        before = self[at - 1]
        if before in ("]", ")"):
            return self._lines[at - 1] < self._lines[at] and self[self._around[at]] == "(" and not self._is_cast(at - 2)
        if before in (";", "{"):
            return not self._in_function[at] and self[at + 1] == "}"
        if not self._is_name(at - 1) or before in self._types or _QUALIFIERS.fullmatch(before):
            return False
        is_declared = self[at - 2] == "*" or (self._is_name(at - 2) and not _QUALIFIERS.fullmatch(self[at - 2]))
        return is_declared or self[at - 3] == "*" or self._lines[at - 1] < self._lines[at]

    def _declares_pointer(self, at: int, star: int) -> bool:
        if self[star] != "*":
            return False
        if self[star + 1] in (")", "*") or _QUALIFIERS.fullmatch(self[star + 1]):
            return self[star + 1] != "*" or self[star + 2] == ")" or not self._in_function[at]
        if not self._is_name(star + 1):
            return False
        is_parameter = not self._in_function[at] and self[at - 1] in ("(", ",") and self[self._around[at]] == "("
        is_parameter = is_parameter and self[self._after(self._around[at] - 1)] == "{"
        is_qualified = self._is_name(at - 1)
        return is_parameter or is_qualified or (self._starts_statement(at) and self[star + 2] in ("=", ";", ",", "["))

    def _is_cast(self, at: int) -> bool:
        if (self[at - 1], self[at + 1]) != ("(", ")") or not self[at].isidentifier():
            return False
        is_operand = self._is_name(at + 2) or self[at + 2][:1].isdigit() or self[at + 2] == "("
        return is_operand and (not self[at - 2].isidentifier() or self[at - 2] == "return")

    def is_declared(self, name: str) -> bool:
        """Whether it is somewhere given a type."""
        return any(
            self[at - 1] in self._types or (self._follows_type(at) and self[at + 1] in ("=", ";", ",", "[", "("))
            for at in self._uses(name)
        )

    def role(self, name: str) -> Role:
        if role := self.declaration_role(name):
            return role
        uses = self._uses(name)
        if uses and all(self._starts_statement(at) and self[self._after(at)] == ";" for at in uses):
            return Role.STATEMENT
        if any(self[at + 1] == "(" for at in uses):
            return Role.FUNCTION
        if any(self[at + 1] in ("[", "->") for at in uses):
            return Role.ARRAY
        ends = (at + 2 if self[at + 1] == "." else at for at in uses)
        return Role.VARIABLE if any(self[at + 1] in _ASSIGNMENTS for at in ends) else Role.VALUE

    def array_rank(self, name: str) -> int:
        """The most dimensions of an array whose size it gives; 1 also if it must be constant for another reason."""
        return max(map(self._rank_at, self._uses(name)), default=0)

    def _rank_at(self, at: int) -> int:
        bracket = self._around[at]
        while self[bracket] == "(":
            bracket = self._around[bracket]
        if self[bracket] != "[":
            return int(self[at - 1] == "case")
        first, last, rank = bracket, self._partner.get(bracket, bracket), 1
        while self[first - 1] == "]":
            first, rank = self._partner.get(first - 1, 0), rank + 1
        while self[last + 1] == "[":
            last, rank = self._partner.get(last + 1, last + 1), rank + 1
        name = first - 1
        while self[name - 1] == "," and self[self._around[name]] == "{":  # a later name of one declaration
            name -= 2
            while self[name] == "]":
                name = self._partner.get(name, 0) - 1
        return rank if self._is_name(name) and self._is_name(name - 1) else 0

    def _variables(self, type_name: str) -> Iterator[tuple[int, bool]]:
        """Where each name with this type is declared, and whether it is a pointer or array."""
        for start in self._uses(type_name):
            at = start + 1
            while self[at] in ("*", "&") or _QUALIFIERS.fullmatch(self[at]) or self._is_macro_before_name(at):
                at += 1
            if self._is_name(at) and self[at + 1] != "(":
                yield at, "*" in self._words[start:at] or self[at + 1] == "["

    def _is_macro_before_name(self, at: int) -> bool:
        return self[at].isupper() and self._is_name(at + 1) and not self._is_trailing(at + 1)

    def _in_scope(self, declared: int) -> Iterator[int]:
        """The uses of a variable, up to the end of its block or the next declaration of its name."""
        bracket = self._around[declared]
        end = self._partner.get(bracket, len(self._words))
        end = self._partner.get(end + 1, end) if self[bracket] == "(" and self[end + 1] == "{" else end
        for at in self._uses(self[declared]):
            if declared < at < end:
                if self._is_name(at - 1):
                    return
                yield at

    def _values(self, name: str, role: Role) -> Iterator[tuple[int, int]]:
        """Where each use of a value starts, and the word after its subscripts."""
        uses = [(at, role is Role.ARRAY) for at in self._uses(name)]
        if role is Role.TYPE:
            uses = [(at, is_indirect) for each, is_indirect in self._variables(name) for at in self._in_scope(each)]
        for start, is_indirect in uses:
            end = start + 1
            while self[end] == "[":
                end = self._partner.get(end, end) + 1
            if not is_indirect or end > start + 1 or self[end] == "->":
                yield start, end

    def members(self, name: str, role: Role) -> dict[str, str]:
        """The members that its values are asked for, each with the word that follows it, if that selects further."""
        found: dict[str, str] = {}
        for _, end in self._values(name, role):
            if self[end] in (".", "->") and self[end + 1].isidentifier():
                further = self[end + 2] if self[end + 2] in (".", "[") else ""
                found[self[end + 1]] = found.get(self[end + 1]) or further
        return found

    def holds_integers(self, name: str, role: Role) -> bool:
        """Whether some value of it is a subscript, or meets an operator that only integers have."""
        return any(
            (self[start - 1], self[end]) == ("[", "]")
            or (self[start - 1] in ("[", "+") and self[end] in ("+", "*", "]") and self[self._around[start]] == "[")
            or self[end] in (*_INTEGER_OPERATORS, "&")
            or self[start - 1] in _INTEGER_OPERATORS
            for start, end in self._values(name, role)
        )
