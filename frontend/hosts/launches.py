"""A launch as host code states it, the cases that it falls into, and which of them are checked."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, reduce
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from lanelint.frontend.hosts import terms
from lanelint.frontend.hosts.terms import Name, Term, Unknown, build, is_a, operands_of, subterms
from lanelint.model.spans import Span

if TYPE_CHECKING:
    from tree_sitter import Node

MOST_LAUNCHES = 8  # of one kernel, that are checked
_MOST_CASES = 64  # of one launch
_FEW_LAUNCHES = 4  # past these, those that differ only in their grids and arguments count as one
_MOST_NAMED = 4
LOCAL = "local"  # an argument that is so many bytes of local memory
TENSOR_MAP = "tensor map"  # an argument whose box has so many bytes
_HOLE = "__lane_hole_"
UNKNOWN = Unknown(-1)  # unlike others, it is not the same value wherever it stands


def hole(name: str) -> str:
    """Stands for a template parameter that nobody fills."""
    return f"{_HOLE}{name}"


class Parameter(NamedTuple):
    name: str
    type: str  # `class` for a template's type
    default: Node | None = None
    is_reference: bool = False
    is_pack: bool = False
    is_const: bool = False


class Launch(NamedTuple):
    callee: Term
    place: Span | None = None
    grid: tuple[Term, ...] = ()  # by axis; in OpenCL, the global size
    block: tuple[Term, ...] = ()  # empty if this only names an instance, or leaves the size to the driver
    shared: Term = UNKNOWN
    arguments: tuple[Term, ...] = ()
    argument_types: tuple[str, ...] = ()
    is_aligned_at_end: bool = False  # other things may come before the arguments
    conditions: tuple[Term, ...] = ()
    holes: Mapping[str, Parameter] = {}
    scope: tuple[str, ...] = ()  # the namespaces around the launch
    cluster: tuple[Term, ...] = ()  # by axis, if the way of launching tells
    options: Term = ""  # of the build, in OpenCL
    sources: tuple[str, ...] = ()  # the strings and names that its program is made from, in OpenCL

    @property
    def path(self) -> list[str]:
        """The kernel's name, after any namespaces."""
        name = (operands_of(self.callee, terms.INSTANCE) or (self.callee,))[0]
        text = name.text if isinstance(name, Name) else terms.literal(name) or ""
        return text.replace("template ", "").replace(" ", "").split("::")

    @property
    def kernel(self) -> str:
        return self.path[-1]

    @property
    def kernels(self) -> list[str]:
        """All that it chooses among."""
        ways = operands_of(self.callee, terms.CHOICE)[1:]
        return [name for each in ways for name in Launch(each).kernels] or [self.kernel]

    @property
    def template_arguments(self) -> tuple[Term, ...]:
        return operands_of(self.callee, terms.INSTANCE)[1:]

    @property
    def shape(self) -> tuple[Term, ...]:
        """What decides which code runs, and on how many work-items in a group."""
        return self.callee, self.options, *self.block

    def fits(self, parameters: int) -> bool:
        """Whether it may launch the overload that has this many parameters."""
        return not self.block or self.is_aligned_at_end or len(self.arguments) == parameters

    def changed(self, change: Callable[[Term], Term]) -> Launch:
        return self._replace(
            callee=change(self.callee),
            grid=tuple(map(change, self.grid)),
            block=tuple(map(change, self.block)),
            shared=change(self.shared),
            cluster=tuple(map(change, self.cluster)),
            arguments=tuple(map(change, self.arguments)),
            conditions=tuple(map(change, self.conditions)),
            options=change(self.options),
        )


def with_variables(launch: Launch, is_constant: Callable[[str], bool]) -> Launch:
    """A name that nothing defines is taken for a member or a global, whose value is known only at run time."""
    values = (*launch.grid, *launch.block, launch.shared, *launch.arguments, *launch.conditions, launch.options)
    names = dict.fromkeys(each for each in subterms(*values) if isinstance(each, Name) and not is_constant(each.text))
    variables: dict[Term, Term] = {each: build(terms.VARIABLE, each.text) for each in names}
    return launch.changed(partial(terms.replaced, values=variables))._replace(callee=launch.callee)


def rests_on_caller(*values: Term, through_members: bool = True) -> bool:
    """No caller can tell the result of a call that is not followed."""
    has_hole = any(isinstance(each, Name) and _HOLE in each.text for each in subterms(*values))
    closed = (terms.CALL,) if through_members else (terms.CALL, terms.PART)
    return has_hole or any(_has_parameter(each, closed) for each in values)


def _has_parameter(term: Term, closed: tuple[str, ...]) -> bool:
    if isinstance(term, terms.Operation):
        return term.operator not in closed and any(_has_parameter(each, closed) for each in term.operands)
    return isinstance(term, Unknown) and term.is_parameter


