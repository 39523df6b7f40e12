"""A parsed CUDA or HIP file, with an instance for each kernel and each way in which it is launched."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import count

from lanelint.frontend.cuda.context import PRELUDE_FOLDER, is_builtin
from lanelint.frontend.cuda.damage import Damage, explained
from lanelint.frontend.cuda.dead_code import Reach
from lanelint.frontend.cuda.dependencies import Dependencies
from lanelint.frontend.cuda.helpers import uncalled_helpers
from lanelint.frontend.cuda.hidden import Hidden
from lanelint.frontend.cuda.instances import MOST_INSTANCES, Instance, Plan, namespaces_of, parameters_of
from lanelint.frontend.cuda.parsing import Parsed, Parser
from lanelint.frontend.cuda.prelude_parts import names_on_demand, prelude_words
from lanelint.frontend.cuda.template_arguments import UNKNOWN_TYPE
from lanelint.frontend.cuda.wave_width import FIXED_WORDS, constant_uses
from lanelint.frontend.hosts import terms
from lanelint.frontend.hosts.cuda import CudaLaunches, cuda_launches
from lanelint.frontend.hosts.launches import (
    Launch,
    chosen_launches,
    describe,
    instance_text,
    named_instance,
    rests_on_caller,
)
from lanelint.frontend.hosts.terms import Name
from lanelint.frontend.source.options import SourceOptions
from lanelint.frontend.source.text import read_source, without_comments
from lanelint.frontend.stubs.names import Supplies, Supply
from lanelint.frontend.syntax.clang import Node, Problem, Tree
from lanelint.model.dataflow import reachable
from lanelint.model.spans import SourceError, Span

_KERNEL = re.compile(r"\b__global__\b(?:\s|\w+\s*\([^()]*\)(?=\s*[\w])|[\w:])*?(\w+)\s*\((?![^()]*\)[\s\w]+\()")
_BODY = re.compile(r"[^;{\\]*\{")  # after a signature that is no prototype, and is in no macro
_DEFINED = re.compile(r"(?:#\s*define\s+|\b__device__\b[^(){};=]*?\b(?=\w+\s*\())(\w+)")
_KEYWORDS = ("true", "false", "const", "signed", "sizeof", "nullptr", "typename", "decltype", "static_cast")
_MISSING = re.compile(r"undeclared|unknown type|no template named")
_NO_NUMBER = re.compile(r"reference base type|called object type|prior to '::'|subscripted value")
_MOST_ROUNDS = 3  # of trials; a guard may hide another
_MOST_TRIALS = 2  # for one kernel in a round


@dataclass(eq=False, repr=False)
class Unit:
    file: str
    tree: Tree
    damage: Damage
    library: dict[str, Node]
    instances: list[Instance]
    missing_headers: list[str]
    supplies: Supplies
    libraries: list[str]
    amd_wave_size: int | None = None  # at which it was read, if it is HIP for AMD
    host_definitions: tuple[str, ...] = ()  # of the file that includes this one, as after -D
    includer: str | None = None  # a file that includes this one, if that may define the types which it lacks

    @property
    def kernels_without_types(self) -> set[Span]:
        """Those that have no instance in which every type is known."""
        return {each.span for each in self.instances} - {each.span for each in self.instances if not each.lacks_types}

    @cached_property
    def hidden(self) -> Hidden:
        return Hidden(self.tree)

    @cached_property
    def _words_that_fix_waves(self) -> frozenset[str]:
        texts = (text for name, text in self.tree.texts.items() if not name.startswith(PRELUDE_FOLDER))
        return FIXED_WORDS | constant_uses(texts)

    def is_compiled_for_one_width(self, instance: Instance) -> bool:
        """Whether the width of a wave may have gone into the kernel's types or constants."""
        pending = [instance.name or ""]
        seen = set(pending)
        while pending and seen.isdisjoint(self._words_that_fix_waves):
            news = set(self.damage.words_of(pending.pop())) - seen
            pending += news
            seen |= news
        return not seen.isdisjoint(self._words_that_fix_waves)

    def supplied_to(self, instance: Instance) -> list[Supply]:
        """Once it is lowered."""
        if not (self.supplies.by_name or self.supplies.linked):
            return []
        start = [*self._dependencies.words_in(instance.inlined), *re.findall(r"\w+", instance.choice)]
        return self.supplies.reached(start, self._dependencies.words_of)

    @cached_property
    def _dependencies(self) -> Dependencies:
        return Dependencies(self.damage)


