"""What a launch ensures of a kernel's arguments and sizes, as conditions in the kernel's own names."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

from lanelint.frontend.hosts import terms
from lanelint.frontend.hosts.launches import UNKNOWN, Launch
from lanelint.frontend.hosts.terms import Name, Term, is_a, operands_of

_MOST_CONDITIONS = 8  # the nearest to the launch
_LARGEST = 40


def relations(launch: Launch, arguments: Mapping[str, Term], block: Callable[[int], str]) -> list[str]:
    """`arguments` holds the integer ones, and `block` spells the size of a group along an axis."""
    given = {**arguments, **{block(axis): each for axis, each in enumerate(launch.block)}}
    given = {name: value for name, value in given.items() if value != UNKNOWN}
    names: dict[Term, Term] = {}
    for name, value in given.items():
        if not isinstance(value, int):
            names.setdefault(value, Name(name))
    found = list(filter(None, (expressed(each, names) for each in launch.conditions)))[-_MOST_CONDITIONS:]
    for name, value in given.items():
        if name not in arguments or not isinstance(value, int):
            found += _of_one(name, value, names, is_size=name not in arguments)
    return list(dict.fromkeys(found))


def size_relations(sizes: Sequence[Term], arguments: Mapping[str, Term], size: Callable[[int], str]) -> list[str]:
    """Of the grid or the global size, which `size` spells along an axis."""
    given = (each for each in arguments.items() if not isinstance(each[1], int) and each[1] != UNKNOWN)
    names: dict[Term, Term] = {value: Name(name) for name, value in list(given)[::-1]}
    # What the kernel takes as an integer is no `dim3`.
    names |= {terms.build(terms.AXIS, value, 0): name for value, name in names.items()}
    found: list[str] = []
    for axis, value in enumerate(sizes):
        if isinstance(value, int):
            found += [f"{size(axis)} == {int(value)}"] * (value > 0)
        elif value not in names and (limits := operands_of(value, "min")):
            # A smaller cap shows the same faults in a shorter replay.
            found += (f"{size(axis)} <= ({text})" for each in limits if (text := expressed(each, names)))
            found += [f"{size(axis)} == 1"] * (1 in limits)
        elif text := expressed(value, names):
            found.append(f"{size(axis)} == {text if value in names else f'({text})'}")
    axes: dict[Term, Term] = {value: Name(size(axis)) for axis, value in enumerate(sizes) if not terms.is_closed(value)}
    totals = ((name, value) for name, value in arguments.items() if is_a(value, "*") and value not in axes)
    return found + [f"{name} == ({text})" for name, value in totals if (text := expressed(value, axes))]


def members_of(name: str, value: Term, launch: Launch) -> dict[str, Term]:
    """Those of a struct argument that the host sets or computes the launch from, as the kernel names them."""
    found: dict[str, Term] = {}
    while change := operands_of(value, terms.WITH):
        value, key, part = change
        if isinstance(key, str | int):
            inner = members_of(_selected(name, key), part, launch) if is_a(part, terms.WITH) else None
            found = (inner or {_selected(name, key): part}) | found
    for term in terms.subterms(*launch.grid, *launch.block, *launch.conditions, *found.values()):
        if is_a(term, terms.PART) and (path := _path(name, value, term)):
            found.setdefault(path, term)
    return found


def _selected(name: str, key: str | int) -> str:
    return f"{name}.{key}" if isinstance(key, str) else f"{name}[{key}]"


def _path(name: str, whole: Term, term: Term) -> str | None:
    """How `term` is selected from `whole`, if it is."""
    if term == whole:
        return name
    outer, key = operands_of(term, terms.PART) or (None, None)
    path = _path(name, whole, outer) if outer is not None else None
    return _selected(path, key) if path and isinstance(key, str | int) else None


def _of_one(name: str, value: Term, names: Mapping[Term, Term], *, is_size: bool) -> Iterator[str]:
    others = {term: each for term, each in names.items() if each != Name(name)}
    if is_size and terms.is_closed(value):
        yield f"{name} == {terms.spelling(value, lambda _: None)}"
    elif text := expressed(value, others):
        yield f"{name} == {_bracketed(text, value, others)}"
    elif not terms.is_closed(value):
        if (factor := terms.factor_of(value)) > 1:
            yield f"{name} % {factor} == 0"
        for each in operands_of(value, "*"):
            if each in others or isinstance(each, Name):
                yield f"{name} % {terms.spelling(others.get(each, each), lambda _: None)} == 0"
        for each in operands_of(value, "min", "max"):
            if terms.is_closed(each):
                yield f"{name} {'<=' if is_a(value, 'min') else '>='} {terms.spelling(each, lambda _: None)}"


def _bracketed(text: str, value: Term, names: Mapping[Term, Term]) -> str:
    return text if value in names or is_a(value, "+", "-", "*", "/", "%", "min", "max") else f"({text})"


def expressed(term: Term, names: Mapping[Term, Term]) -> str | None:
    """None unless it speaks of some of the names, and of nothing else that is unknown."""
    inner = terms.replaced(term, names)
    is_about_them = not set(names.values()).isdisjoint(terms.atoms(inner))
    is_usable = is_about_them and terms.is_closed(inner) and terms.size_of(inner) <= _LARGEST
    return terms.spelling(inner, lambda _: None) if is_usable else None


def is_divided(term: Term) -> bool:
    """A number of groups that comes from a division is there to be more than one."""
    return not terms.is_closed(term) and any(
        is_a(each, "/") or each == "/" or (isinstance(each, Name) and "div" in each.text.lower())
        for each in terms.subterms(term)
    )
