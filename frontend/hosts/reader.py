"""Runs the host functions that name a kernel, and then their callers for as long as a launch depends on those."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

from lanelint.frontend.hosts import terms
from lanelint.frontend.hosts.calls import Calls
from lanelint.frontend.hosts.definitions import File, Function, Program
from lanelint.frontend.hosts.expressions import OutOfSteps
from lanelint.frontend.hosts.launches import Launch, cases, rests_on_caller
from lanelint.frontend.hosts.preprocessing import Translation
from lanelint.frontend.hosts.syntax import Node, ancestors, declarator_of, field, has_qualifier, scope_of, text_of
from lanelint.frontend.hosts.terms import Term
from lanelint.frontend.source.neighbourhood import Neighbourhood
from lanelint.frontend.source.repository import resolved
from lanelint.frontend.source.text import read_source
from lanelint.model.spans import SourceError

_MOST_FILES = 10  # other than the kernel's own
_MOST_STEPS = 120_000  # for one checked file
_STEPS_OF_FUNCTION = 20_000
_DEEPEST_CALLERS = 4
_MOST_CALLERS = 12
_CALLERS_FOR_TEMPLATES = 2  # levels; code that is generic further up leads only to tests
_CALLERS_FOR_MEMBERS = 1  # levels; an object that is handed down further is filled while the program runs
_SHARES = 6  # of the steps that are left, that one launch may take for each one of a launch that waits
_Start = Function | Node  # a node stands outside any function, as an explicit instantiation does


class Reader:
    def __init__(
        self,
        neighbourhood: Neighbourhood,
        machine: type[Calls],
        kernels: set[str],
        defines: Sequence[str] = (),
        folders: Sequence[str] = (),
        compiled: Collection[str] = (),
    ) -> None:
        self.neighbourhood, self.kernels = neighbourhood, kernels
        self.unfinished: set[str] = set()  # the kernels whose host code was too long to be read to its end
        self._machine, self._compiled = machine, compiled
        self._defines, self._folders = defines, folders
        self._programs: dict[str, Program] = {}
        self._steps = _MOST_STEPS

    @property
    def programs(self) -> list[Program]:
        """Those that have been read."""
        return list(self._programs.values())

    def program(
        self,
        file: str,
        text: str | None = None,
        skipped: Callable[[str], Sequence[range] | None] = lambda _: None,
        defines: Sequence[str] = (),
    ) -> Program | None:
        """None if it cannot be read, or too many have been."""
        key = str(resolved(file))
        if key not in self._programs and len(self._programs) <= _MOST_FILES:
            with suppress(SourceError):
                text = read_source(file) if text is None else text
                self._programs[key] = Program(
                    Translation(file, text, [*defines, *self._defines], self._folders, self.kernels, skipped)
                )
        return self._programs.get(key)

    def constant(self, program: Program, name: str) -> Term:
        """The value of a macro or a constant at the end of a host file."""
        machine = self._machine(program.file(program.name), (), (), _STEPS_OF_FUNCTION)
        with suppress(OutOfSteps, RecursionError):
            return machine.value(program.expression(name))
        return terms.Name(name)

    def launches(self, files: Sequence[File], kernels: Collection[str]) -> list[Launch]:
        starts: dict[_Start, tuple[File, set[str]]] = {}
        for file in files:
            for kernel in sorted(kernels):
                for start in _starts(file, kernel):
                    starts.setdefault(start, (file, set()))[1].add(kernel)
        found: list[tuple[_Start, File, list[Launch]]] = []
        stored: dict[str, set[Term]] = {}
        for start, (file, named) in starts.items():
            machine = self._run(file, start, ())
            self.unfinished |= named if machine.steps < 0 else set()
            found.append((start, file, [each for each, _ in machine.launches]))
            for name, value in machine.stored_kernels().items():
                stored.setdefault(name, set()).add(value)
        # A global or a member that holds one kernel is that kernel in every function.
        writers = {name: {each for file in files for each in _writers(file, name)} for name in stored}
        outer = {name: each.pop() for name, each in stored.items() if len(each) == 1 and writers[name] <= set(starts)}
        users = {
            each: file for file in files for name in outer for each in _starts(file, name) if each not in writers[name]
        }
        found = [each for each in found if each[0] not in users]
        for start, file in users.items():
            found.append((start, file, self._with_globals(file, start, outer)))
        launches: list[Launch] = []
        for at, (start, _, own) in enumerate(found):
            # The callers of the first kernels must leave steps for those of the others.
            reserve = self._steps - self._steps * _SHARES // (_SHARES + len(found) - at - 1)
            self._steps -= reserve
            launches += self._through_callers([start], own, outer) if isinstance(start, Function) else own
            self._steps += reserve
        return [case for each in launches for case in cases(each) if case.kernel in kernels]

    def options(self, file: File, word: str) -> list[Term]:
        """The compiler's options that the functions with this word hand to others."""
        starts = dict.fromkeys(_starts(file, word))
        return [each for start in starts for each in self._run(file, start, ()).options]

    def _with_globals(self, file: File, start: _Start, outer: Mapping[str, Term]) -> list[Launch]:
        return [each for each, _ in self._run(file, start, (), outer).launches]

    def _run(self, file: File, start: _Start, route: Sequence[Function], outer: Mapping[str, Term] = {}) -> Calls:
        allowed = min(self._steps, _STEPS_OF_FUNCTION)
        machine = self._machine(file, self.kernels, self._compiled, allowed)
        machine.route, machine.outer_values = route, dict(outer)
        try:
            if isinstance(start, Function):
                machine.start(start)
            else:
                machine.frame.scope = scope_of(start)
                machine.value(start)
        except (OutOfSteps, RecursionError):
            machine.steps = -1
        self._steps -= allowed - max(machine.steps, 0)
        return machine

    def _through_callers(
        self, route: list[Function], own: list[Launch], outer: Mapping[str, Term], members: int = _CALLERS_FOR_MEMBERS
    ) -> list[Launch]:
        """`own` are the launches that the last function of the route gives when nothing is known of its caller.

        `members` more levels are read for launches that rest only on the members of a caller's objects.
        """
        function, rests = route[-1], partial(rests_on_caller, through_members=members > 0)
        is_shape_open = any(rests(*each.block) or rests_on_caller(each.options) for each in own)
        is_shape_open |= len(route) <= _CALLERS_FOR_TEMPLATES and any(rests_on_caller(each.callee) for each in own)
        is_open = any(rests(*each.grid, each.shared, *each.arguments) for each in own)
        numbers = (value for each in own for value in (*each.block, *each.grid))
        members -= not rests_on_caller(*numbers, through_members=False)
        hands_on = not any(each.block for each in own) and self._machine.hands_on(function, self.kernels)
        if not (is_shape_open or is_open or hands_on) or len(route) > _DEEPEST_CALLERS or function.name == "main":
            return own
        found: list[Launch] = []
        is_called = False
        # One that handed a kernel on has returned by the time of the launch.
        active = {function, *(each for each in route if not self._machine.hands_on(each, self.kernels))}
        for callers in self._callers(function, everywhere=is_shape_open):
            if self._steps <= 0 or (len(callers) > _MOST_CALLERS and not is_shape_open):
                return own
            for start, file in callers.items():
                machine = self._run(file, start, route, outer)
                if machine.steps < 0:
                    return own
                is_called |= isinstance(start, Function) and function in machine.entered
                inner = [each for each, stack in machine.launches if hands_on or active <= set(stack)]
                is_further = isinstance(start, Function) and start not in route and inner
                found += self._through_callers([*route, start], inner, outer, members) if is_further else inner  # type: ignore[list-item]
            if is_called:
                break
        reached = {kernel for each in found for kernel in each.kernels}
        return found + [each for each in own if reached.isdisjoint(each.kernels)]

    def _callers(self, function: Function, *, everywhere: bool) -> Iterator[dict[_Start, File]]:
        """Those in the function's own program, and then those in each ring of other files."""
        program = function.file.program
        files = dict.fromkeys([function.file, program.file(program.name)])
        yield {each: file for file in files for each in _starts(file, function.name) if each is not function}
        is_private = function.file.name == program.name and has_qualifier(function.node, "static")
        seen = {resolved(each.name) for each in files}
        for ring in self.neighbourhood.mentioning([function.name]) if everywhere and not is_private else ():
            programs = (self.program(each) for each, data in ring.items() if resolved(each) not in seen)
            others = (each.file(each.name) for each in programs if each)
            yield {each: file for file in others for each in _starts(file, function.name)}


def _writers(file: File, name: str) -> Iterator[Function]:
    """The functions that give a global or a member some value other than null."""
    for node, function in file.mentions(name):
        target = node.parent if node.parent and node.type == "field_identifier" else node
        is_assigned = field(target.parent, "left") == target and text_of(field(target.parent, "operator")) == "="
        if function and is_assigned and text_of(field(target.parent, "right")) not in ("0", "NULL", "nullptr"):
            yield function


def _starts(file: File, word: str) -> Iterator[_Start]:
    for node, function in file.mentions(word):
        if function:
            yield function
        elif node.type == "string_content":  # in a table of names, or a constant
            holder = next((each for each in ancestors(node) if each.type == "init_declarator"), None)
            yield from (each for _, each in file.mentions(declarator_of(holder).name) if each) if holder else ()
        elif node.parent and node.parent.type in ("template_function", "template_type"):
            owner = next(
                (each for each in ancestors(node) if each.type.startswith("template_") and each != node.parent), None
            )
            if not (owner and owner.type == "template_declaration"):  # a specialisation is no use
                yield node.parent