def parse_unit(name: str, text: str, options: SourceOptions, *, is_hip: bool = False) -> Unit:
    unit = _parse(name, text, options, is_hip=is_hip, may_define=True)
    if not isinstance(unit, Unit):
        defines, options = unit, options._replace(defines=(*unit, *options.defines))
        unit = _parse(name, text, options, is_hip=is_hip, may_define=False)
        assert isinstance(unit, Unit)
        unit.host_definitions = defines
    if unit.includer:
        with suppress(SourceError):
            whole = _parse_includer(unit.includer, name, text, options, is_hip=is_hip)
            has_all = {each.span for each in whole.instances} >= {each.span for each in unit.instances}
            if has_all and whole.kernels_without_types < unit.kernels_without_types:
                return whole
    return unit


def _parse_includer(includer: str, header: str, text: str, options: SourceOptions, *, is_hip: bool) -> Unit:
    """For the kernels of a header whose template arguments only the file that includes it defines."""
    outer = read_source(includer)
    parser = Parser(includer, outer, options, is_hip=is_hip, unsaved={header: text})
    parsed = parser.parse_and_mend()
    wanted = {at: False for at, kernel in enumerate(parsed.kernels) if kernel.file == header}
    search = _Search(parser, parsed, wanted, _active_code(parsed.tree, includer, outer))
    if hosts := search.hosts(options, is_hip=is_hip):
        search.plan(_with_stated(hosts.launches(()), options.instances), hosts.unfinished)
    instances = search.run(first_line=outer.count("\n") + 3)
    return _unit(parser, search.parsed, instances, options, is_hip=is_hip)


def _parse(name: str, text: str, options: SourceOptions, *, is_hip: bool, may_define: bool) -> Unit | tuple[str, ...]:
    """Or the definitions that host code has for the file, with which it must be read again."""
    parser = Parser(name, text, options, is_hip=is_hip)
    parsed = parser.parse_and_mend()
    code = _active_code(parsed.tree, name, text)
    parser.helpers = uncalled_helpers(name, parsed.declarations, parsed.kernels, parsed.damage)
    parsed.add_helpers(parser.helpers)
    # A header is another program once this file defines a macro or a function that it uses.
    defined, texts = set(_DEFINED.findall(code)), parser.sources.texts
    apart = (
        each for each in texts if each in options.checked_apart and not any(name in texts[each] for name in defined)
    )
    left_out = {*parser.libraries, *apart}
    search = _Search(parser, parsed, _wanted(parsed, name, left_out, set(re.findall(r"\w+", code))), code)
    if hosts := search.hosts(options, is_hip=is_hip):
        sizes = [each for each, supply in parser.supplies.by_name.items() if supply.is_size]
        if may_define and (definitions := hosts.definitions(sizes)):
            return tuple(f"{each}={value}" for each, value in definitions.items())
        search.plan(_with_stated(hosts.launches(sizes), options.instances), hosts.unfinished)
    instances = search.run(first_line=text.count("\n") + 3)
    parsed = search.parsed
    instances += _lost_kernels(parsed.tree, name, code, {kernel.name for kernel in parsed.kernels})
    unit = _unit(parser, parsed, instances, options, is_hip=is_hip)
    unit.includer = hosts.includer if hosts and unit.kernels_without_types else None
    return unit


def _unit(parser: Parser, parsed: Parsed, instances: list[Instance], options: SourceOptions, *, is_hip: bool) -> Unit:
    library = {
        each.name: each for each in parsed.tree.root.children if each.kind == "FUNCTION_DECL" and is_builtin(each)
    }
    name, missing = parser.sources.name, parser.sources.missing
    macros = dict(each.partition("=")[::2] for each in options.target_macros)
    width = macros.get("__AMDGCN_WAVEFRONT_SIZE", "")
    wave_size = int(width) if is_hip and width.isdecimal() else None
    return Unit(
        name, parsed.tree, parsed.damage, library, instances, missing, parser.supplies, parser.libraries, wave_size
    )


