"""Finds the name, the expression and the statements around an error, which clang's own tree no longer holds."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from itertools import accumulate

import tree_sitter
import tree_sitter_cuda
from tree_sitter import Node as Part

from lanelint.frontend.source.text import blanked, without_comments
from lanelint.model.spans import Span

_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)
_ATTRIBUTE = re.compile(r"\b(?:_Pragma|__align__|__launch_bounds__|alignas)\s*\((?:[^()]|\([^()]*\))*\)")
_QUALIFIERS = re.compile(r"(\s|\\|_Pragma\s*\([^()]*\)|\b(__[a-z]+__|inline|static)\b)*")
_WORDS = ("identifier", "type_identifier", "namespace_identifier")
_LONGER_NAMES = ("qualified_identifier", "template_type", "template_function", "dependent_type", "dependent_name")
_DECLARATIONS = ("declaration", "type_definition", "alias_declaration", "for_range_loop")
_INERT = ("using_declaration", "namespace_alias_definition", "static_assert_declaration")
_VALUES = {
    "init_declarator": "value",
    "assignment_expression": "right",
    "condition_clause": "value",
    "for_statement": "condition",
}


class Role(Enum):
    TYPE = "type"
    FUNCTION = "function"
    VALUE = "value"


class Layout:
    """Of one file, without its directives and the lines that they leave out. An offset counts characters."""

    def __init__(self, text: str, skipped: Sequence[range], macros: Mapping[str, str]) -> None:
        lines = text.split("\n")
        self._starts = [0, *accumulate(len(each) + 1 for each in lines)]
        for each in (line for stretch in skipped for line in stretch if line <= len(lines)):
            lines[each - 1] = blanked(lines[each - 1])
        self.code = _DIRECTIVE.sub(_blank, "\n".join(lines))
        parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_cuda.language()))
        plain = re.sub(r"\w+", lambda word: _as_syntax(word[0], macros), _ATTRIBUTE.sub(_blank, self.code))
        self._root = parser.parse(plain.encode("ascii", errors="replace")).root_node

    def offset(self, span: Span) -> int:
        return self._starts[min(span.line, len(self._starts)) - 1] + span.column - 1

    def part_at(self, offset: int) -> Part:
        return self._root.descendant_for_byte_range(offset, offset + 1) or self._root

    def text(self, part: Part) -> str:
        return self.code[part.start_byte : part.end_byte]

    def next_sign(self, part: Part) -> str:
        return self.code[part.end_byte : part.end_byte + 200].lstrip()[:1]

    def role(self, name: Part) -> Role:
        """A name alone between angle brackets or before a star is taken for a type."""
        parent = name.parent
        assert parent
        is_type = parent.child_by_field_name("type") == name or name.type in ("type_identifier", "template_type")
        if is_type or parent.type in ("base_class_clause", "type_descriptor"):
            return Role.TYPE
        return Role.FUNCTION if self.next_sign(name) == "(" else Role.VALUE

    def declared_by(self, statement: Part) -> list[str]:
        if statement.type == "alias_declaration":
            return [self.text(each) for each in statement.children_by_field_name("name")]
        declarators = statement.children_by_field_name("declarator") if statement.type in _DECLARATIONS[:2] else []
        return [self.text(name) for each in declarators for name in _declared_names(each)]

    def is_declared_before(self, word: Part) -> bool:
        """In a block around it. Clang calls a variable undeclared once it has dropped the declaration."""
        earlier = (each for block in around(word) for each in block.children if each.end_byte <= word.start_byte)
        return any(self.text(word) in self.declared_by(each) for each in earlier) and function_body(word) is not None


def _blank(match: re.Match[str]) -> str:
    return blanked(match[0])


def _as_syntax(word: str, macros: Mapping[str, str]) -> str:
    """The parser expands no macros, so one that is no expression gives way to something of its kind and length."""
    if word not in macros or len(word) < len("if"):
        return word
    has_parameters = macros[word].startswith(" (")
    body = without_comments(macros[word].partition(")")[2] if has_parameters else macros[word]).strip(" \t\n\\")
    if has_parameters:
        return "if".ljust(len(word)) if re.match(r"(for|if|while)\b", body) and body.endswith(")") else word
    if body.endswith((";", "}")):
        return f"{word[:-1]};"
    return blanked(word) if _QUALIFIERS.fullmatch(body) else word


def _declared_names(declarator: Part) -> list[Part]:
    if declarator.type in _WORDS:
        return [declarator]
    if declarator.type == "structured_binding_declarator":
        return declarator.named_children
    inner = declarator.child_by_field_name("declarator") or next(iter(declarator.named_children[-1:]), None)
    return _declared_names(inner) if inner else []


def around(part: Part) -> Iterator[Part]:
    """From the part itself outward."""
    each: Part | None = part
    while each:
        yield each
        each = each.parent


def inside(part: Part) -> Iterator[Part]:
    pending = [part]
    while pending:
        yield (each := pending.pop())
        pending += each.children


def function_body(part: Part) -> Part | None:
    """The outermost, since a loop that a macro opens looks like a function too."""
    bodies = (each for each in around(part) if each.type == "compound_statement")
    return next(reversed(list(bodies)), None)


def whole_name(word: Part) -> Part | None:
    """With its scopes and template arguments."""
    if word.type not in _WORDS:
        return None
    while word.parent and word.parent.type in _LONGER_NAMES:
        word = word.parent
    return word


def is_statement(part: Part) -> bool:
    is_in_head = part.parent is not None and part.parent.type == "condition_clause"
    if part.type == "function_definition":  # in a body, it is a macro that opens a block
        return function_body(part) is not None
    is_mark = part.type in ("case_statement", "labeled_statement")
    return (part.type.endswith("_statement") or part.type in (*_DECLARATIONS, *_INERT)) and not (is_in_head or is_mark)


def is_inert(statement: Part) -> bool:
    """Whether it does nothing when it runs."""
    return statement.type in (*_INERT, "type_definition", "alias_declaration")


def replaceable(part: Part) -> Iterator[Part]:
    """The whole value that holds it, and then each statement around it."""
    body, value = function_body(part), None
    for each in around(part):
        if each == body:
            return
        if is_statement(each):
            yield from filter(None, (value, each))
            value = None
        elif value is None and each.parent and _is_whole_value(each, each.parent):
            value = each


def _is_whole_value(part: Part, parent: Part) -> bool:
    if part.type in ("argument_list", "initializer_list") or not part.is_named:
        return False
    if parent.type == "return_statement":
        return True
    return parent.type in _VALUES and parent.child_by_field_name(_VALUES[parent.type]) == part


def end_of(part: Part) -> int:
    """A macro with no `;` after it may govern the next statement, as `if` does."""
    is_open = is_statement(part) and part.child_count > 0 and part.children[-1].is_missing
    return end_of(part.next_named_sibling) if is_open and part.next_named_sibling else part.end_byte


def assigned_variable(statement: Part) -> Part | None:
    """The `a` of `a[i].x = b`, if the statement does nothing else."""
    effects = list(effects_in(statement))
    if statement.type != "expression_statement" or effects != statement.named_children[:1] or not effects:
        return None
    place = effects[0].child_by_field_name("left")
    while place and place.type in ("field_expression", "subscript_expression", "pointer_expression"):
        place = place.child_by_field_name("argument")
    return place if place and place.type == "identifier" else None


def effects_in(part: Part) -> Iterator[Part]:
    kinds = ("call_expression", "assignment_expression", "update_expression", "gnu_asm_expression", "new_expression")
    return (each for each in inside(part) if each.type in (*kinds, "ERROR"))
