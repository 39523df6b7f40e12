"""A Python file, parsed and never run: its tree, its imports, and the place of each character of its strings."""

from __future__ import annotations

import ast
import importlib.util
import re
import warnings
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from lanelint.frontend.source.text import decode, read_bytes
from lanelint.frontend.source.traced import Atlas, Extent, Traced, line_starts
from lanelint.model.spans import SourceError, Span

_OPENING = re.compile(r"""(?:\s|\\\n|#[^\n]*)*([A-Za-z]{0,2})('''|\"\"\"|'|")""")
_ESCAPE = r"\\(?:N\{[^}]*\}|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[0-7]{1,3}|[\\'\"abfnrtv\n])"
_BYTES_ESCAPE = r"\\(?:x[0-9a-fA-F]{2}|[0-7]{1,3}|[\\'\"abfnrtv\n])"
_RAW_PAIR = r"\\[\\'\"]"
_IN_FIELD = re.compile(r"""[{}]|'[^'\n]*'|"[^"\n]*\"""")


def _text_of(data: bytes, file: str) -> str:
    """In the encoding that its coding line names."""
    text = decode(data, file)
    try:
        return importlib.util.decode_source(data)
    except (SyntaxError, UnicodeError, LookupError):  # a stray byte in a comment hides no kernel
        return text


class Module:
    def __init__(self, file: str, data: bytes | None, atlas: Atlas) -> None:
        self.file, self.atlas = file, atlas
        self.text = _text_of(read_bytes(file) if data is None else data, file)
        try:
            with warnings.catch_warnings(action="ignore"):  # of escapes that Python does not know
                self.tree = ast.parse(self.text)
        except (SyntaxError, ValueError) as error:
            line, column = (max(1, getattr(error, name, 1) or 1) for name in ("lineno", "offset"))
            problem = getattr(error, "msg", error)
            raise SourceError(f"this is not valid Python: {problem}", Span(file, line, column, line, column)) from None
        self._base = atlas.add(file, self.text)
        self._starts = line_starts(self.text)

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}

    @cached_property
    def calls(self) -> list[ast.Call]:
        return sorted((each for each in self.parents if isinstance(each, ast.Call)), key=position)

    @cached_property
    def imports(self) -> dict[str, str]:
        """The dotted name that each imported name stands for. `from a import *` is listed as `a.*`."""
        found: dict[str, str] = {}
        for node in self.parents:
            if isinstance(node, ast.Import):
                found |= {each.asname: each.name for each in node.names if each.asname}
            elif isinstance(node, ast.ImportFrom):
                package = "." * node.level + (f"{node.module}." if node.module else "")
                found |= {
                    each.asname or each.name.replace("*", f"{package}*"): package + each.name for each in node.names
                }
        return found

    def dotted_name(self, node: ast.expr) -> str:
        if isinstance(node, ast.Attribute):
            return f"{self.dotted_name(node.value)}.{node.attr}"
        return self.imports.get(node.id, node.id) if isinstance(node, ast.Name) else "?"

    def places_of(self, module: str) -> Iterator[Path]:
        """The files that an import may mean, nearest first."""
        folder, name = Path(self.file).absolute().parent, module.lstrip(".")
        level = len(module) - len(name)
        folders = [folder, *folder.parents]
        outside = next((at for at, each in enumerate(folders) if not (each / "__init__.py").exists()), 0)
        for root in folders[level - 1 : level] if level else dict.fromkeys((folders[outside], folder)):
            path = root.joinpath(*name.split("."))
            yield from (Path(f"{path}.py"), path / "__init__.py")

    def _offset(self, line: int, column: int) -> int:
        start = self._starts[line - 1]
        return start + len(self.text[start : start + column].encode()[:column].decode(errors="ignore"))

    def extent(self, node: ast.expr) -> Extent:
        end = self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return self._base + self._offset(*position(node)), self._base + end

    def span(self, node: ast.expr) -> Span:
        return self.atlas.span(self.extent(node), self.extent(node))

    def pieces(self, node: ast.Constant | ast.JoinedStr) -> Iterator[Traced | Extent]:
        """The text of adjacent string literals, and the place of each field of an f-string."""
        at, end = (each - self._base for each in self.extent(node))
        while opening := _OPENING.match(self.text, at, end):
            prefix, quote, at = opening[1].lower(), opening[2], opening.end()
            escape = _RAW_PAIR if "r" in prefix else _BYTES_ESCAPE if "b" in prefix else _ESCAPE
            special = re.compile(f"{escape}|{quote}" + r"|\{\{|\}\}|\{" * ("f" in prefix))
            while match := special.search(self.text, at, end):
                yield Traced.verbatim(self.text[at : match.start()], self._base + at)
                at = self._end_of_field(match.start()) if match[0] == "{" else match.end()
                place = self._base + match.start(), self._base + at
                if match[0] == quote:
                    break
                if match[0] == "{":
                    yield place
                elif match[0] in ("{{", "}}"):
                    yield Traced.standing_for(match[0][0], place)
                elif "r" in prefix:
                    yield Traced.verbatim(match[0], place[0])
                else:
                    yield Traced.standing_for(match[0].encode().decode("unicode_escape"), place)

    def _end_of_field(self, start: int) -> int:
        depth = 0
        for match in _IN_FIELD.finditer(self.text, start):
            depth += (match[0] == "{") - (match[0] == "}")
            if not depth:
                return match.end()
        return len(self.text)


def position(node: ast.expr | ast.stmt) -> tuple[int, int]:
    return node.lineno, node.col_offset


def argument(call: ast.Call, at: int | None, name: str) -> ast.expr | None:
    if at is not None and at < len(call.args):
        return call.args[at]
    return next((each.value for each in call.keywords if each.arg == name), None)
