"""pycparser, taught OpenCL C's syntax and fed from our own preprocessor.

A node's `coord.line` is the position of one of its tokens, not a line.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, NoReturn, TypeAlias

from pycparser import c_ast, c_lexer, c_parser

from lanelint.frontend import limits
from lanelint.frontend.builtins.predefined import TYPE_NAMES
from lanelint.frontend.lowering.c_types import Vector
from lanelint.frontend.preprocessor.macros import closing
from lanelint.frontend.preprocessor.packing import Packing
from lanelint.frontend.preprocessor.tokens import Token, site_of, spell
from lanelint.model.spans import Site, SourceError, Span

Node: TypeAlias = Any  # pycparser's nodes carry no annotations

_QUALIFIERS = ("global", "local", "constant", "private", "read_only", "write_only", "read_write")
_GNU_KEYWORDS = ("const", "inline", "restrict", "signed", "volatile")
_SPELLINGS = {
    **{f"__{word}": word for word in (*_QUALIFIERS, "kernel")},
    **{f"__{word}{tail}": word for word in _GNU_KEYWORDS for tail in ("", "__")},
    "__typeof__": "typeof", "__typeof": "typeof", "__alignof__": "_Alignof", "__alignof": "_Alignof",
    "__asm__": "asm", "__asm": "asm", "static_assert": "_Static_assert",
}  # fmt: skip
REQUIRED_SIZE = "reqd_work_group_size"
_TOKEN_TYPES = {
    **c_lexer._keyword_map,
    **{fixed.literal: fixed.tok_type for fixed in c_lexer._fixed_tokens},
    **dict.fromkeys((*_QUALIFIERS, "__generic"), "CONST"),
    "kernel": "INLINE",
    "typeof": "TYPEOF",
}
_KIND_TYPES = {"name": "ID", "number": "INT_CONST_DEC", "character": "INT_CONST_DEC", "string": "STRING_LITERAL"}


def is_keyword(word: str) -> bool:
    return word in _TOKEN_TYPES or word in ("asm", "vec_step")


class Attribute(NamedTuple):
    name: str
    arguments: Sequence[Token]  # with their brackets


class Parser(c_parser.CParser):  # type: ignore[misc]
    """Parses one top-level declaration at a time, so that one that fails leaves the rest readable."""

    def __init__(self) -> None:
        super().__init__()
        self.tokens: list[Token] = []
        self.packing = Packing()
        self.declared: set[str] = set()  # in any scope
        self.type_names: set[str] = set()
        self.used: dict[str, None] = {}  # in expressions, in order
        self._attributes: dict[int, list[Attribute]] = defaultdict(list)  # by the token that follows
        self._extents: dict[Node, tuple[int, int]] = {}
        self._vector_names = {name for name, type_ in TYPE_NAMES.items() if isinstance(type_, Vector)}
        self._file_scope: dict[str, bool] = {}
        self._start = self._end = self._depth = 0

    def add(self, tokens: Sequence[Token]) -> range:
        """Take in more tokens, setting their attributes aside."""
        start, at = len(self.tokens), 0
        while at < len(tokens):
            token = tokens[at]
            if token.text in ("__attribute__", "__attribute") and spell(tokens[at + 1 : at + 2]) == "(":
                first, at = at + 3, closing(tokens, at + 1)
                self._attributes[len(self.tokens)] += _attributes(tokens[first : at - 1])
            elif token.kind == "pack":
                self.packing.follow(token.text, len(self.tokens))
            elif token.text in _SPELLINGS:
                self.tokens.append(token._replace(text=_SPELLINGS[token.text]))
            elif token.text != "__extension__":
                self.tokens.append(token)
            at += 1
        return range(start, len(self.tokens))

    def declarations(self, extent: range) -> list[Node]:
        nodes: list[Node] = self._run(extent, self._parse_translation_unit)
        return nodes

    def expression(self, tokens: Sequence[Token]) -> Node:
        return self._run(self.add(tokens), self._parse_expression)

    def _run(self, extent: range, production: Callable[[], Node]) -> Node:
        self._start, self._end, self._depth = extent.start, extent.stop, 0
        self._scope_stack = [dict.fromkeys(TYPE_NAMES, True), self._file_scope]
        stream = (self._lexed(at) for at in extent)
        self._tokens = c_parser._TokenStream(lambda: next(stream, None))
        try:
            node = production()
        except (AssertionError, AttributeError, IndexError, TypeError):
            self._parse_error("", None)  # pycparser trips on some invalid declarations
        except RecursionError:
            self._too_deep()
        if self._peek() is not None:
            self._parse_error("", None)
        if len(extent) > limits.CHAIN and _depth(node if isinstance(node, list) else [node]) > limits.CHAIN:
            self._too_deep()
        return node

    def _too_deep(self) -> NoReturn:
        message = f"this code chains statements or operators past the limit of {limits.CHAIN:,} links"
        raise SourceError(message, self.tokens[self._start].span) from None

    def _lexed(self, at: int) -> Any:
        token = self.tokens[at]
        type_ = _TOKEN_TYPES.get(token.text) or _KIND_TYPES.get(token.kind)
        if type_ is None:
            raise SourceError(f"stray {token.text!r} in the code", token.span)
        return c_lexer.Token(type_, token.text, at, 0, "")

    def _position(self) -> int:
        return self._start + int(self._mark())

    def extent(self, node: Node) -> tuple[int, int] | None:
        return self._extents.get(node) or ((node.coord.line, node.coord.line + 1) if node.coord else None)

    def site(self, node: Node) -> Site | None:
        extent = self.extent(node)
        return site_of(self.tokens[slice(*extent)]) if extent else None

    def text(self, node: Node) -> str:
        return spell(self.tokens[slice(*self.extent(node) or (0, 0))])

    def attributes(self, positions: Sequence[int]) -> dict[str, Sequence[Token]]:
        return {name: arguments for at in positions for name, arguments in self._attributes.get(at, ())}

    def names_in_attributes(self) -> set[str]:
        arguments = (each.arguments for some in self._attributes.values() for each in some if "size" in each.name)
        return {token.text for tokens in arguments for token in tokens if token.kind == "name"}

    def required_sizes(self) -> list[Sequence[Token]]:
        return [each.arguments for some in self._attributes.values() for each in some if each.name == REQUIRED_SIZE]

    def attributes_of_declarator(self, node: Node) -> dict[str, Sequence[Token]]:
        """Those in the declaration that `node` names, apart from those of a struct that it defines."""
        first = last = node.coord.line
        while first > 0 and self.tokens[first - 1].text not in ";{},(":
            first -= 1
        while last < len(self.tokens) and self.tokens[last].text not in ";{,=":
            last += 1
        return self.attributes(range(first, last + 1))

    def _parse_error(self, msg: str, coord: Any) -> NoReturn:
        at = min(coord.line if isinstance(coord, c_parser.Coord) else self._position(), self._end - 1)
        token = self.tokens[at]
        for name, after in pairwise(self.tokens[max(at - 2, self._start) : min(at + 2, self._end)]):
            if self._is_unknown_name(name) and after.kind == "name":
                raise UndefinedName(name.text, name.span)
        if token.text == "*" and self._is_unknown_name(before := self.tokens[at - 1]):
            raise UndefinedName(before.text, before.span)
        raise SourceError(f"syntax error at `{token.text}`", token.span)

    def _is_unknown_name(self, token: Token) -> bool:
        is_plain = token.kind == "name" and token.text not in _TOKEN_TYPES
        return is_plain and not any(token.text in scope for scope in self._scope_stack)

    def _located(self, production: Callable[[], Node], *, nests: bool = False) -> Node:
        start = self._position()
        self._depth += nests
        if self._depth > limits.NESTING:
            raise SourceError(f"the code nests past the limit of {limits.NESTING} levels", self.tokens[start - 1].span)
        node = production()
        self._depth -= nests
        self._extents.setdefault(node, (start, self._position()))
        return node

    def _parse_assignment_expression(self) -> Node:
        return self._located(super()._parse_assignment_expression)

    def _parse_cast_expression(self) -> Node:
        return self._located(super()._parse_cast_expression, nests=True)

    def _parse_postfix_expression(self) -> Node:
        return self._located(super()._parse_postfix_expression)

    def _parse_struct_or_union_specifier(self) -> Node:
        return self._located(super()._parse_struct_or_union_specifier, nests=True)

    def _parse_compound_statement(self, *, new_scope: bool = True) -> Node:
        parse = super()._parse_compound_statement
        return self._located(lambda: parse(new_scope=new_scope), nests=True)

    def _add_identifier(self, name: str, coord: Any) -> None:
        self.declared.add(name)
        super()._add_identifier(name, coord)

    def _add_typedef_name(self, name: str, coord: Any) -> None:
        self.type_names.add(name)
        super()._add_typedef_name(name, coord)

    def _parse_constant(self) -> Node:
        token = self._advance()
        return c_ast.Constant("number", token.value, self._tok_coord(token))

    def _build_declarations(self, *arguments: Any, **keywords: Any) -> Any:
        declarations = super()._build_declarations(*arguments, **keywords)
        for each in declarations:
            if isinstance(each, c_ast.Typedef):
                names = getattr(getattr(each.type, "type", None), "names", ())
                renames_vector = not self._vector_names.isdisjoint(names)
                if renames_vector or {"ext_vector_type", "vector_size"} & self.attributes_of_declarator(each).keys():
                    self._vector_names.add(each.name)
        return declarations

    def _at_vector_literal(self) -> bool:
        """`(float2)(1, 2).y` selects from a literal; it is no cast of `(1, 2).y`."""
        at = self._position()
        texts = [token.text for token in self.tokens[at : min(at + 4, self._end)]]
        if len(texts) < 4 or texts[1] not in self._vector_names or [texts[0], *texts[2:]] != ["(", ")", "("]:
            return False
        following = self._peek(5)
        return not (following and self._starts_declaration(following))  # `(float2)(int)x` is two casts

    def _try_parse_paren_type_name(self) -> Any:
        if self._peek_type() != "LPAREN" or self._at_vector_literal():
            return None
        return super()._try_parse_paren_type_name()

    def _parse_primary_expression(self) -> Node:
        token = self._peek()
        if token and token.type == "LPAREN" and self._at_vector_literal():
            type_name = super()._try_parse_paren_type_name()[0]
            first, parts = self._position(), super()._parse_primary_expression()
            if self.tokens[first + 1].text == "(" and closing(self.tokens, first + 1) == self._position() - 2:
                parts = c_ast.ExprList([parts], parts.coord)  # in `(int2)((a, b))` the comma is an operator
            return c_ast.Cast(type_name, parts, self._tok_coord(token))
        if token and token.value == "asm":
            return self._parse_assembly()
        if token and token.value == "__builtin_assume" and self._skips_unreadable_condition():
            return c_ast.Constant("number", "0", self._tok_coord(token))
        if token and token.value == "vec_step" and self._peek_type(2) == "LPAREN":
            self._advance()
            named = self._try_parse_paren_type_name()
            operand = named[0] if named else self._parse_primary_expression()
            return c_ast.UnaryOp("vec_step", operand, self._tok_coord(token))
        node = super()._parse_primary_expression()
        if isinstance(node, c_ast.ID):
            self.used[node.name] = None
        return node

    def _skips_unreadable_condition(self) -> bool:
        """An assertion that the build leaves out is never compiled, and so need not be OpenCL."""
        start, mark, depth = self._position(), self._mark(), self._depth
        if self._peek_type(2) != "LPAREN":
            return False
        self._advance()
        try:
            super()._parse_primary_expression()
        except SourceError:
            self._depth, end = depth, closing(self.tokens, start + 1)
            self._reset(mark)
            while self._position() <= end:
                self._advance()
            return True
        self._reset(mark)
        return False

    def _parse_assembly(self) -> Node:
        """A call to `asm` with the text, then each operand under its constraint and its name. Clobbers are dropped."""
        place = self._tok_coord(self._peek())
        while self._peek_type() != "LPAREN":
            self._advance()
        end = closing(self.tokens, self._position())
        self._advance()
        arguments = [self._parse_unified_string_literal()]
        for _ in ("outputs", "inputs"):
            if not self._accept("COLON"):
                break
            while self._peek_type() in ("LBRACKET", "STRING_LITERAL"):
                name = ""
                if self._accept("LBRACKET"):
                    name = self._advance().value
                    self._expect("RBRACKET")
                names = [c_ast.ID(self._expect("STRING_LITERAL").value, place), c_ast.ID(name, place)]
                self._expect("LPAREN")
                arguments.append(c_ast.NamedInitializer(names, self._parse_expression(), place))
                self._expect("RPAREN")
                self._accept("COMMA")
        while self._position() <= end:
            self._advance()
        return c_ast.FuncCall(c_ast.ID("asm", place), c_ast.ExprList(arguments, place), place)


class UndefinedName(SourceError):
    def __init__(self, name: str, span: Span, missing_headers: Sequence[str] = ()) -> None:
        message = f"`{name}` is not defined; if the host supplies it, pass -D {name}=..., -I or --include"
        super().__init__(message + "".join(f" (`{header}` was not found)" for header in missing_headers[:1]), span)


def _depth(roots: list[Node]) -> int:
    """How deep the syntax nests. The left side of a binary operator is lowered in a loop, so it is free."""
    pending, deepest = [(root, 0) for root in roots], 0
    while pending:
        node, depth = pending.pop()
        deepest = max(deepest, depth)
        if isinstance(node, c_ast.BinaryOp):
            pending += (node.left, depth), (node.right, depth + 1)
        else:
            pending += ((child, depth + 1) for child in node)
    return deepest


def _attributes(tokens: Sequence[Token]) -> Iterator[Attribute]:
    at = 0
    while at < len(tokens):
        end = closing(tokens, at + 1) + 1 if spell(tokens[at + 1 : at + 2]) == "(" else at + 1
        yield Attribute(tokens[at].text.strip("_"), tokens[at + 1 : end])
        at = end + 1