def cases(launch: Launch) -> list[Launch]:
    """One for each kernel, instance, size of group and set of options that it chooses among."""
    found = list(islice(_cases(launch, lambda each: (each.callee, *each.block)), _MOST_CASES))
    finer = (each for case in found for each in _cases(case, lambda each: (each.options,)))
    by_options = list(islice(finer, _FEW_LAUNCHES + 1))
    return by_options if len(by_options) <= _FEW_LAUNCHES else found


def _cases(launch: Launch, parts: Callable[[Launch], Sequence[Term]]) -> Iterator[Launch]:
    if (settled := _settled(launch)) is None:
        return
    tests = (test for each in parts(settled) for test in _tests(each))
    callee_tests = set(_tests(settled.callee))
    test = next((each for each in tests if each in callee_tests or _is_free(each, settled.conditions)), None)
    if test is None:
        yield settled
        return
    for outcome, condition in ((True, test), (False, build("!", test))):
        case = settled.changed(partial(terms.replaced, values={test: outcome}))
        yield from _cases(case._replace(conditions=(*case.conditions, condition)), parts)


def _tests(term: Term) -> Iterator[Term]:
    """Those of the choices that stand between a term and a constant."""
    if choice := operands_of(term, terms.CHOICE):
        if any(_may_be_known(each) for each in choice[1:]) and not terms.is_closed(term):
            yield choice[0]
    elif is_a(term, terms.INSTANCE, terms.JOIN) or (terms.is_computed(term) and _may_be_known(term)):
        for each in term.operands if isinstance(term, terms.Operation) else ():
            yield from _tests(each)


def _may_be_known(term: Term) -> bool:
    if choice := operands_of(term, terms.CHOICE):
        return any(map(_may_be_known, choice[1:]))
    if isinstance(term, terms.Operation) and terms.is_computed(term):
        return all(map(_may_be_known, term.operands))
    return terms.is_closed(term) or terms.is_text(term) or is_a(term, terms.INSTANCE)


def _bound(condition: Term) -> tuple[Term, str, int] | None:
    match condition:
        case terms.Operation(symbol, (subject, int() as limit), _) if symbol in terms.COMPARISONS:
            return subject, symbol, limit
    return None


def _is_free(test: Term, conditions: Sequence[Term]) -> bool:
    """Whether it is plain which of its outcomes the conditions allow. An impossible case gives false findings."""
    own, bound = set(terms.atoms(test)), _bound(test)
    related = (each for each in conditions if own.intersection(terms.atoms(each)))
    return all(bound and (other := _bound(each)) and other[0] == bound[0] for each in related)


def _settled(launch: Launch) -> Launch | None:
    """With what its conditions fix filled in. None if they contradict each other."""
    for _ in range(2):
        conditions = [inner for each in launch.conditions for inner in terms.conjuncts(each) if inner is not True]
        if any(each is False for each in conditions) or not _are_bounds_met(conditions):
            return None
        launch = launch._replace(conditions=tuple(dict.fromkeys(conditions)))
        equal = (operands_of(each, "==") for each in conditions)
        fixed = {
            each[0]: each[1] for each in equal if each and terms.is_closed(each[1]) and not terms.is_closed(each[0])
        }
        outcomes: dict[Term, Term] = dict.fromkeys(conditions, True) | {build("!", each): False for each in conditions}
        # `n % 64 == 0` says something of `n`, so it stays a condition.
        plain = {key: value for key, value in fixed.items() if not terms.is_computed(key) or is_a(key, terms.CHOICE)}
        kept = [terms.replaced(each, plain) for each in launch.conditions]
        launch = launch.changed(partial(terms.replaced, values=outcomes | fixed))._replace(conditions=tuple(kept))
    return None if any(each is False for each in launch.conditions) else launch


def _are_bounds_met(conditions: Sequence[Term]) -> bool:
    bounds: dict[Term, list[tuple[str, int]]] = defaultdict(list)
    for subject, symbol, limit in filter(None, map(_bound, conditions)):
        bounds[subject].append((symbol, limit))
    return all(
        any(
            all(terms.COMPARISONS[symbol](near + step, limit) for symbol, limit in own)
            for _, near in own
            for step in (0, -1, 1)
        )
        for own in bounds.values()
    )


def _gist(*values: Term) -> tuple[object, ...]:
    """The same for terms that differ only in the numbers of their unknowns."""
    numbers: dict[Term, int] = {}
    return tuple(
        (numbers.setdefault(each, len(numbers)),) if isinstance(each, Unknown | terms.Address)
        else (each.operator, len(each.operands)) if isinstance(each, terms.Operation)
        else each
        for each in subterms(*values)
    )  # fmt: skip


def _known(term: Term) -> Term:
    if isinstance(term, terms.Operation) and is_a(term, terms.INSTANCE, terms.JOIN):
        return build(term.operator, *map(_known, term.operands))
    return term if terms.is_closed(term) or isinstance(term, str) else UNKNOWN


