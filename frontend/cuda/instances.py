"""From launches to instances. What host code says is appended to the file as probes, for clang to evaluate."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from lanelint.frontend.cuda.dead_code import Guard
from lanelint.frontend.cuda.parameter_kinds import Declared, kind_of, template_parameters_of
from lanelint.frontend.cuda.template_arguments import (
    UNKNOWN_TYPE,
    assignments,
    meeting,
    other_types,
    repaired,
)
from lanelint.frontend.hosts import terms
from lanelint.frontend.hosts.launches import TENSOR_MAP, Launch, Parameter, hole
from lanelint.frontend.hosts.relations import is_divided, members_of, relations, size_relations
from lanelint.frontend.hosts.terms import Term
from lanelint.frontend.hosts.type_names import deduce
from lanelint.frontend.syntax.clang import Node
from lanelint.model.spans import SourceError, Span

MOST_INSTANCES = 4  # with guessed template arguments
_BOUNDS, _CLUSTER = "launch bounds ", "cluster "
_MOST_FAILED_ASSERTIONS = 4
_LARGEST_CLUSTER = 16
_FREE_NAME = re.compile(r"(?<![\w.:])[A-Za-z_]\w*")
_WORD = re.compile(r"[A-Za-z_]\w*")
_PATH = re.compile(r"(?<![\w.:])[A-Za-z_]\w*(?:\.\w+|\[\d+\])*")
_MOST_MEMBERS = 12  # of struct arguments, that conditions speak of
_INTEGERS = re.compile(r"(const )?(bool|(unsigned )?(int|long|long long|short))")


class Condition(NamedTuple):
    """Something that host code ensures, as a function of some of the kernel's parameters."""

    text: str
    function: Node
    names: Sequence[str]  # of what it takes: parameters, or members of them
    defined: str = ""  # the parameter whose value the function gives, if the condition is such an equation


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
    left_out: str = ""  # the launches of the kernel that are not checked
    place: Span | None = None  # of the launch
    cluster: tuple[int, ...] | None = None
    boxes: Mapping[str, int] = field(default_factory=dict)  # the bytes that each tensor map moves
    is_helper: bool = False
    lacks_types: bool = False  # nothing says what some of its template's types are
    inlined: Collection[Node] = ()  # the program's functions that its lowering went through, and its own
    probe: str = ""  # a line that asks for the instance, if that compiles only once its source is patched


def instance_in(probe: Node, name: str | None) -> Node | None:
    """The definition that a probe asks for."""
    named = (each.referenced for each in probe.walk() if each.kind == "DECL_REF_EXPR")
    found = (each.definition for each in named if each and each.name == name)
    return next((each for each in found if each and each.body), None)


def _signature(kernel: Node, name: str) -> str:
    """A template with the kernel's parameters. Its type picks the kernel from among overloads."""
    parameters = (each.printed("SuppressInitializers") for each in parameters_of(kernel))
    head = ", ".join(each.printed() for each in template_parameters_of(kernel))
    return " ".join(f"template <{head}> void {name}({', '.join(parameters)});".split())


def parameters_of(kernel: Node) -> list[Node]:
    return [each for each in kernel.children if each.kind == "PARM_DECL"]


def _attribute(kernel: Node, prefix: str) -> list[str]:
    """The texts of its arguments."""
    notes = (each.name for each in kernel.children if each.kind == "ANNOTATE_ATTR")
    text = next((each.removeprefix(prefix) for each in notes if each.startswith(prefix)), "")
    depths = accumulate((each == "(") - (each == ")") for each in text)
    commas = [at for at, depth in enumerate(depths) if text[at] == "," and not depth]
    return [text[start + 1 : end].strip() for start, end in pairwise([-1, *commas, len(text)])]


def _box(argument: Term) -> Term | None:
    """A map may be kept from an earlier call, which is taken to have made it alike."""
    sizes = {operands[0] for each in terms.subterms(argument) if (operands := terms.operands_of(each, TENSOR_MAP))}
    return sizes.pop() if len(sizes) == 1 else None


def namespaces_of(kernel: Node) -> list[str]:
    names, scope = [], kernel.parent
    while scope and scope.kind != "TRANSLATION_UNIT":
        names += [scope.name if scope.name.isidentifier() else ""] * (scope.kind == "NAMESPACE")
        scope = scope.parent
    return names[::-1]


def _substituted(text: str, values: Mapping[str, str], word: re.Pattern[str] = _WORD) -> str:
    return word.sub(lambda match: values.get(match[0], match[0]), text)


def _spelt(term: Term) -> str:
    """Empty if it is known only when the program runs."""
    return terms.spelling(term, lambda _: None) if terms.is_closed(term) else ""


