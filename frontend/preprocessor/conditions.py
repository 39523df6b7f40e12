"""The value of an `#if` condition whose macros are expanded."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lanelint.frontend import limits
from lanelint.frontend.preprocessor.literals import parse_literal
from lanelint.frontend.preprocessor.macros import closing
from lanelint.frontend.preprocessor.tokens import Token
from lanelint.model.ir import Const
from lanelint.model.operations import fold
from lanelint.model.scalars import LONG, ULONG
from lanelint.model.spans import SourceError

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols.split()}
_ARITHMETIC = {
    "+": "add", "-": "sub", "*": "mul", "/": "div", "%": "rem", "&": "and", "|": "or", "^": "xor",
    "<<": "shl", ">>": "shr",
}  # fmt: skip


def holds(directive: Token, tokens: Sequence[Token], is_defined: Callable[[str], bool]) -> bool:
    parser = _Condition(directive, tokens, is_defined)
    value = parser.conditional()
    if parser.at < len(tokens):
        raise SourceError(f"unexpected `{tokens[parser.at].text}` in this condition", directive.span)
    return bool(value.value)


class _Condition:
    def __init__(self, directive: Token, tokens: Sequence[Token], is_defined: Callable[[str], bool]) -> None:
        self.at = 0
        self._directive = directive
        self._tokens = tokens
        self._is_defined = is_defined
        self._depth = 0

    def _peek(self) -> str:
        return self._tokens[self.at].text if self.at < len(self._tokens) else ""

    def _take(self, expected: str | None = None) -> Token:
        if not self._peek() or expected not in (None, self._peek()):
            raise SourceError(
                f"this condition lacks {f'`{expected}`' if expected else 'a value'}", self._directive.span
            )
        self.at += 1
        return self._tokens[self.at - 1]

    def _accept(self, text: str) -> bool:
        found = self._peek() == text
        self.at += found
        return found

    def conditional(self) -> Const:
        condition = self._binary(0)
        if not self._accept("?"):
            return condition
        chosen = self._nested(self.conditional)
        self._take(":")
        other = self._nested(self.conditional)
        type_ = ULONG if ULONG in (chosen.type, other.type) else LONG
        return Const(type_.wrap(int((chosen if condition.value else other).value)), type_)

    def _nested(self, parse: Callable[[], Const]) -> Const:
        self._depth += 1
        if self._depth > limits.NESTING:
            raise SourceError(f"this condition nests past the limit of {limits.NESTING} levels", self._directive.span)
        value = parse()
        self._depth -= 1
        return value

    def _binary(self, lowest: int) -> Const:
        left = self._nested(self._unary)
        while _PRECEDENCE.get(self._peek(), -1) >= lowest:
            symbol = self._take().text
            left = _combine(symbol, left, self._binary(_PRECEDENCE[symbol] + 1))
        return left

    def _unary(self) -> Const:
        token = self._take()
        if token.text == "(":
            value = self.conditional()
            self._take(")")
            return value
        if token.text in ("+", "-", "~", "!"):
            operand = self._nested(self._unary)
            number = int(operand.value)
            if token.text == "!":
                return Const(int(not number), LONG)
            return Const(operand.type.wrap({"+": number, "-": -number, "~": ~number}[token.text]), operand.type)
        if token.text == "defined":
            bracketed = self._accept("(")
            name = self._take().text
            if bracketed:
                self._take(")")
            return Const(int(self._is_defined(name)), LONG)
        if token.kind == "name":
            if self._peek() == "(":  # a compiler's feature test, such as __has_builtin
                self.at = closing(self._tokens, self.at) + 1
            return Const(int(token.text == "true"), LONG)
        literal = parse_literal(token.text)
        if literal is None or literal.type.is_float:
            raise SourceError(f"`{token.text}` is not an integer", token.span)
        is_unsigned = literal.type is ULONG or (token.kind == "number" and "u" in token.text.lower())
        return Const(literal.value, ULONG if is_unsigned else LONG)


def _combine(symbol: str, left: Const, right: Const) -> Const:
    type_ = ULONG if left.type is ULONG or (right.type is ULONG and symbol not in ("<<", ">>")) else LONG
    a, b = type_.wrap(int(left.value)), type_.wrap(int(right.value))
    if symbol in _ARITHMETIC:
        return Const(fold(_ARITHMETIC[symbol], type_, [(a, type_), (b, type_)]), type_)
    truths = {"||": a or b, "&&": a and b, "==": a == b, "!=": a != b, "<": a < b, "<=": a <= b, ">": a > b}
    return Const(int(bool(truths.get(symbol, a >= b))), LONG)
