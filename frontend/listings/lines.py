"""Splits assembly source, or a disassembler's listing, into statements."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from lanelint.frontend.preprocessor.tokens import Comment
from lanelint.model.spans import Site, SourceError, Span

MNEMONIC = re.compile(r"(?:s|v|ds|lds|t?buffer|flat|global|scratch|image)_\w+|exp|export", re.IGNORECASE)
METADATA = ".amdgpu_metadata"
_CLRX = re.compile(r"^[ \t]*\.(?:amd|amdcl2|gallium|rocm|rawcode|gpu|kernel)\b", re.MULTILINE | re.IGNORECASE)
_PIECE = re.compile(r'"(?:[^"\\]|\\.)*+"?|/\*.*?\*/|/\*.*|//.*|#.*|;')
_LABEL = re.compile(r"\s*(?:(?:[0-9a-fA-F]+\s+)?<([^>\s]+)>|([\w.$\\@()]+)):(?!:)")
_ADDRESS = re.compile(r"(?://|/\*|;)\s*([0-9a-fA-F]{4,16}):")
_BLOCK = re.compile(r"\.(amdgpu_metadata|amdgpu_pal_metadata|amd_amdgpu_hsa_metadata|amdgpu_code_object_metadata)")
_HEADING = re.compile(r".*\sfile format \S+\s*|Disassembly of section .*|\s*\.\.\.\s*")
_PREPROCESSOR = re.compile(r'\s*#(?:include\s*["<]|define\s+\w|if(?:n?def)?\s)')
_FOLLOWS_SEPARATOR = re.compile(rf"\s*(?:(?:{MNEMONIC.pattern})\b|\.[a-z]|[\w.$]+\s*=|[\w.$]+:\s*$)", re.IGNORECASE)


class Statement(NamedTuple):
    text: str  # a label keeps its colon
    site: Site
    address: int | None = None  # in a listing

    @property
    def head(self) -> str:
        return self.text.split(None, 1)[0].lower()

    @property
    def rest(self) -> str:
        return "".join(self.text.split(None, 1)[1:])

    def error(self, message: str) -> SourceError:
        return SourceError(message, self.site.span)


def statements(file: str, text: str, comments: list[Comment]) -> Iterator[Statement]:
    """Comments that address lanelint go to `comments`, spelt as in C. A block of metadata is one statement."""
    is_clrx = bool(_CLRX.search(text))
    open_comment: Span | None = None
    lines = enumerate(text.split("\n"), 1)
    for number, line in lines:
        whole = Span(file, number, 1, number, len(line) + 1)
        if open_comment:
            if (end := line.find("*/")) < 0:
                continue
            line, open_comment = " " * (end + 2) + line[end + 2 :], None
        if _PREPROCESSOR.match(line):
            raise SourceError("assembly that needs the C preprocessor is not supported; check its output", whole)
        if _HEADING.fullmatch(line):
            continue
        code, remarks = _without_comments(line, is_clrx=is_clrx)
        for remark in remarks:
            open_comment = whole if remark.startswith("/*") and not remark[2:].endswith("*/") else None
            if "lanelint" in remark:
                comments.append(Comment("// " + remark.lstrip("/*;# \t").removesuffix("*/"), whole, not code.strip()))
        if block := _BLOCK.fullmatch(code.strip()):
            yield Statement(f".{block[1]} {_block(lines, f'.end_{block[1]}', whole)}", Site(whole))
        else:
            address = next((int(match[1], 16) for match in map(_ADDRESS.match, remarks) if match), None)
            yield from _split(code, whole, address)
    if open_comment:
        raise SourceError("this comment is never closed", open_comment)


def _block(lines: Iterator[tuple[int, str]], end: str, start: Span) -> str:
    inside: list[str] = []
    for _, line in lines:
        if line.strip().startswith(end):
            return "\n".join(inside)
        inside.append(line)
    raise SourceError(f"this block has no `{end}`", start)


def _without_comments(line: str, *, is_clrx: bool) -> tuple[str, list[str]]:
    """The code keeps its columns. In CLRX a semicolon joins statements, and becomes a line break here."""
    code, remarks, at = [], [], 0
    for piece in _PIECE.finditer(line):
        code.append(line[at : piece.start()])
        at = piece.end()
        if piece[0][0] == '"':
            code.append(piece[0])
        elif piece[0] != ";":
            code.append(" " * len(piece[0]))
            remarks.append(piece[0])
        elif is_clrx and _FOLLOWS_SEPARATOR.match(line, at):
            code.append("\n")
        else:
            return "".join(code), [*remarks, line[piece.start() :]]
    return "".join(code) + line[at:], remarks


def _split(code: str, line: Span, address: int | None) -> Iterator[Statement]:
    def at(text: str, start: int, end: int) -> Statement:
        return Statement(text, Site(line._replace(column=start + 1, end_column=end + 1)), address)

    for part in re.finditer(r"[^\n]+", code):
        start, end = part.span()
        while label := _LABEL.match(code, start, end):
            yield at(f"{label[label.lastindex or 0]}:", *label.span(label.lastindex or 0))
            start = label.end()
        if text := code[start:end].strip():
            start = code.index(text, start)
            yield at(text, start, start + len(text))
