"""Immutable maps from keys to times, which are joined by taking the later time. They are numbered; view 0 is empty.

At a grid barrier each group's view is the one before plus a little. So a view is a prefix of a shared log, on top of
the view that the log started from, and a join costs only what it adds.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

_DEEPEST = 16


@dataclass(eq=False, repr=False)
class _Log:
    base: _View | None
    depth: int = 0
    entries: list[tuple[Key, int]] = field(default_factory=list)
    places: dict[Key, list[int]] = field(default_factory=dict)  # of each key's entries


Key = int | _Log  # with a log as the key, the time is how much of that log is included


class _View(NamedTuple):
    log: _Log
    length: int
    size: int  # its entries, with those of the bases

    def layers(self) -> Iterator[_View]:
        view: _View | None = self
        while view:
            yield view
            view = view.log.base

    def time(self, key: Key) -> int:
        for log, length, _ in self.layers():
            if log is key:
                return length
            if (places := log.places.get(key)) and (at := bisect_left(places, length)):
                return log.entries[places[at - 1]][1]
        return 0

    def extended(self, news: Mapping[Key, int]) -> _View:
        log, size = self.log, self.size
        if self.length < len(log.entries) or not size:
            log = _Log(self if size else None, log.depth + 1)
        if log.depth > _DEEPEST:
            log, size, news = _Log(None), 0, {**_beyond(self, _EMPTY)[0], **news}
        for key, time in news.items():
            log.places.setdefault(key, []).append(len(log.entries))
            log.entries.append((key, time))
        return _View(log, len(log.entries), size + len(news))


_EMPTY = _View(_Log(None), 0, 0)


def _beyond(view: _View, known: _View) -> tuple[dict[Key, int], int]:
    """What `view` has and `known` lacks, and how many entries it took to tell."""
    news, compared = dict[Key, int](), 0
    for log, length, _ in view.layers():
        if (start := known.time(log)) >= length:
            break
        compared += length - start
        for key, time in [*log.entries[start:length], (log, length)]:
            if time > news.get(key, 0) and time > known.time(key):
                news[key] = time
    return news, compared


class Views:
    def __init__(self) -> None:
        self._views = [_EMPTY]
        self._joins: dict[tuple[int, int], int] = {}
        self.compared = 0  # entries, in all joins

    def _add(self, view: _View) -> int:
        self._views.append(view)
        return len(self._views) - 1

    def new(self, times: Mapping[int, int]) -> int:
        return self._add(_EMPTY.extended(dict(times.items())))

    def time(self, view: int, key: int) -> int:
        return self._views[view].time(key)

    def join(self, left: int, right: int) -> int:
        """The larger of the two itself, if the other adds nothing to it."""
        if left == right or not (left and right):
            return left or right
        if (left, right) not in self._joins:
            small, large = sorted((left, right), key=lambda view: self._views[view].size)
            news, compared = _beyond(self._views[small], self._views[large])
            self.compared += compared
            has_news = any(isinstance(key, int) for key in news)
            self._joins[left, right] = self._add(self._views[large].extended(news)) if has_news else large
        return self._joins[left, right]
