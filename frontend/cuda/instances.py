"""From launches to instances. What host code says is appended to the file as probes, for clang to evaluate."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

from lanelint.frontend.cuda.dead_code import Guard
from lanelint.frontend.cuda.template_arguments import assignments, other_types, repaired
from lanelint.frontend.hosts.launches import Launch
from lanelint.frontend.hosts.variables import SYMBOL, hole, substituted
from lanelint.frontend.hosts.words import Parameter
from lanelint.frontend.syntax.clang import Node
from lanelint.model.spans import Span

MOST_INSTANCES = 4
UNKNOWN = "__lane_unknown"
_BOUNDS = "launch bounds "
_MOST_CONDITIONS = 8
_FREE_NAME = re.compile(r"(?<![\w.:])[A-Za-z_]\w*")
_INTEGERS = re.compile(r"(const )?(bool|(unsigned )?(int|long|long long|short))")


SEVERAL_BLOCKS = "gridDim.x + gridDim.y + gridDim.z > 3"  # a grid that is computed is there to be more than one


class Condition(NamedTuple):
    """Something that host code ensures, as a function of some of the kernel's parameters."""

    text: str
    function: Node


@dataclass(eq=False, repr=False)
class Instance:
    name: str | None
    span: Span  # of the name
    definition: Node | Exception  # why there is none
    local_size: tuple[int, ...] | None = None  # from host code, as are the next four
    num_groups: tuple[int, ...] | None = None
    dynamic_shared: int | None = None
    arguments: Mapping[str, int] = field(default_factory=dict)
    conditions: Sequence[Condition] = ()
    choice: str = ""  # the template arguments, if they were guessed
    largest_group: int | None = None  # as `__launch_bounds__` says
    others: int = 0  # launches of the kernel that are not checked


def parameters_of(kernel: Node) -> list[Node]:
    return [each for each in kernel.children if each.kind == "PARM_DECL"]


def _launch_bound(kernel: Node) -> str:
    """The text of the first argument of `__launch_bounds__`."""
    notes = (each.name for each in kernel.children if each.kind == "ANNOTATE_ATTR")
    text = next((each.removeprefix(_BOUNDS) for each in notes if each.startswith(_BOUNDS)), "")
    depths = accumulate((each == "(") - (each == ")") for each in text)
    return text[: next((at for at, depth in enumerate(depths) if text[at] == "," and not depth), None)]


def _namespaces(kernel: Node) -> list[str]:
    names, scope = [], kernel.parent
    while scope and scope.kind != "TRANSLATION_UNIT":
        names += [scope.name if scope.name.isidentifier() else ""] * (scope.kind == "NAMESPACE")
        scope = scope.parent
    return names[::-1]