def _deduced(kernel: Node, launch: Launch, names: Collection[str]) -> dict[str, str]:
    """The template arguments that the types of the launch's arguments give."""
    found: dict[str, str] = {}
    for parameter, given in zip(parameters_of(kernel)[::-1], launch.argument_types[::-1], strict=False):
        written = re.sub(rf"\b{re.escape(parameter.name)}\s*$", "", parameter.tree.excerpt(parameter.span))
        found |= deduce(written, given, names)
    return found if launch.is_aligned_at_end or len(launch.argument_types) == len(parameters_of(kernel)) else {}


class Plan:
    """One launch of a kernel, with the values for its holes that are still to be tried."""

    def __init__(
        self,
        tag: int,
        kernel: Node,
        launch: Launch,
        known: Collection[str],
        members: Callable[[str], Sequence[str]],
        declared: Declared,
        reading: int,
        *,
        is_flipped: bool = False,
        is_overloaded: bool = False,
    ) -> None:
        self.tag = tag
        self.failure: SourceError | None = None  # why it is left until its source is patched
        self.last_problem: object = None  # if it recurs with the next try, the guess is not at fault
        self._overloaded = kernel if is_overloaded else None
        self._failed_assertions = 0
        self.is_template = kernel.kind == "FUNCTION_TEMPLATE"
        self._name = kernel.name
        self._place = "" if kernel.has("global") else "__device__ "  # of a function that may name it
        self._namespaces = namespaces_of(kernel)
        self._words_of_body = set(re.findall(r"\w+", kernel.tree.excerpt(kernel.body.span) if kernel.body else ""))
        self.launch = launch
        self._parameters = [(each.name, each.type.spelling) for each in parameters_of(kernel)]
        self._aliases: dict[str, str] = {}  # names that a dispatch macro declares, and the holes that stand for them
        holes = dict(launch.holes)
        self._template_arguments = list(self._arguments_with_holes(kernel, known, declared, holes))
        names = (each.name for each in template_parameters_of(kernel))
        values = dict(zip(names, self._template_arguments, strict=False))
        self._bound = _substituted(_attribute(kernel, _BOUNDS)[0], values)
        stated = [_substituted(each, values) for each in _attribute(kernel, _CLUSTER) if each]
        self._cluster = [*stated, "1", "1"] if stated else list(map(_spelt, launch.cluster))
        used = set(re.findall(r"\w+", repr((self._template_arguments, list(map(_spelt, launch.block))))))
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

    def move_on(self, assertion: str) -> bool:
        """To the next try, if there is one. `assertion` is the condition of a `static_assert` that has failed."""
        failed = self.tries.pop(0)
        self._failed_assertions += bool(assertion)
        if assertion and self._failed_assertions <= _MOST_FAILED_ASSERTIONS:
            self.tries[:0] = [failed | each for each in meeting(assertion, self._holes, failed)]
        if self.tries:
            return True
        self.tries = [failed]
        return False

    def deferred(self, failure: SourceError, *, has_wrong_types: bool) -> Plan:
        """The present try, to be read once what fails in it is patched."""
        other = copy(self)
        types = (name for name, each in self._holes.items() if has_wrong_types and each.type.startswith("class"))
        other.failure, other.tries = failure, [self.tries[0] | dict.fromkeys(types, UNKNOWN_TYPE)]
        return other

    @property
    def unknown_types(self) -> list[str]:
        return [self._holes[name].name for name, value in self.tries[0].items() if value == UNKNOWN_TYPE]

    @property
    def is_deferred(self) -> bool:
        return bool(self.failure or self.unknown_types)

    def _arguments_with_holes(
        self, kernel: Node, known: Collection[str], declared: Declared, holes: dict[str, Parameter]
    ) -> Iterator[str]:
        stated = list(map(_spelt, self.launch.template_arguments))
        nodes = template_parameters_of(kernel)
        deduced = _deduced(kernel, self.launch, [each.name for each in nodes[len(stated) :]])
        for position, node in enumerate(nodes):
            given = stated[position] if position < len(stated) else deduced.get(node.name, "")
            text = node.tree.excerpt(node.span)
            if "..." in text or (not given and position >= len(stated) and "=" in text):
                yield from stated[position:]
                return
            names, kind = set(_FREE_NAME.findall(given)), kind_of(node, kernel, declared)
            if given in holes and kind != node.type.spelling:
                holes[given] = holes[given]._replace(type=kind)
            if given and all(each in known or each in holes for each in names):
                yield given
                continue
            is_alias = given.isidentifier() and given != UNKNOWN_TYPE
            name = hole(given if is_alias else node.name or str(position))
            self._aliases |= {given: name} if is_alias else {}
            holes.setdefault(name, Parameter(node.name, kind))
            yield name

    def _filled(self, *texts: str) -> list[str]:
        return [_substituted(_substituted(each, self._aliases), self.tries[0]) for each in texts]

    @property
    def address(self) -> str:
        return f"{self._name}<{', '.join(self._filled(*self._template_arguments))}>"

    def _numbers(self) -> Iterator[tuple[str, str]]:
        """The name and text of each constant that the launch may hold."""
        launch = self.launch
        yield from ((f"grid_{axis}", _spelt(each)) for axis, each in zip("xyz", launch.grid, strict=False))
        yield from ((f"block_{axis}", _spelt(each)) for axis, each in zip("xyz", launch.block, strict=False))
        yield from ((f"cluster_{axis}", each) for axis, each in zip("xyz", self._cluster, strict=False))
        yield from ((f"box_{name}", _spelt(size)) for name, _, each in self._arguments() if (size := _box(each)))
        yield "shared", _spelt(launch.shared)
        yield "bound", "" if self._bound.isdecimal() else self._bound
        yield from ((f"argument_{name}", _spelt(each)) for name, _, each in self._integer_arguments())
        yield from ((f"holds_{at}", _spelt(each)) for at, each in enumerate(launch.conditions))

    def _integer_arguments(self) -> list[tuple[str, str, Term]]:
        return [each for each in self._arguments() if _INTEGERS.fullmatch(each[1])]

    def _arguments(self) -> list[tuple[str, str, Term]]:
        given, count = self.launch.arguments, len(self._parameters)
        given = given[-count:] if self.launch.is_aligned_at_end and len(given) > count else given
        is_matched = not self.launch.is_aligned_at_end or len(given) == count
        pairs = zip(self._parameters, given, strict=False) if is_matched else ()
        return [(name, type_, value) for (name, type_), value in pairs if name]

    @cached_property
    def _integers(self) -> dict[str, tuple[str, Term]]:
        """What a condition may speak of, each with its type: the integer parameters, and then members of the others."""
        found = {name: (type_, value) for name, type_, value in self._integer_arguments()}
        others = [(name, value) for name, type_, value in self._arguments() if name not in found and "*" not in type_]
        members = {path: part for name, value in others for path, part in members_of(name, value, self.launch).items()}
        sizing = set(terms.subterms(*self.launch.grid, *self.launch.block))
        numbers = (path for path, part in members.items() if part in sizing or terms.is_computed(part))
        for path in sorted(numbers, key=lambda each: not self._words_of_body.issuperset(_WORD.findall(each))):
            if not terms.is_closed(members[path]) and len(found) < len(self._parameters) + _MOST_MEMBERS:
                found[path] = "long", members[path]
        return found

    def _integers_in(self, condition: str) -> list[str]:
        paths = set(_PATH.findall(condition))
        return [each for each in self._integers if each in paths]

    @cached_property
    def _relations(self) -> list[str]:
        launch, arguments = self.launch, {name: value for name, (_, value) in self._integers.items()}
        texts = relations(launch, arguments, lambda axis: f"blockDim.{'xyz'[axis]}")
        texts += size_relations(launch.grid, arguments, lambda axis: f"gridDim.{'xyz'[axis]}")
        # A grid that is not constant is there to be more than one.
        texts += ["gridDim.x >= 2"] * any(map(is_divided, launch.grid[:1]))
        axes = [axis for axis, each in zip("xyz", launch.grid, strict=False) if not terms.is_closed(each)]
        return texts + [f"gridDim.{axis} > 1" for axis in axes[:1]]

    def _conditions(self) -> list[str]:
        """Those that speak only of the kernel's arguments and its launch."""
        return [each for each in dict.fromkeys(self._filled(*self._relations)) if "__lane_" not in each]

    def _defined_by(self, condition: str) -> str:
        """As `step` is by `step == pitch * h`. The kernel then computes it, so that any other inputs meet that too."""
        name, _, value = condition.partition(" == ")
        others, parameters = set(_FREE_NAME.findall(value)), {each for each, _, _ in self._integer_arguments()}
        is_product = re.fullmatch(r"[\w *()]+", value) and len(others) > 1
        is_source = not any(each.partition(" == ")[0] in others for each in self._relations)
        is_used = name in parameters and {name, *others} <= parameters & self._words_of_body
        return name if is_product and is_source and is_used and name not in others else ""

    def probes(self) -> list[str]:
        """Each on a line of its own. The first names the instance."""
        lines = [self._instance_probe() if self.is_template and not self.is_deferred else self._arguments_probe()]
        for name, text in self._numbers():
            if text and not text.isdecimal() and "__lane_" not in (filled := self._filled(text)[0]):
                place = "__device__ " * (name == "bound")  # it may call a function that only the device has
                lines.append(f"{place}constexpr long __lane_{self.tag}_{name} = {filled};")
        for at, text in enumerate(self._conditions()):
            defined = self._defined_by(text)
            result, text = ("auto", text.partition(" == ")[2]) if defined else ("bool", text)
            names = {each: re.sub(r"\W", "$", each) for each in self._integers_in(text)}
            parameters = ", ".join(f"{self._integers[each][0]} {name}" for each, name in names.items())
            text = _substituted(text, names, _PATH)
            lines.append(f"__device__ {result} __lane_{self.tag}_condition_{at}({parameters}) {{ return {text}; }}")
        return [self._in_namespaces(line) if line else "" for line in lines]

    def _arguments_probe(self) -> str:
        """An instance with an unknown type is made only later, when it is too late to try other guesses beside it."""
        guessed = (each for each in self._template_arguments if self._holes.keys() & set(_WORD.findall(each)))
        members = [each for each in self._filled(*guessed) if each.startswith("typename ") and UNKNOWN_TYPE not in each]
        aliases = (f"using __lane_{self.tag}_type_{at} = {each};" for at, each in enumerate(members))
        return "" if self.failure else " ".join(aliases)

    def _instance_probe(self) -> str:
        head, address = f"{self._place}void __lane_{self.tag}_instance()", f"&{self.address}"
        if self._overloaded:
            like = f"__lane_{self.tag}_signature"
            head = f"{_signature(self._overloaded, like)} {head}"
            address = f"static_cast<decltype(&{like}{self.address.removeprefix(self._name)})>({address})"
        return f"{head} {{ (void){address}; }}"

    def _in_namespaces(self, line: str) -> str:
        return "".join(f"namespace {each} {{ " for each in self._namespaces) + line + " }" * len(self._namespaces)

    @cached_property
    def _literals(self) -> dict[str, int]:
        return {name: int(text) for name, text in self._numbers() if text.isdecimal()}

    def _value(self, probes: Mapping[str, Node], name: str) -> int | None:
        if name in self._literals:
            return self._literals[name]
        probe = probes.get(f"__lane_{self.tag}_{name}")
        result = probe.value if probe and not probe.is_invalid else None
        return None if result is None else int(result)

    def is_dead(self, probes: Mapping[str, Node]) -> bool:
        """Whether a constant condition keeps the launch from happening."""
        return any(self._value(probes, f"holds_{at}") == 0 for at in range(len(self.launch.conditions)))

    def instance(self, kernel: Node, probes: Mapping[str, Node]) -> Instance | None:
        """`probes` holds those that have no error."""
        definition: Node | SourceError | None = kernel if kernel.body else None
        if names := self.unknown_types:
            text = f"nothing says what `{'` or `'.join(names)}` is; name an instance with --instance"
            definition = SourceError(text, kernel.name_span)
        elif self.failure:
            definition = self.failure
        elif self.is_template:
            probe = probes.get(f"__lane_{self.tag}_instance")
            definition = probe and instance_in(probe, kernel.name)
        if definition is None:
            return None

        def extents(role: str) -> tuple[int, ...] | None:
            sizes = [self._value(probes, f"{role}_{axis}") or 0 for axis in "xyz"]
            while len(sizes) > 1 and sizes[-1] == 1:
                sizes.pop()
            return tuple(sizes) if min(sizes) > 0 else None

        block, grid = extents("block"), extents("grid")
        values = {name: self._value(probes, f"argument_{name}") for name, _ in self._parameters}
        texts = {text: self._defined_by(text) for text in self._conditions()}
        conditions = [
            Condition(text, function, [each for each in self._integers_in(text) if each != defined], defined)
            for at, (text, defined) in enumerate(texts.items())
            if (function := probes.get(f"__lane_{self.tag}_condition_{at}"))
            and not (block and text.startswith("blockDim")) and not (grid and text.startswith("gridDim"))
            and values.get(text.partition(" == ")[0]) is None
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
            self.address.replace(UNKNOWN_TYPE, "?") if self.is_template and self.tries[0] else "",
            int(self._bound) if self._bound.isdecimal() else self._value(probes, "bound"),
            lacks_types=bool(self.unknown_types),
            place=self.launch.place if self.launch.block else None,
            cluster=cluster if (cluster := extents("cluster")) and math.prod(cluster) <= _LARGEST_CLUSTER else None,
            boxes={name: size for name, _ in self._parameters if (size := self._value(probes, f"box_{name}"))},
            probe=self._in_namespaces(self._instance_probe()) if self.is_deferred else "",
        )
