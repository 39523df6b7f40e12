"""The value that host code has for a macro which it passes to OpenCL, where its build cannot be followed."""

from __future__ import annotations

import re

from lanelint.frontend.source.neighbourhood import Neighbourhood

_LARGEST = 1024
_NEAR = 120  # bytes on each side of the name, which hold its definition


def passed_value(name: str, neighbourhood: Neighbourhood) -> int | None:
    """That of a constant with the same name. None unless the nearest files that have one agree."""
    word = re.escape(name).encode()
    definition = re.compile(
        rb"(?:define[ \t]+%b[ \t]+|\bconst\w*\s[\w: ]*?\s%b\s*=\s*)\(?(\d+)\)?\s*[;\n/]" % (word, word)
    )
    is_passed, values = False, set[int]()
    for ring in neighbourhood.mentioning([name]):
        mentions = (each for data in ring.values() for each in re.finditer(word, data))
        near = [each.string[max(each.start() - _NEAR, 0) : each.end() + _NEAR] for each in mentions]
        is_passed |= any(re.search(rb'-D ?%b=|"%b"' % (word, word), data) for data in near)
        values = values or {int(each) for data in near for each in definition.findall(data)}
        if is_passed and values:
            return values.pop() if len(values) == 1 and max(values) <= _LARGEST else None
    return None
