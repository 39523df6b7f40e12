"""Host code as tree-sitter parses it. It needs no headers, and an error spoils only the statement that has it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import tree_sitter_cuda
from tree_sitter import Language, Node, Parser

from lanelint.frontend.hosts.launches import Parameter

__all__ = ["Node", "Parameter"]

_NAMES = ("identifier", "field_identifier", "type_identifier", "qualified_identifier", "operator_name",
          "destructor_name", "template_function")  # fmt: skip
_SCOPES = ("namespace_definition", "struct_specifier", "class_specifier")
_ANGLES = re.compile(r"<[^<>]*>")
_CONTAINERS = ("translation_unit", "namespace_definition", "declaration_list", "linkage_specification", "ERROR",
               "template_declaration", "struct_specifier", "class_specifier", "field_declaration_list",
               "enum_specifier", "enumerator_list", "compound_statement")  # fmt: skip
KEPT_FILES = 8  # one large host often launches the kernels of many files; its tree is many times its size
DECLARATIONS = ("declaration", "field_declaration", "type_definition")


class Declarator(NamedTuple):
    name: str
    suffix: str  # what it adds to the type, such as `*`
    value: Node | None  # the initialiser, or a function's parameters
    is_reference: bool = False
    is_pack: bool = False
    is_array: bool = False
    length: Node | None = None


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_cuda.language()))


@lru_cache(maxsize=KEPT_FILES)
def parse(code: str) -> Node:
    # Some formatters put spaces into the chevrons of a launch.
    code = re.sub(r"<< <(.{0,400}?)>> ?>", r" <<<\1>>>", code, flags=re.DOTALL) if "<< <" in code else code
    return _parser().parse(code.encode()).root_node


@lru_cache(maxsize=256)
def parse_arguments(text: str) -> Node | None:
    """`Size a(b, c);` is parsed as if it declared a function. This reads its brackets again."""
    found = (each for each in descendants(parse(f"int a = f{text};")) if each.type == "argument_list")
    return next(found, None)


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def children(node: Node | None) -> list[Node]:
    return node.named_children if node else []


def descendants(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += node.named_children[::-1]


def ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def path_of(name: str) -> tuple[str, ...]:
    """The parts of a qualified name, without template arguments."""
    while "<" in name and (shorter := _ANGLES.sub("", name)) != name:
        name = shorter
    return tuple(each.split()[-1] for each in name.split("::") if each.strip())


def scope_of(node: Node) -> tuple[str, ...]:
    scopes = [each for each in ancestors(node) if each.type in _SCOPES]
    return tuple(name for each in scopes[::-1] for name in path_of(text_of(field(each, "name"))))


def has_qualifier(declaration: Node, *words: str) -> bool:
    return any(text_of(each) in words for each in declaration.children if each.child_count <= 1)


def declarator_of(node: Node | None) -> Declarator:
    found = Declarator("", "", None)
    while node and node.type not in _NAMES:
        if node.type == "init_declarator":
            found = found._replace(value=field(node, "value"))
        elif node.type == "function_declarator":
            found = found._replace(value=found.value or field(node, "parameters"))
        elif node.type.endswith("pointer_declarator"):
            found = found._replace(suffix=f"{found.suffix}*")
        elif node.type.endswith("array_declarator"):
            found = found._replace(suffix=f"{found.suffix}*", is_array=True, length=field(node, "size"))
        elif node.type.endswith("reference_declarator"):
            found = found._replace(is_reference=True)
        elif node.type == "variadic_declarator":
            found = found._replace(is_pack=True)
        inner = (each for each in node.named_children if each.type in _NAMES or each.type.endswith("declarator"))
        node = field(node, "declarator") or next(inner, None)
    return found._replace(name=text_of(node))


def parameters_of(parameters: Node | None) -> list[Parameter]:
    found = []
    for node in children(parameters):
        if "type_parameter" in node.type or node.type.startswith("template_template"):
            name = next((each for each in descendants(node) if each.type == "type_identifier"), None)
            found.append(
                Parameter(text_of(name), "class", field(node, "default_type"), is_pack="variadic" in node.type)
            )
        elif node.type.endswith("declaration") and text_of(node) != "void":
            inner = declarator_of(field(node, "declarator"))
            type_, default = text_of(field(node, "type")) + inner.suffix, field(node, "default_value")
            is_const = has_qualifier(node, "const")
            found.append(Parameter(inner.name, type_, default, inner.is_reference, inner.is_pack, is_const))
    return found


def members(root: Node) -> Iterator[Node]:
    """All that stands outside functions."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        if node.type in _CONTAINERS:
            pending += children(node)[::-1]
        elif node.type in DECLARATIONS and (type_ := field(node, "type")) and field(type_, "body"):
            pending.append(type_)
