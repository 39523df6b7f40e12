"""The errors and the declared types of an OpenCL file.

Our own front end forgives much that a compiler does not, so the errors are clang's, on the preprocessed tokens.
"""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Iterator

from pycparser import c_ast

from lanelint.frontend.builtins.predefined import ORDERS, SCOPES, VECTOR_WIDTHS
from lanelint.frontend.opencl.parser import Node, Parser
from lanelint.frontend.opencl.unit import Unit
from lanelint.frontend.preprocessor.tokens import site_of, spell
from lanelint.frontend.syntax.declarations import Syntax, TypeName
from lanelint.model.scalars import NUMBERS
from lanelint.model.spans import Span

# Drivers are built on older versions of clang, for which C23's freedom with labels is an error.
_CLANG = (
    "-x cl -target spir64 -cl-no-stdinc -Xclang -fdeclare-opencl-builtins -ferror-limit=0 -fno-spell-checking "
    "-Werror=c23-extensions"
)
_NEWEST_VERSION = 300
_TYPE_ATTRIBUTES = ("ext_vector_type", "overloadable")
_PLACE_IN_MESSAGE = re.compile(r":\d+:\d+")
_TAGS = {c_ast.Struct: "struct", c_ast.Union: "union", c_ast.Enum: "enum"}


def opencl_syntax(unit: Unit, version: int) -> Syntax:
    names: dict[Span, TypeName] = {}
    for definitions in unit.functions.values():
        for definition in definitions:
            names.update(_type_names(unit.parser, definition, ChainMap({}, unit.declarations)))
    return Syntax(_errors(unit, version), names, frozenset(unit.supplies.by_name))


def _errors(unit: Unit, version: int) -> frozenset[str]:
    from lanelint.frontend.syntax.clang import Tree  # libclang is slow to load

    version = min(version, _NEWEST_VERSION)
    files = {"kernel.cl": "\n".join([*_header(), *_preprocessed(unit)])}
    tree = Tree("kernel.cl", files, [f"-cl-std=CL{version // 100}.{version % 100 // 10}"], _CLANG)
    return frozenset(_PLACE_IN_MESSAGE.sub("", each.message) for each in tree.problems)


def _header() -> Iterator[str]:
    """The types that clang's built-in functions need."""
    yield "#pragma OPENCL EXTENSION cl_khr_fp16 : enable"
    for name in ("char", "short", "int", "long"):
        yield f"typedef unsigned {name} u{name};"
    yield "typedef ulong size_t, uintptr_t; typedef long ptrdiff_t, intptr_t; typedef uint cl_mem_fence_flags;"
    for type_ in NUMBERS:
        for width in VECTOR_WIDTHS:
            yield f"typedef {type_} {type_}{width} __attribute__((ext_vector_type({width})));"
        for width_or_none in ("", *VECTOR_WIDTHS):
            yield f"#define as_{type_}{width_or_none}(x) __builtin_astype((x), {type_}{width_or_none})"
    for name, values in ("memory_order", ORDERS), ("memory_scope", SCOPES):
        yield f"typedef enum {name} {{ {', '.join(f'{name}_{each}' for each in values)} }} {name};"


def _preprocessed(unit: Unit) -> Iterator[str]:
    """Each declaration that could be parsed."""
    extents = {extent for some in unit.extents.values() for extent in some}
    for extent in sorted(extents, key=lambda each: each.start):
        words: list[str] = []
        for at in extent:
            attributes = unit.parser.attributes([at]).items()
            words += (f"__attribute__(({name}{spell(rest)}))" for name, rest in attributes if name in _TYPE_ATTRIBUTES)
            words.append(unit.parser.tokens[at].text)
        yield " ".join(words)


def _type_names(parser: Parser, function: Node, outermost: ChainMap[str, Node]) -> Iterator[tuple[Span, TypeName]]:
    parameters = function.decl.type.args.params if function.decl.type.args else []
    pending = [(node, outermost) for node in (function.body, *reversed(parameters))]
    while pending:
        node, scope = pending.pop()
        if isinstance(node, c_ast.Compound | c_ast.For):
            scope = scope.new_child()
        elif isinstance(node, c_ast.Decl | c_ast.Typedef) and node.name:
            scope[node.name] = node
        elif _pointer_in(node) and (site := parser.site(node)) and (name := _name(parser, _type_of(node, scope))):
            yield site.span, name
        if not isinstance(node, c_ast.Struct | c_ast.Union | c_ast.FuncDecl):  # their names are in no block's scope
            pending += ((child, scope) for child in reversed(list(node)))


def _pointer_in(node: Node) -> Node:
    """`p` in `p[i]` or `*p`; None for any other expression."""
    if isinstance(node, c_ast.ArrayRef):
        return node.name
    return node.expr if isinstance(node, c_ast.UnaryOp) and node.op == "*" else None


def _type_of(node: Node, scope: ChainMap[str, Node]) -> Node:
    """The part of a declaration that gives this expression its type, if there is one."""
    if isinstance(node, c_ast.ID):
        return getattr(scope.get(node.name), "type", None)
    if (pointer := _pointer_in(node)) is None:
        return None
    outer, seen = _type_of(pointer, scope), set()
    while isinstance(outer, c_ast.TypeDecl) and isinstance(outer.type, c_ast.IdentifierType) and outer not in seen:
        seen.add(outer)
        outer = getattr(scope.get(outer.type.names[0]), "type", None)  # a typedef of an array or a pointer
    return outer.type if isinstance(outer, c_ast.ArrayDecl | c_ast.PtrDecl) else None


def _name(parser: Parser, type_: Node) -> TypeName | None:
    specifier = type_.type if isinstance(type_, c_ast.TypeDecl) else None
    if isinstance(specifier, c_ast.IdentifierType):
        words, at = specifier.names, specifier.coord.line
    elif type(specifier) in _TAGS and specifier is not None and specifier.name:
        words, at = [_TAGS[type(specifier)], specifier.name], max(specifier.coord.line - 1, 0)
    else:
        return None
    positions = []
    for word in words:  # qualifiers may stand among them
        at = next((each for each in range(at, len(parser.tokens)) if parser.tokens[each].text == word), -1)
        if at < 0:
            return None
        positions.append(at)
        at += 1
    tokens = [parser.tokens[each] for each in positions]
    # Tokens from one use of a macro share its place. If the macro is more than the type, its name will not do.
    places = dict.fromkeys((each.source, each.start, each.end) for each in tokens)
    others = (parser.tokens[each] for each in range(max(positions[0] - 1, 0), at + 1) if each not in positions)
    if all((each.source, each.start, each.end) not in places for each in others):
        words = [source.text[start:end] for source, start, end in places]
    return TypeName(" ".join(words), site_of(tokens).span)