def _with_stated(launches: Sequence[Launch], instances: Sequence[str]) -> list[Launch]:
    """Those that the user names replace a kernel's others. Each keeps the launches that begin like it."""
    stated = {each.replace(" ", ""): Launch(named_instance(each)) for each in instances}
    names = {each.kernel for each in stated.values()}
    found = [each for each in launches if each.kernel not in names]
    for text, bare in stated.items():
        alike = re.compile(re.escape(text.removesuffix(">")) + "([<>,]|$)")
        own = (each for each in launches if each.kernel == bare.kernel)
        found += [each for each in own if alike.match(instance_text(each).replace(" ", ""))] or [bare]
    return found


def _wanted(parsed: Parsed, file: str, left_out: Collection[str], words: set[str]) -> dict[int, bool]:
    """The kernels to check by position. True for a header's template that counts only in the instances it is given."""
    reached, wanted = cache(lambda: reachable(words, parsed.damage.words_of)), {}
    for at, kernel in enumerate(parsed.kernels):
        is_template, is_own = kernel.kind == "FUNCTION_TEMPLATE", kernel.file == file
        is_included = kernel.file not in left_out and (not is_template or is_own or kernel.name in reached())
        if is_own or (kernel.has("global") and (kernel.name in words or is_included)):
            wanted[at] = is_template and not is_own
    return wanted


def _active_code(tree: Tree, file: str, text: str) -> str:
    lines = without_comments(text).split("\n")
    for skipped in tree.skipped_lines(file):
        lines[skipped.start - 1 : skipped.stop - 1] = [""] * len(skipped)
    return "\n".join(lines)


