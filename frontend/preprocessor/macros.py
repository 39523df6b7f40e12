"""Macro definitions and their expansion."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from lanelint.frontend import limits
from lanelint.frontend.preprocessor.tokens import Token, kind_of, spell, tokenize
from lanelint.model.spans import SourceError

PREDEFINED_FILE = "<predefined>"
_ASSERT_LIKE = re.compile(r"(?!__)\w*assert", re.IGNORECASE)
_LONGEST_NAME = 200
_DYNAMIC = ("__LINE__", "__FILE__", "__COUNTER__")


class Macro(NamedTuple):
    parameters: tuple[str, ...] | None  # None for an object-like macro
    variadic: bool
    body: Sequence[Token]


class _Stream:
    """Tokens with room to push back those that are to be scanned again."""

    def __init__(self, tokens: Iterable[Token]) -> None:
        self.pending: list[Token] = []
        self._rest = iter(tokens)

    def next(self) -> Token | None:
        return self.pending.pop() if self.pending else next(self._rest, None)


class Macros:
    def __init__(self) -> None:
        self._macros: dict[str, Macro] = {}
        self._predefined: dict[str, str] = {}  # read only if they are used, as few are
        self._lasting: dict[str, str] = {}
        self.pastes: dict[str, tuple[str, ...]] = {}  # the parts of each word that `##` has made
        self._produced = 0
        self._counter = 0
        self._depth = 0

    def __contains__(self, name: str) -> bool:
        return name in self._macros or name in self._predefined or name in _DYNAMIC

    def body_of(self, name: str) -> str | None:
        if name in self._predefined:
            return self._predefined[name].partition(" ")[2]
        return spell(self._macros[name].body) if name in self._macros else None

    def undefine(self, name: str) -> None:
        self._macros.pop(name, None)
        self._predefined.pop(name, None)
        if name in self._lasting:
            self.predefine(self._lasting[name])

    def predefine(self, definition: str, *, outlasts_undef: bool = False) -> None:
        """`definition` is `NAME`, `NAME=BODY` or `NAME(PARAMETERS)=BODY`, as after -D."""
        head, equals, body = definition.partition("=")
        name = head.partition("(")[0]
        self._predefined[name] = f"{head} {body if equals else 1}"
        self._lasting |= {name: definition} if outlasts_undef else {}

    def define(self, line: Sequence[Token]) -> None:
        """`line` is what follows `#define`."""
        name, *body = line
        if name.kind != "name":
            raise SourceError(f"`{name.text}` cannot name a macro", name.span)
        self._predefined.pop(name.text, None)
        if not body or body[0].text != "(" or body[0].spaced:
            self._macros[name.text] = Macro(None, False, body)
            return
        close = next((at for at, token in enumerate(body) if token.text == ")"), None)
        if close is None:
            raise SourceError(f"the parameter list of macro `{name.text}` is never closed", name.span)
        names = [token.text for token in body[1:close] if token.kind == "name"]
        variadic = body[close - 1].text == "..."
        if variadic and body[close - 2].kind != "name":
            names.append("__VA_ARGS__")
        macro = Macro(tuple(names), variadic, body[close + 1 :])
        self._macros[name.text] = _as_assertion(macro) if _is_assertion(name.text, macro) else macro

    def expand(self, tokens: Iterable[Token], *, in_condition: bool = False) -> Iterator[Token]:
        stream = _Stream(tokens)
        while token := stream.next():
            if token.text in self._predefined:
                self.define(tokenize(PREDEFINED_FILE, self._predefined[token.text]))
            macro = self._macros.get(token.text)
            if macro is None or token.text in token.hidden:
                yield self._dynamic(token) if token.text in _DYNAMIC else token
                if in_condition and token.text == "defined":
                    yield from _operand_of_defined(stream)
            elif macro.parameters is None:
                stream.pending += reversed(self._replace(token, token, macro, {}))
            elif (following := stream.next()) and following.text == "(":
                arguments, close = _arguments(token, macro, stream)
                stream.pending += reversed(self._replace(token, close, macro, arguments))
            else:
                stream.pending += [following] if following else []
                yield token

    def _dynamic(self, token: Token) -> Token:
        if token.text == "__FILE__":
            return token._replace(kind="string", text=_quoted(token.source.name))
        if token.text == "__LINE__":
            return token._replace(kind="number", text=str(token.span.line))
        self._counter += 1
        return token._replace(kind="number", text=str(self._counter - 1))

    def _replace(self, name: Token, last: Token, macro: Macro, arguments: dict[str, list[Token]]) -> list[Token]:
        hidden = name.hidden & last.hidden | {name.text}
        end = max(name.end, last.end) if last.source is name.source else name.end
        use = name._replace(end=end, hidden=hidden)
        result = [token for token in self._substitute(use, macro, macro.body, arguments) if token.text]
        self._produced += len(result) + 1
        if self._produced > limits.MACRO_TOKENS:
            raise SourceError(f"macros expand past the limit of {limits.MACRO_TOKENS:,} tokens", name.span)
        if len(hidden) > limits.NESTING:
            raise SourceError(f"macros nest past the limit of {limits.NESTING} levels", name.span)
        if result:
            result[0] = result[0]._replace(spaced=name.spaced)
        return result

    def _substitute(
        self, use: Token, macro: Macro, body: Sequence[Token], arguments: dict[str, list[Token]]
    ) -> list[Token]:
        """`body` with its parameters replaced. A token with no text holds the place of an empty argument."""
        parameters = macro.parameters or ()
        rest = parameters[-1] if macro.variadic else None
        expanded: dict[str, list[Token]] = {}
        result: list[Token] = []
        at, pasting = 0, False
        while at < len(body):
            token = body[at]
            following = body[at + 1].text if at + 1 < len(body) else ""
            at += 1
            if token.text == "##" and result and following:
                pasting = True
                continue
            if token.text == "#" and following in parameters:
                text = _bounded(_stringized(arguments.get(following, [])), use)
                piece = [_placed(token, use)._replace(kind="string", text=text)]
                at += 1
            elif token.text == "__VA_OPT__" and rest and following == "(":
                close = closing(body, at)
                has_rest = self._expand_argument(arguments.get(rest, []), use)
                piece = self._substitute(use, macro, body[at + 1 : close], arguments) if has_rest else []
                at = close + 1
            elif token.text in parameters:
                piece = arguments.get(token.text, [])
                if pasting and token.text == rest and result[-1].text == ",":  # GNU's `, ## __VA_ARGS__`
                    pasting = False
                    if rest not in arguments:
                        result.pop()
                if not pasting and following != "##":
                    if token.text not in expanded:
                        expanded[token.text] = self._expand_argument(piece, use)
                    piece = expanded[token.text]
                piece = [each._replace(hidden=each.hidden | use.hidden) for each in piece]
                piece[:1] = [each._replace(spaced=token.spaced) for each in piece[:1]]
            else:
                piece = [_placed(token, use)]
            piece = piece or [use._replace(text="")]
            if pasting:
                self._note_paste(result[-1].text, piece[0].text)
                piece[:1] = _paste(result.pop(), piece[0], use)
            result += piece
            pasting = False
        return result

    def _note_paste(self, left: str, right: str) -> None:
        if left and right and len(left + right) <= _LONGEST_NAME:
            self.pastes[left + right] = (*self.pastes.get(left, (left,)), *self.pastes.get(right, (right,)))

    def _expand_argument(self, tokens: list[Token], use: Token) -> list[Token]:
        self._depth += 1
        try:
            if self._depth > limits.NESTING:
                raise SourceError(f"macros nest past the limit of {limits.NESTING} levels", use.span)
            return list(self.expand(tokens))
        finally:
            self._depth -= 1


def _is_assertion(name: str, macro: Macro) -> bool:
    """An assertion takes a condition and does nothing else that matters, such as waiting at a barrier."""
    effects = any(re.search("barrier|fence|atom|^return$", token.text) for token in macro.body)
    return bool(_ASSERT_LIKE.fullmatch(name) and macro.parameters and "static" not in name.lower() and not effects)


def _as_assertion(macro: Macro) -> Macro:
    """The condition is a fact, whether or not this configuration checks it."""
    assert macro.parameters
    ending = ";" if macro.body and macro.body[-1].text in (";", "}") else ""
    words = {token.text for token in macro.body}
    is_evaluated = macro.parameters[0] in words and "sizeof" not in words
    name = "__lane_assume" if is_evaluated else "__builtin_assume"
    return macro._replace(body=tokenize(PREDEFINED_FILE, f"{name}({macro.parameters[0]}){ending}"))


def _placed(token: Token, use: Token) -> Token:
    """A token of a macro's body, moved to where the macro is used."""
    origins = use.origins if token.source.name == PREDEFINED_FILE else (*use.origins, (use.text, token))
    return Token(token.kind, token.text, use.source, use.start, use.end, token.spaced, origins, use.hidden)