def chosen_launches(launches: Sequence[Launch]) -> tuple[list[Launch], int]:
    """Those to check, and how many are left out. Launches tend to be listed in order of size."""
    if len(launches) > MOST_INSTANCES:
        alike: dict[str, list[Launch]] = defaultdict(list)
        for each in launches:
            alike[SYMBOL.sub("", repr((each.template_arguments, each.block)))].append(each)
        launches = [reduce(_in_common, each) for each in alike.values()]
    if len(launches) > MOST_INSTANCES:
        return [launches[0], launches[len(launches) // 2], launches[-1]], len(launches) - 3
    return list(launches), 0


def _in_common(first: Launch, second: Launch) -> Launch:
    def shared(mine: Sequence[str], theirs: Sequence[str]) -> list[str]:
        return [a if a == b else UNKNOWN for a, b in zip(mine, theirs, strict=False)]

    return first._replace(
        grid=shared(first.grid, second.grid),
        shared=first.shared if first.shared == second.shared else "",
        arguments=shared(first.arguments, second.arguments) if len(first.arguments) == len(second.arguments) else [],
        conditions=[each for each in first.conditions if each in second.conditions],
    )


class Plan:
    """One launch of a kernel, with the values for its holes that are still to be tried."""

    def __init__(
        self,
        tag: int,
        kernel: Node,
        launch: Launch,
        known: Collection[str],
        members: Callable[[str], Sequence[str]],
        reading: int,
        *,
        is_flipped: bool = False,
    ) -> None:
        self.tag = tag
        self.is_template = kernel.kind == "FUNCTION_TEMPLATE"
        self._name = kernel.name
        self._namespaces = _namespaces(kernel)
        self._launch = launch
        self._parameters = [(each.name, each.type.spelling) for each in parameters_of(kernel)]
        self._aliases: dict[str, str] = {}  # names that a dispatch macro declares, and the holes that stand for them
        holes = dict(launch.holes)
        self._template_arguments = list(self._arguments_with_holes(kernel, known, holes))
        names = (each.name for each in kernel.children if re.fullmatch("TEMPLATE_.*PARAMETER", each.kind))
        (self._bound,) = substituted([_launch_bound(kernel)], dict(zip(names, self._template_arguments, strict=False)))
        used = set(re.findall(r"\w+", repr((self._template_arguments, launch.block))))
        self._holes = {name: each for name, each in holes.items() if name in used}
        self.tries = assignments(self._holes, members, reading, is_flipped=is_flipped)
        self.origin: Plan | None = None  # of a trial, whose failure costs nothing

    def trial(self, tag: int, guard: Guard, *, may_change_types: bool) -> Plan | None:
        """The same launch with guesses that may turn the guard the other way."""
        changes = repaired(guard, self._holes, self.tries[0])
        if not changes and may_change_types:
            changes = other_types(guard, self._holes, self.tries[0])
        if not changes:
            return None
        other = copy(self)
        other.tag, other.tries, other.origin = tag, [self.tries[0] | each for each in changes], self
        return other

    def _arguments_with_holes(self, kernel: Node, known: Collection[str], holes: dict[str, Parameter]) -> Iterator[str]:
        stated = self._launch.template_arguments
        nodes = [each for each in kernel.children if re.fullmatch("TEMPLATE_.*PARAMETER", each.kind)]
        for position, node in enumerate(nodes):
            given, text = "".join(stated[position : position + 1]), node.tree.excerpt(node.span)
            if "..." in text or (not given and "=" in text):
                yield from stated[position:]
                return
            names = set(_FREE_NAME.findall(given))
            if given and all(each in known or each in holes for each in names):
                yield given
                continue
            name = hole(given if given.isidentifier() and not SYMBOL.match(given) else node.name or str(position))
            self._aliases |= {given: name} if given.isidentifier() else {}
            is_type = node.kind == "TEMPLATE_TYPE_PARAMETER"
            holes.setdefault(name, Parameter(node.name, "class" if is_type else node.type.spelling))
            yield name

    def _filled(self, *texts: str) -> list[str]:
        return substituted(substituted(texts, self._aliases), self.tries[0])

    @property
    def address(self) -> str:
        return f"{self._name}<{', '.join(self._filled(*self._template_arguments))}>"

    def _numbers(self) -> Iterator[tuple[str, str]]:
        """The name and text of each constant that the launch may hold."""
        launch = self._launch
        yield from ((f"grid_{axis}", text) for axis, text in zip("xyz", launch.grid, strict=False))
        yield from ((f"block_{axis}", text) for axis, text in zip("xyz", launch.block, strict=False))
        yield "shared", launch.shared
        yield "bound", "" if self._bound.isdecimal() else self._bound
        yield from ((f"argument_{name}", text) for name, _, text in self._integer_arguments())
        yield from ((f"holds_{at}", f"bool({text})") for at, text in enumerate(launch.conditions))

    def _integer_arguments(self) -> list[tuple[str, str, str]]:
        given, count = self._launch.arguments, len(self._parameters)
        given = given[-count:] if self._launch.is_aligned_at_end and len(given) > count else given
        pairs = (
            zip(self._parameters, given, strict=False)
            if not self._launch.is_aligned_at_end or len(given) == count
            else ()
        )
        return [(name, type_, text) for (name, type_), text in pairs if name and _INTEGERS.fullmatch(type_)]

    def _conditions(self) -> list[str]:
        """Those that speak only of the kernel's arguments and its launch."""
        launch = self._launch
        texts = [*launch.conditions]
        texts += [f"blockDim.{axis} == {text}" for axis, text in zip("xyz", launch.block, strict=False)]
        passed = {text for _, _, text in self._integer_arguments()}
        texts += [
            f"gridDim.{axis} == {text}"
            for axis, text in zip("xyz", launch.grid, strict=False)
            if text.isdigit() or (text in passed and axis == "x")
        ]
        # A number of blocks that comes from a division is there to be more than one.
        texts += [
            "gridDim.x > 1"
            for text in launch.grid[:1]
            if SYMBOL.search(text) and re.search("/|div", text, re.IGNORECASE)
        ]
        if any(SYMBOL.search(text) and "dim3" not in text for text in launch.grid):
            texts.append(SEVERAL_BLOCKS)
        open_ones = [(name, text) for name, _, text in self._integer_arguments() if SYMBOL.search(text)]
        for name, text in sorted(open_ones, key=lambda each: -len(each[1])):
            texts = [re.sub(rf"(?<!\w){re.escape(text)}(?!\w)", name, each) for each in texts]
        names = "|".join(["blockDim", "gridDim", *(name for name, _ in open_ones)])
        usable = [each for each in self._filled(*texts) if "__lane_" not in each and re.search(rf"\b({names})\b", each)]
        return usable[-_MOST_CONDITIONS - 5 :]

    def probes(self) -> list[str]:
        """Each on a line of its own. The first names the instance."""
        lines = [f"void __lane_{self.tag}_instance() {{ (void)&{self.address}; }}" if self.is_template else ""]
        for name, text in self._numbers():
            if text and "__lane_" not in (filled := self._filled(text)[0]):
                place = "__device__ " * (name == "bound")  # it may call a function that only the device has
                lines.append(f"{place}constexpr long __lane_{self.tag}_{name} = {filled};")
        for at, text in enumerate(self._conditions()):
            words = set(_FREE_NAME.findall(text))
            parameters = ", ".join(f"{type_} {name}" for name, type_, _ in self._integer_arguments() if name in words)
            lines.append(f"__device__ bool __lane_{self.tag}_condition_{at}({parameters}) {{ return {text}; }}")
        opening = "".join(f"namespace {each} {{ " for each in self._namespaces)
        return [f"{opening}{line}{' }' * len(self._namespaces)}" if line else "" for line in lines]

    def _value(self, probes: Mapping[str, Node], name: str) -> int | None:
        probe = probes.get(f"__lane_{self.tag}_{name}")
        result = probe.value if probe and not probe.is_invalid else None
        return None if result is None else int(result)

    def is_dead(self, probes: Mapping[str, Node]) -> bool:
        """Whether a constant condition keeps the launch from happening."""
        return any(self._value(probes, f"holds_{at}") == 0 for at in range(len(self._launch.conditions)))

    def instance(self, kernel: Node, probes: Mapping[str, Node]) -> Instance | None:
        """`probes` holds those that have no error."""
        definition: Node | None = kernel
        if self.is_template:
            probe = probes.get(f"__lane_{self.tag}_instance")
            named = (each.referenced for each in (probe.walk() if probe else ()) if each.kind == "DECL_REF_EXPR")
            definition = next((each.definition for each in named if each and each.name == kernel.name), None)
        if definition is None or definition.body is None:
            return None

        def extents(role: str) -> tuple[int, ...] | None:
            sizes = [self._value(probes, f"{role}_{axis}") or 0 for axis in "xyz"]
            while len(sizes) > 1 and sizes[-1] == 1:
                sizes.pop()
            return tuple(sizes) if min(sizes) > 0 else None

        block, grid = extents("block"), extents("grid")
        values = {name: self._value(probes, f"argument_{name}") for name, _ in self._parameters}
        conditions = [
            Condition(text, function)
            for at, text in enumerate(self._conditions())
            if (function := probes.get(f"__lane_{self.tag}_condition_{at}"))
            and not (block and text.startswith("blockDim")) and not (grid and text.startswith("gridDim"))
        ]  # fmt: skip
        return Instance(
            kernel.name,
            kernel.name_span,
            definition,
            block,
            grid,
            self._value(probes, "shared") or None,
            {name: value for name, value in values.items() if value is not None},
            conditions,
            self.address if self.is_template and self.tries[0] else "",
            int(self._bound) if self._bound.isdecimal() else self._value(probes, "bound"),
        )
