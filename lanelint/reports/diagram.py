"""A race as an SVG picture: work-items from top to bottom, and time from left to right."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape
from itertools import groupby

from lanelint.model.findings import Collision, Finding, Label, Party
from lanelint.model.spans import Span
from lanelint.model.vocabulary import Vocabulary
from lanelint.rules import fence_not_barrier

_WIDTH, _TOP, _ROW, _GAP = 920, 50, 22, 10
_START, _OPENED, _FIRST, _BETWEEN, _SECOND, _END = 250, 290, 420, 585, 750, 900  # across the page
_VERBS = {"read": "reads", "write": "writes", "update": "updates", "atomic": "atomic on", "copy": "copies"}
_Row = tuple[int, int]  # a group, and a lane in it


def _rows(race: Collision) -> list[_Row]:
    """The two work-items, their neighbours, and the ends of their waves."""
    rows = set()
    for party in race.first, race.second:
        wave_start = party.lane - party.lane % race.wave_size
        last = min(wave_start + race.wave_size, race.group_size) - 1
        lanes = wave_start, max(party.lane - 1, wave_start), party.lane, min(party.lane + 1, last), last
        rows |= {(party.group, lane) for lane in lanes}
    return sorted(rows)


def _text(x: float, y: float, words: str, style: str) -> str:
    return f'<text x="{x}" y="{y}" class="{style}">{escape(words)}</text>'


def _line(x1: float, y1: float, x2: float, y2: float, style: str) -> str:
    return f'<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}" class="{style}"/>'


class _Picture:
    def __init__(self, race: Collision, words: Vocabulary) -> None:
        self.race, self._words = race, words
        self.heights: dict[_Row, int] = {}
        self.waves: list[tuple[int, int, int]] = []  # a group, and the top and bottom of one of its waves
        self.shapes: list[str] = []
        self.bottom = _TOP
        for (group, wave), rows in groupby(_rows(race), key=lambda row: (row[0], row[1] // race.wave_size)):
            self._add_wave(group, wave, list(rows))

    def _add_wave(self, group: int, wave: int, rows: list[_Row]) -> None:
        top, y, lanes = self.bottom, self.bottom + _ROW // 2 + 4, []
        racing = [(each.group, each.lane) for each in (self.race.first, self.race.second)]
        for at, row in enumerate(rows):
            if at and row[1] > rows[at - 1][1] + 1:
                lanes.append(_text(_START - 40, y - 1, "\u22ee", "quiet middle"))
                y += _ROW // 2 + 2
            style = "racing" if row in racing else "quiet"
            name = f"{self._words.item} {row[1]}"
            lanes += [_text(_START - 8, y + 4, name, f"{style} end"), _line(_START, y, _END, y, style)]
            self.heights[row], y = y, y + _ROW
        bottom = y - _ROW // 2 + 4
        self.shapes.append(f'<rect x="8" y="{top}" width="{_WIDTH - 16}" height="{bottom - top}" rx="6" class="wave"/>')
        name = f"{self._words.group} {group}, {self._words.wave} {wave}"
        self.shapes += [_text(18, top + 19, name, "quiet"), *lanes]
        self.waves.append((group, top, bottom))
        self.bottom = bottom + _GAP

    def barrier(self, x: int, place: Span, words: str, style: str) -> Iterator[str]:
        """One that orders is drawn across each whole group, and one that does not is broken."""
        for _, waves in groupby(self.waves, key=lambda wave: wave[0] if style == "barrier" else wave):
            spanned = list(waves)
            yield _line(x, spanned[0][1] + 3, x, spanned[-1][2] - 3, style)
        yield _text(x, _TOP - 24, words, f"middle {style}")
        yield _text(x, _TOP - 9, f"line {place.line}", "middle quiet")

    def in_flight(self, party: Party) -> Iterator[str]:
        y = self.heights[party.group, party.lane]
        yield _line(_FIRST, y, _END, y, "flight")
        yield _text(_END, y - 7, "still in flight", "quiet end")

    def signal(self, label: Label) -> Iterator[str]:
        """From the work-item that signals to the one that should have waited."""
        heights = (self.heights[each.group, each.lane] for each in (self.race.first, self.race.second))
        yield _line(_BETWEEN, next(heights), _BETWEEN, next(heights), "porous")
        yield _text(_BETWEEN, _TOP - 24, f"no wait for {label.message.replace('`', '')}", "middle porous")
        yield _text(_BETWEEN, _TOP - 9, f"signalled on line {label.span.line}", "middle quiet")

    def access(self, x: int, party: Party, element: str) -> Iterator[str]:
        y, words = self.heights[party.group, party.lane], f"{_VERBS[party.kind]} {element}"
        width = min(7 * len(words) + 20, 240)
        words = words if width < 240 else words[:30] + "\u2026"
        style = "reads" if party.kind == "read" else "writes"
        yield f'<rect x="{x - width / 2}" y="{y - 10}" width="{width}" height="20" rx="10" class="{style}"/>'
        yield _text(x, y + 4, words, "middle access")

    def caption(self, x: int, party: Party) -> str:
        trips = ", ".join(f"{name}={value:g}" for name, value in party.trips[-2:])
        return _text(x, _TOP - 9, f"line {party.path[-1].line}" + f", trip {trips}" * bool(trips), "middle racing")


def race_diagram(finding: Finding, race: Collision) -> str:
    picture = _Picture(race, finding.words)
    address = finding.witness.get("address")
    element = str(address["element"]) if isinstance(address, dict) else "memory"
    shapes = picture.shapes
    if race.opened_by:
        shapes += picture.barrier(_OPENED, race.opened_by, "barrier", "barrier")
    if race.between:
        words = "fence: nobody waits" if finding.rule == fence_not_barrier.NAME else "barrier: too narrow"
        shapes += picture.barrier(_BETWEEN, race.between, words, "porous")
    if race.first.kind == "copy":
        shapes += picture.in_flight(race.first)
    if race.signal:
        shapes += picture.signal(race.signal)
    first, second = (_BETWEEN, _BETWEEN) if race.is_same_instant and not race.between else (_FIRST, _SECOND)
    heights = (picture.heights[each.group, each.lane] for each in (race.first, race.second))
    shapes.append(_line(first, next(heights), second, next(heights), "collision"))
    shapes += [*picture.access(first, race.first, element), *picture.access(second, race.second, element)]
    shapes += {first: picture.caption(first, race.first), second: picture.caption(second, race.second)}.values()
    shapes.append(_text(_START, picture.bottom + 12, "Nothing orders these two accesses.", "racing"))
    shapes.append(_text(_END, picture.bottom + 12, "time \u2192", "quiet end"))
    words = escape(f"{finding.related[0].message}, and {finding.label.message}")
    size = f"0 0 {_WIDTH} {picture.bottom + 22}"
    return f'<svg viewBox="{size}" role="img" aria-label="{words}">{"".join(shapes)}</svg>'