def _bounded(text: str, use: Token) -> str:
    if len(text) > limits.TOKEN_LENGTH:
        message = f"a macro builds a token past the limit of {limits.TOKEN_LENGTH:,} characters"
        raise SourceError(message, use.span)
    return text


def _paste(left: Token, right: Token, use: Token) -> list[Token]:
    text = _bounded(left.text + right.text, use)
    kind = kind_of(text)
    if kind is None or "comment" in kind:
        return [left, right]
    return [use._replace(kind=kind, text=text, spaced=left.spaced, origins=left.origins or right.origins)]


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _stringized(tokens: list[Token]) -> str:
    literals = ("string", "character")
    escaped = [token._replace(text=_quoted(token.text)[1:-1]) if token.kind in literals else token for token in tokens]
    return f'"{spell(escaped)}"'


def closing(tokens: Sequence[Token], opening: int) -> int:
    """The position of the bracket that closes the one at `opening`."""
    depth = 0
    for at in range(opening, len(tokens)):
        depth += (tokens[at].text in ("(", "[", "{")) - (tokens[at].text in (")", "]", "}"))
        if depth == 0:
            return at
    raise SourceError(f"this `{tokens[opening].text}` is never closed", tokens[opening].span)


def _operand_of_defined(stream: _Stream) -> Iterator[Token]:
    if token := stream.next():
        yield token
        if token.text == "(" and (name := stream.next()):
            yield name


def _arguments(name: Token, macro: Macro, stream: _Stream) -> tuple[dict[str, list[Token]], Token]:
    """The arguments by parameter, and the closing bracket. An omitted `...` has no entry."""
    parameters = macro.parameters or ()
    arguments: list[list[Token]] = [[]]
    depth = 0
    while token := stream.next():
        if token.text == ")" and depth == 0:
            if arguments == [[]] and len(parameters) == macro.variadic:
                arguments = []
            if not len(parameters) - macro.variadic <= len(arguments) <= len(parameters):
                message = f"macro `{name.text}` takes {len(parameters)} arguments, not {len(arguments)}"
                raise SourceError(message, name.span)
            return dict(zip(parameters, arguments, strict=False)), token
        depth += (token.text == "(") - (token.text == ")")
        if depth > limits.NESTING:
            raise SourceError(f"brackets nest past the limit of {limits.NESTING} levels", token.span)
        if token.text == "," and depth == 0 and not (macro.variadic and len(arguments) == len(parameters)):
            arguments.append([])
        else:
            arguments[-1].append(token)
    raise SourceError(f"the arguments of macro `{name.text}` are never closed", name.span)
