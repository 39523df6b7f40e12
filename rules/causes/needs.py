"""Where a barrier would have to stand to order the two accesses of a race."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from lanelint.model import ir
from lanelint.model.hazards import Race
from lanelint.model.spans import Span
from lanelint.rules.causes.layout import Layout


class Between(NamedTuple):
    """A barrier is needed after one statement and before another, by their numbers."""

    after: int
    before: int


class Need(NamedTuple):
    place: Between | ir.Loop | Span  # or between the trips of a loop; or in place of a fence or a narrow barrier
    is_within_group: bool

    def is_met_with(self, other: Need) -> bool:
        if self.is_within_group != other.is_within_group:
            return False
        if isinstance(self.place, Between) and isinstance(other.place, Between):
            return max(self.place.after, other.place.after) < min(self.place.before, other.place.before)
        return self.place == other.place

    def spans(self, other: Need) -> bool:
        """Whether any barrier that meets the other need meets this wider one too."""
        if not (isinstance(self.place, Between) and isinstance(other.place, Between) and self.is_met_with(other)):
            return False
        return self != other and self.place.after <= other.place.after and other.place.before <= self.place.before


def _choices(race: Race, layout: Layout) -> list[Need]:
    """Any of these would do."""
    if between := race.barrier or race.fence:
        return [Need(between.site.span, race.same_group)]
    first, second = layout.of_access(race.first.access), layout.of_access(race.second.access)
    if not first or not second or race.same_instant or race.is_in_flight or race.link:
        return []
    loops = [each for each in first.loops if each in second.loops]
    before, after = dict(race.first.trips), dict(race.second.trips)
    moved = (each for each in loops if each.counter and before.get(each.counter.name) != after.get(each.counter.name))
    gaps = [Between(first.number, second.number)] if first.number < second.number else []
    places: list[Between | ir.Loop] = [*islice(moved, 1), *gaps]
    return [Need(each, race.same_group) for each in places or loops[-1:]]


def needs_of(races: Sequence[Race], layout: Layout) -> list[Need | None]:
    """One for each race, or None if no barrier could part its accesses."""
    choices = [_choices(race, layout) for race in races]
    # A barrier that parts two accesses in one trip parts them in different trips too.
    forced = list(dict.fromkeys(each[0] for each in choices if len(each) == 1))
    return [
        each[-1] if each[1:] and any(map(each[-1].is_met_with, forced)) else next(iter(each), None) for each in choices
    ]


def tightest(needs: Iterable[Need]) -> list[Need]:
    """Without those that are met as soon as the others are."""
    kept: list[Need] = []
    for need in sorted(dict.fromkeys(needs), key=_length):
        if not any(map(need.spans, kept)):
            kept.append(need)
    return kept


def fewest_barriers(needs: Iterable[Need]) -> list[Need]:
    """A place for each, such that every need is met with one of them."""
    places: list[Need] = []
    for need in sorted(needs, key=lambda each: each.place.before if isinstance(each.place, Between) else 0):
        if not any(map(need.is_met_with, places)):
            place = need.place  # the latest point in a gap serves the most others
            places.append(
                need._replace(place=place._replace(after=place.before - 1)) if isinstance(place, Between) else need
            )
    return places


def _length(need: Need) -> int:
    return need.place.before - need.place.after if isinstance(need.place, Between) else 0