class _Search:
    """Tries template arguments for every launch at once, until clang accepts them or they run out."""

    def __init__(self, parser: Parser, parsed: Parsed, wanted: Mapping[int, bool], code: str) -> None:
        self.parsed = parsed
        self._parser = parser
        self._plans: dict[int, list[Plan]] = {}  # by the kernel's position
        self._left_out: dict[int, list[Launch]] = {}
        self._unfinished: Collection[str] = ()
        self._is_guessed: set[int] = set()
        self._errors: dict[int, SourceError] = {}
        self._last_resorts: dict[int, Plan] = {}
        self._failures: dict[int, Exception] = {}
        self._instances: dict[Plan, Instance] = {}  # in the latest tree
        self._work: dict[Plan, set[Span]] = {}
        self._tried: set[tuple[int, Span, bool | None]] = set()  # kernels, with their guards and outcomes
        self._kernels = {at: parsed.kernels[at] for at in wanted}
        self._is_borrowed = wanted
        self._code = code
        self._tags = count()

    def hosts(self, options: SourceOptions, *, is_hip: bool) -> CudaLaunches | None:
        if not self._kernels:
            return None
        sources, tree = self._parser.sources, self.parsed.tree
        files = {each.name: each.file for each in self._kernels.values() if each.has("global")}

        def skipped(file: str) -> list[range] | None:
            return tree.skipped_lines(file) if file == sources.name or file in files.values() else None

        return cuda_launches(sources.name, sources.texts, files, options, self._known, skipped, is_hip=is_hip)

    def plan(self, launches: Sequence[Launch], unfinished: Collection[str]) -> None:
        self._unfinished = unfinished
        by_name: dict[str, list[Launch]] = defaultdict(list)
        for launch in launches:
            by_name[launch.kernel].append(launch)
        for at, kernel in self._kernels.items():
            with self._contained(at):
                namesakes = [each for each in self._kernels.values() if each.name == kernel.name]
                own = [each for each in by_name[kernel.name] if kernel in _meant(each, namesakes)]
                own = list(filter(self._is_given, own)) if self._is_borrowed[at] else own
                if own or not self._is_borrowed[at]:
                    chosen, self._left_out[at] = chosen_launches(own)
                    self._plan(at, chosen)

    def _is_given(self, launch: Launch) -> bool:
        """Whether the checked file makes it, or says which instance it is."""
        is_own = launch.place is None or launch.place.file == self._parser.sources.name
        return is_own or (
            terms.is_closed(launch.callee) and not rests_on_caller(launch.callee) and bool(launch.template_arguments)
        )

    @contextmanager
    def _contained(self, at: int) -> Iterator[None]:
        """A failure ends the search for this kernel alone, and is raised again when the kernel is lowered."""
        try:
            yield
        except Exception as error:
            self._failures[at], self._plans[at] = error, []

    def _plan(self, at: int, launches: list[Launch]) -> None:
        kernel, reading, known = self.parsed.kernels[at], self._parser.supplies.reading, self._known
        chosen = launches or [Launch(Name(kernel.name))]
        self._is_guessed |= set() if launches else {at}
        namesakes = (each for each in self.parsed.declarations if each.name == kernel.name and each.is_function)
        is_overloaded = len({each.first_declaration for each in namesakes}) > 1
        declared = self._templates_called
        plan = partial(
            Plan, known=known, members=self._members, declared=declared, reading=reading, is_overloaded=is_overloaded
        )
        self._plans[at] = plans = [plan(next(self._tags), kernel, each) for each in chosen]
        if kernel.kind == "FUNCTION_TEMPLATE" and (error := self.parsed.damage.error_in(kernel)):
            self._plans[at] = [each.deferred(error, has_wrong_types=False) for each in plans]
        elif len(plans) == 1 and "true" in plans[0].tries[0].values():  # a flag was guessed
            plans.append(plan(next(self._tags), kernel, chosen[0], is_flipped=True))

    @cached_property
    def _known(self) -> set[str]:
        declared = (each for each in self.parsed.declarations if not _is_a_member_or_parameter(each))
        names = {
            inner.name for each in declared for inner in (each, *(each.children if each.kind == "ENUM_DECL" else ()))
        }
        builtin = {each.name for each in self.parsed.tree.root.children if is_builtin(each)} | names_on_demand()
        basic = {"void", "bool", "char", "short", "int", "long", "float", "double", "unsigned", *_KEYWORDS}
        macros = self._parser.defined_macros() - {each for each in prelude_words() if len(each) < 6}
        return (names | builtin | basic | macros | set(self._parser.supplies.by_name)) - {UNKNOWN_TYPE}

    def _templates_called(self, name: str) -> list[Node]:
        """With their specialisations, but without the constructors that share a class's name."""
        named = self.parsed.damage.declarations_of(name)
        return [each for each in named if not (each.is_function and each.parent and each.parent.name == name)]

    def _members(self, type_: str) -> Sequence[str]:
        """An enum's values, with those first that the code names; the functions of a pointer's type; or, for
        `class NAME MEMBERS`, the classes with those members, and of them those whose names hold that one."""
        name, nodes = re.split(r"\W+", type_.strip())[-1], self.parsed.declarations
        if type_.startswith("class "):
            _, name, *members = type_.split()
            classes = [each for each in nodes if each.kind in ("STRUCT_DECL", "CLASS_DECL") and each.children]
            fitting = [each for each in classes if {inner.name for inner in each.children}.issuperset(members)]
            named = [each for each in fitting if len(name) > 3 and name.lower() in each.name.lower()]
            is_told_apart = len(fitting) == 1 or set(members) - {"operator()"}
            spellings = (each.type.spelling for each in named or (fitting if members and is_told_apart else ()))
            return [each for each in spellings if re.fullmatch(r"[\w:]+", each)]
        for enum in (each for each in nodes if each.kind == "ENUM_DECL" and each.name == name):
            values = sorted((each.name for each in enum.children), key=lambda each: each not in self._code)
            return [f"{enum.type.spelling}::{each}" for each in values]
        aliases = (each.type.spelling for each in nodes if each.name == name and "TYPE" in each.kind)
        signature = re.sub(r" ?\(\*\)", " ", next(aliases, type_))
        return [each.name for each in nodes if each.kind == "FUNCTION_DECL" and each.type.spelling == signature]

    def run(self, first_line: int) -> list[Instance]:
        """No guess may compile a kernel's work away, so each guard that does is tried the other way too."""
        found = self._instantiate(first_line)
        judged: set[Plan] = set()
        for round_ in count():
            for at, plans in self._plans.items():
                news = [each for each in plans if each not in judged and each.tries[0] and not each.is_deferred]
                judged.update(news)
                with self._contained(at):
                    self._judge(at, news, may_try=round_ < _MOST_ROUNDS)
            if all(each in self._instances for plans in self._plans.values() for each in plans):
                break
            found = self._instantiate(first_line)
        kept = {each for plans in self._plans.values() for each in plans}
        dropped = {instance for plan, instance in self._instances.items() if plan not in kept}
        kernels = self.parsed.kernels
        failed = [Instance(kernels[at].name, kernels[at].name_span, error) for at, error in self._failures.items()]
        return [each for each in found if each not in dropped] + failed

    def _judge(self, at: int, news: list[Plan], *, may_try: bool) -> None:
        """Keeps the trials that reach more work, each in its origin's place if it loses none, and adds new ones."""
        plans, reaches = self._plans[at], {}
        for plan in news:
            definition = self._instances[plan].definition
            assert isinstance(definition, Node)
            reach = Reach(definition)
            known = set[Span]().union(*(self._work.get(each, ()) for each in plans))
            self._work[plan] = reach.places
            if plan.origin:
                plans.remove(plan)
                if reach.places <= known:
                    continue
                if plan.origin in plans and self._work[plan.origin] <= reach.places:
                    plans[plans.index(plan.origin)] = plan
                elif sum(each in self._work for each in plans) < MOST_INSTANCES:
                    plans.append(plan)
            reaches[plan] = reach
        if not may_try:
            return
        self._tried.update((at, span, not outcome) for each in reaches.values() for span, outcome in each.outcomes)
        trials: dict[str, Plan] = {}
        for plan, reach in reaches.items():
            for guard in reach.closed if plan in plans else ():
                if len(trials) < _MOST_TRIALS and (at, guard.span, guard.outcome) not in self._tried:
                    self._tried.add((at, guard.span, guard.outcome))
                    if trial := plan.trial(next(self._tags), guard, may_change_types=not reach.work):
                        trials.setdefault(trial.address, trial)
        plans += trials.values()

    def _instantiate(self, first_line: int) -> list[Instance]:
        probed: list[str] = []
        while True:
            lines: list[str] = []
            starts = {}
            for at, plans in self._plans.items():
                with self._contained(at):
                    for plan in plans:
                        starts[plan] = first_line + len(lines)
                        lines += plan.probes()
            if lines != probed and any(lines):
                self.parsed, probed = self._parser.parse("\n".join(lines)), lines
            problems: dict[int, Problem] = {}
            for problem in self.parsed.tree.problems:
                for span in (problem.span, *problem.causes):
                    if span.file == self._parser.sources.name and span.line >= first_line:
                        problems.setdefault(span.line, problem)
            named = (each for each in self.parsed.declarations if each.name.startswith("__lane_"))
            probes = {each.name: each for each in named if each.span.line not in problems}
            found: dict[int, list[Instance] | None] = {}
            for at, plans in self._plans.items():
                if at not in self._failures:
                    with self._contained(at):
                        asking = (plan for plan in plans if lines[starts[plan] - first_line])  # the tree may be older
                        own = dict.fromkeys(plans) | {plan: problems.get(starts[plan]) for plan in asking}
                        found[at] = self._settle(at, probes, own)
            if all(each is not None for each in found.values()):
                return [instance for each in found.values() for instance in each or ()]

    def _settle(self, at: int, probes: dict[str, Node], problems: dict[Plan, Problem | None]) -> list[Instance] | None:
        """None if some plan has moved on to other arguments."""
        kernel, instances, is_settled = self.parsed.kernels[at], [], True
        for plan, problem in problems.items():
            instance = None if problem and plan.is_deferred else plan.instance(kernel, probes)
            has_others = plan.origin or len(plan.tries) + sum(not each.origin for each in self._plans[at]) > 2
            if instance and not (plan.is_dead(probes) and has_others):
                instances.append(instance)
                self._instances[plan] = instance
                continue
            self._after_failure(at, plan, problem, is_dead=instance is not None)
            is_settled = False
        if not is_settled:
            return None
        if not instances and at not in self._is_guessed:  # what host code states may need its own headers
            self._plan(at, [])
            if at not in self._last_resorts or not all(each.unknown_types for each in self._plans[at]):
                return None
        if not instances and at in self._last_resorts:
            self._plans[at] = [self._last_resorts.pop(at)]
            return None
        is_cut_short = kernel.name in self._unfinished and at not in self._is_guessed
        for each in instances:
            each.is_helper = not kernel.has("global")
            each.left_out = describe(self._left_out[at]) or "its host code is past the limit on steps" * is_cut_short
        if instances or not kernel.has("global"):
            return instances
        if kernel.kind != "FUNCTION_TEMPLATE":
            return [Instance(kernel.name, kernel.name_span, kernel)]
        error = self._errors.get(at) or self.parsed.damage.error_in(kernel)
        unknown = SourceError("no template arguments were found with which the kernel compiles", kernel.name_span)
        return [Instance(kernel.name, kernel.name_span, error or unknown)]

    def _after_failure(self, at: int, plan: Plan, problem: Problem | None, *, is_dead: bool) -> None:
        """An error is patched at once, unless it may be the fault of a guess."""
        plans, assertion = self._plans[at], ""
        if problem and not is_dead:
            place = problem.span if problem.causes else self.parsed.kernels[at].name_span
            error = SourceError(f"{explained(problem)}, in {plan.address}", place)
            self._errors.setdefault(at, error)
            if problem.message.startswith("static assertion failed"):
                assertion = _condition_at(problem.span, self.parsed.tree)
            elif problem.causes and not plan.origin:
                deferred = plan.deferred(error, has_wrong_types=bool(_NO_NUMBER.search(problem.message)))
                is_repeated, plan.last_problem = plan.last_problem == problem[:2], problem[:2]
                if _MISSING.search(problem.message) or not plan.tries[0] or is_repeated:
                    plans[plans.index(plan)] = deferred
                    return
                self._last_resorts.setdefault(at, deferred)
        elif not (is_dead or plan.origin) and (cause := next(iter(self.parsed.tree.problems), None)):
            # Clang says nothing where an instance uses a class that an earlier error has spoilt.
            self._errors.setdefault(at, error := SourceError(explained(cause), cause.span))
            self._last_resorts.setdefault(at, plan.deferred(error, has_wrong_types=False))
        if not plan.move_on(assertion):
            plans.remove(plan)
            self._left_out[at] += [plan.launch] * (not is_dead and not plan.origin and bool(plan.launch.place))