def _outline(launch: Launch) -> tuple[object, ...]:
    return *map(_known, launch.shape), launch.sources, launch.argument_types if not launch.template_arguments else ()


def chosen_launches(launches: Sequence[Launch]) -> tuple[list[Launch], list[Launch]]:
    """Those to check, and those that are left out."""
    launched = {_known(each.callee) for each in launches if each.block}
    stated = {(each.place, each.callee) for each in launches if each.block and not rests_on_caller(*each.shape)}
    places = {place for place, _ in stated}
    distinct: dict[object, Launch] = {}
    for each in launches:
        is_generic = each.place in places and rests_on_caller(each.callee)
        if is_generic or ((each.place, each.callee) in stated and rests_on_caller(*each.block)):
            continue  # a function that nothing calls leads there, and so do others that say more
        if each.block or _known(each.callee) not in launched or each.options:
            gist = _gist(*each.shape, *each.grid, each.shared, *each.arguments, *each.conditions)
            distinct.setdefault((gist, each.argument_types, each.sources), each)
    found = list(distinct.values())
    if len(found) > _FEW_LAUNCHES:
        alike: dict[object, list[Launch]] = defaultdict(list)
        for each in found:
            alike[_outline(each)].append(each)
        found = [reduce(_in_common, each) for each in alike.values()]
    if len(found) <= MOST_LAUNCHES:
        return found, []
    kept = _covering(found)
    return [each for at, each in enumerate(found) if at in kept], [
        each for at, each in enumerate(found) if at not in kept
    ]


def _covering(launches: Sequence[Launch]) -> set[int]:
    """A few launches among which each template argument takes as many of its values as can be."""
    traits = [set(enumerate(map(_known, (*each.shape[1:], *each.template_arguments)))) for each in launches]
    # Launches tend to be listed in order of size, so both ends come first.
    order = sorted(range(len(launches)), key=lambda at: (at not in (0, len(launches) - 1), math.gcd(at, 64) * -1))
    kept, seen = set[int](), set[tuple[int, Term]]()
    while len(kept) < MOST_LAUNCHES and traits[best := max(order, key=lambda at: len(traits[at] - seen))] - seen:
        kept.add(best)
        seen |= traits[best]
    return kept


def _as_in(first: Launch, second: Launch) -> dict[Term, Term]:
    """Each function numbers its unknowns afresh. Two that are passed as the same argument get the first's number."""
    pairs = zip(first.arguments, second.arguments, strict=False)
    passed: dict[Term, Term] = {
        b: a for a, b in pairs if isinstance(a, Unknown) and isinstance(b, Unknown) and UNKNOWN not in (a, b)
    }
    if all(a == b for b, a in passed.items()) or len(set(passed.values())) < len(passed):
        return {}
    parts = subterms(*second.grid, *second.block, *second.cluster, second.shared, *second.arguments, *second.conditions)
    others: dict[Term, Term] = {each: UNKNOWN for each in parts if isinstance(each, Unknown)}
    return others | passed


def _in_common(first: Launch, second: Launch) -> Launch:
    def shared(mine: Sequence[Term], theirs: Sequence[Term]) -> tuple[Term, ...]:
        return tuple(a if a == terms.replaced(b, names) else UNKNOWN for a, b in zip(mine, theirs, strict=False))

    names = _as_in(first, second)
    conditions = [terms.replaced(each, names) for each in second.conditions]
    return first._replace(
        grid=shared(first.grid, second.grid),
        block=shared(first.block, second.block),
        cluster=shared(first.cluster, second.cluster),
        shared=shared([first.shared], [second.shared])[0],
        arguments=shared(first.arguments, second.arguments),
        conditions=tuple(each for each in first.conditions if each in conditions),
    )


def _text(term: Term) -> str:
    return terms.spelling(term, lambda _: None).replace(_HOLE, "") if terms.is_closed(term) else "?"


def instance_text(launch: Launch) -> str:
    return f"{launch.kernel}<{', '.join(map(_text, launch.template_arguments))}>"


def named_instance(text: str) -> Term:
    """From a kernel's name with its template arguments."""
    name, _, rest = text.removesuffix(">").partition("<")
    arguments, depth = [""], 0
    for sign in rest:
        depth += (sign in "<(") - (sign in ">)")
        arguments[-1:] = [arguments[-1], ""] if sign == "," and not depth else [arguments[-1] + sign]
    return build(terms.INSTANCE, Name(name.strip()), *(Name(each.strip()) for each in arguments if each.strip()))


def describe(launches: Sequence[Launch]) -> str:
    def one(launch: Launch) -> str:
        sizes = " x ".join(map(_text, launch.block))
        name = instance_text(launch) if launch.template_arguments else f"the size {sizes}"
        return f"{name} at {launch.place.file}:{launch.place.line}" if launch.place else name

    rest = len(launches) - _MOST_NAMED
    return "; ".join([*map(one, launches[:_MOST_NAMED]), *[f"and {rest} more"] * (rest > 0)])
