"""Fixes as a patch that `git apply` and `patch -p1` take."""

from __future__ import annotations

import difflib
import io
import os


def unified_diff(file: str, before: bytes, after: bytes) -> bytes:
    names = [_quoted(os.fsencode(f"{side}/{file}")) for side in "ab"]
    old, new = (io.BytesIO(each).readlines() for each in (before, after))
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, names[0], names[1])
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def _quoted(name: bytes) -> bytes:
    """As git writes a name."""
    escaped = b"".join(b"\\%03o" % each if each < 32 or each in b'"\\\x7f' else bytes([each]) for each in name)
    return b'"%s"' % escaped if escaped != name else name + b"\t" * (b" " in name)