def _is_a_member_or_parameter(declaration: Node) -> bool:
    """Its bare name means nothing beside a kernel."""
    is_in_class = declaration.parent is not None and re.match("CLASS|STRUCT", declaration.parent.kind) is not None
    return declaration.kind.startswith(("FIELD", "TEMPLATE_")) or (is_in_class and "TYPE" in declaration.kind)


def _condition_at(place: Span, tree: Tree) -> str:
    """Of a `static_assert`, from where it starts."""
    rest = without_comments(tree.excerpt(place._replace(end_line=place.line + 8, end_column=1 << 12)))
    return re.sub(r"^static_assert\s*\(|(,\s*)?\)\s*$", "", rest.partition(";")[0]).strip()


def _meant(launch: Launch, namesakes: list[Node]) -> list[Node]:
    """Of the kernels that have its name, those that a launch may mean."""
    if len(namesakes) == 1:
        return namesakes
    fitting = [each for each in namesakes if launch.fits(len(parameters_of(each)))]
    visible = {"", *launch.scope, *launch.path}
    return [each for each in fitting if set(namespaces_of(each)) <= visible] or fitting


def _lost_kernels(tree: Tree, file: str, code: str, seen: set[str]) -> Iterator[Instance]:
    """Clang drops some kernels whole, such as one with an unknown type in its signature."""
    lost: set[str] = set()
    for match in _KERNEL.finditer(code) if tree.problems else ():
        first, line = (code.count("\n", 0, at) + 1 for at in (match.start(), match.start(1)))
        last = code.count("\n", 0, max(code.find("{", match.end()), match.end())) + 1
        problem = next(
            (each for each in tree.problems if each.span.file == file and first - 1 <= each.span.line <= last), None
        )
        if not (problem or seen) and _BODY.match(code, match.end()):  # an error before it has swallowed them all
            problem = tree.problems[0]
        if problem and match[1] not in seen | lost:
            lost.add(match[1])
            yield Instance(match[1], Span(file, line, 1, line, 1), SourceError(problem.message, problem.span))
