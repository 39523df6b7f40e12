"""The ways in which host code builds an OpenCL program, and creates, sets up and enqueues a kernel."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lanelint.frontend.hosts import terms
from lanelint.frontend.hosts.calls import Call, Calls, name_of
from lanelint.frontend.hosts.definitions import Function
from lanelint.frontend.hosts.launches import LOCAL, UNKNOWN, Launch
from lanelint.frontend.hosts.syntax import Node, path_of, text_of
from lanelint.frontend.hosts.terms import Address, Name, Term, build, is_a, operands_of
from lanelint.frontend.hosts.type_names import bare

_PROGRAM = "program"  # its options and its sources
_KERNEL = "kernel"  # its name, its program, and a number that tells it from others of that name
_RANGES = "EnqueueArgs"  # an offset, a global size and a local size
_MOST_ARGUMENTS = 64
_NO_SIZE = (UNKNOWN,) * 3
_HANDLE = re.compile("kernel|program", re.IGNORECASE)
_GLOBAL, _LOCAL = (re.compile(rf"{each}|^{each[0]}ws$", re.IGNORECASE) for each in ("global", "local"))


class OpenClHost(Calls):
    def holds_kernel(self, value: Term) -> bool:
        """Or a program, or the name of a kernel that is sought."""
        value = self.pointee(value)
        if parts := operands_of(value, terms.CHOICE)[1:] or operands_of(value, terms.LIST):
            return any(map(self.holds_kernel, parts))
        return is_a(value, _KERNEL, _PROGRAM) or terms.literal(value) in self.kernels

    @classmethod
    def may_return_kernel(cls, function: Function) -> bool:
        outputs = (each.type for each in function.parameters if each.is_reference or each.type.endswith("*"))
        return any(_HANDLE.search(each) for each in (function.result_type, *outputs))

    def construct(self, type_: str, arguments: Sequence[Term], node: Node) -> Term:
        found = self._object("".join(path_of(bare(type_))[-1:]), arguments, node)
        if found is None and _HANDLE.search(type_):
            found = self._wrapped(arguments, node)
        return super().construct(type_, arguments, node) if found is None else found

    def _object(self, class_: str, arguments: Sequence[Term], node: Node) -> Term | None:
        """Of the C++ bindings."""
        match class_, arguments:
            case "NDRange", [only]:
                return build(terms.RANGE, *self._range(only))
            case "NDRange", _:
                return build(terms.RANGE, *([*arguments, 1][:3] if arguments else _NO_SIZE))
            case "EnqueueArgs", _:
                ranges = [each for each in arguments if _is_range(each)]
                # Only a queue and events may come before the ranges, so the last arguments must all be ranges.
                is_plain = 0 < len(ranges) <= 3 and list(arguments[-len(ranges) :]) == ranges
                is_whole = is_plain and len(arguments) - len(ranges) <= (1 if len(ranges) < 3 else 2)
                return build(_RANGES, *([0, *ranges][-3:] if is_whole and ranges[1:] else _NO_SIZE))
            case "Local" | "__local" | "LocalSpaceArg", [size]:
                return build(LOCAL, size)
            case "Program", [_, _, *_]:
                return build(_PROGRAM, "", *arguments)
            case "Kernel" | "KernelFunctor" | "make_kernel", [program, name, *_] if is_a(program, _PROGRAM) or (
                terms.is_text(name) and not terms.is_text(program)
            ):
                return self._create(name, program, node)
        return None

    def _create(self, name: Term, program: Term, node: Node) -> Term:
        place = self.frame.file.span(node)
        kernel = build(_KERNEL, name, _summary(program), f"{place} {self.unknown()}")
        self._launch(kernel, node, (), ())
        return kernel

    def _wrapped(self, arguments: Sequence[Term], node: Node, receiver: Term = UNKNOWN) -> Term | None:
        """What a wrapper that cannot be read makes of a kernel, or of a kernel's name."""
        if len(arguments) == 1 and is_a(arguments[0], _KERNEL, _PROGRAM):
            return arguments[0]
        names = [each for each in arguments if self.holds_kernel(each) and terms.is_text(each)]
        if len(names) != 1:
            return None
        rest = [each for each in arguments if each is not names[0]]
        if program := next((each for each in (receiver, *rest) if is_a(each, _PROGRAM)), None):
            return self._create(names[0], program, node)
        options = [each for each in rest if _has_definition(each)]
        sources = [each for each in rest if each not in options]
        # The wrapper may add options of its own.
        return self._create(names[0], build(_PROGRAM, build(terms.LIST, *options, UNKNOWN), *sources), node)

    def library_call(self, call: Call) -> Term | None:
        match call.name, call.arguments:
            case "clCreateProgramWithSource", [_, _, sources, *rest]:
                self.forget_pointees(*rest[1:])
                return build(_PROGRAM, "", self.pointee(sources))
            case "clBuildProgram" | "clCompileProgram", [_, _, _, options, *_]:
                return self._build(call.nodes[0], call.arguments[0], options)
            case "build" | "compile", _ if call.receiver and is_a(call.callee, _PROGRAM):
                return self._build(call.receiver, call.callee, self._options_among(call.arguments))
            case "clCreateKernel", [program, name, *rest]:
                self.forget_pointees(*rest)
                return self._create(name, program, call.node)
            case "clSetKernelArg", [kernel, at, size, value] if len(call.nodes) == 4:
                return self._set(kernel, at, self._passed(size, value, call.nodes[3]))
            case "setArg" | "set_arg", [at, *rest] if call.receiver and is_a(call.callee, _KERNEL) and rest:
                return self._set(
                    call.callee, at, self._passed(rest[0], rest[1], call.nodes[-1]) if rest[1:] else rest[0]
                )
            case "args" | "set_args", _ if call.receiver and is_a(call.callee, _KERNEL):
                for position, value in enumerate(call.arguments):
                    self._set(call.callee, position, value)
                return call.callee
        if self._enqueue(call):
            self.forget_pointees(*call.arguments[6:])
            return self.unknown()
        return None if call.receiver else self._object(call.name, call.arguments, call.node)

    def _options_among(self, arguments: Sequence[Term]) -> Term:
        """Devices may come before them."""
        texts = [each for each in arguments if terms.is_text(each)]
        return texts[0] if texts else arguments[:2][-1] if arguments else ""

    def _build(self, holder: Node, program: Term, options: Term) -> Term:
        sources = operands_of(program, _PROGRAM)[1:]
        self.assign(holder, _summary(build(_PROGRAM, "" if options == 0 else options, *sources)))
        return self.unknown()

    def _passed(self, size: Term, pointer: Term, node: Node) -> Term:
        if isinstance(pointer, Address):
            return self.pointee(pointer)
        if "&" in text_of(node):  # of a member or an element
            return pointer
        return build(LOCAL, size) if pointer == 0 else self.unknown()

    def _cells(self, kernel: Term) -> dict[int, int]:
        """By the position of each argument that has been set. Every copy of a handle has the same."""
        prefix = f"{operands_of(kernel, _KERNEL)[2]} argument "
        return {int(name[len(prefix) :]): cell for name, cell in self.outer_cells.items() if name.startswith(prefix)}

    def _set(self, kernel: Term, at: Term, value: Term) -> Term:
        if is_a(kernel, _KERNEL) and isinstance(at, int) and 0 <= at < _MOST_ARGUMENTS:
            self.store(self.outer_cell(f"{operands_of(kernel, _KERNEL)[2]} argument {at}"), value)
        else:
            self._forget_arguments(kernel)
        return self.unknown()

    def _forget_arguments(self, *values: Term) -> None:
        for kernel in (each for each in terms.subterms(*map(self.pointee, values)) if is_a(each, _KERNEL)):
            for cell in self._cells(kernel).values():
                self.store(cell, self.unknown())

    def _enqueue(self, call: Call) -> bool:
        match call.name, call.arguments:
            case "clEnqueueNDRangeKernel", [_, kernel, count, offset, total, local, *_]:
                sizes = self._array(total, count) if offset == 0 else _NO_SIZE, self._array(local, count)
            case "enqueue_nd_range_kernel", [kernel, count, offset, total, local, *_]:
                sizes = self._array(total, count) if offset == 0 else _NO_SIZE, self._array(local, count)
            case "enqueueNDRangeKernel", [kernel, offset, total, *rest]:
                sizes = self._ranges(offset, total, rest[0] if rest else UNKNOWN)
            case ("clEnqueueTask", [_, kernel, *_]) | ("enqueueTask", [kernel, *_]):
                sizes = (1, 1, 1), (1, 1, 1)
            case _, [first, *rest] if is_a(first, _RANGES) and not call.receiver and self.holds_kernel(call.callee):
                self._launch(call.callee, call.node, *self._ranges(*operands_of(first, _RANGES)), rest)
                return True
            case _:
                return False
        self._launch(self.pointee(kernel), call.node, *sizes)
        return True

    def _ranges(self, offset: Term, total: Term, local: Term) -> tuple[Sequence[Term], Sequence[Term]]:
        starts_at_zero = offset == 0 or name_of(offset).endswith("NullRange")
        return self._range(total) if starts_at_zero else _NO_SIZE, self._range(local)

    def _range(self, value: Term) -> Sequence[Term]:
        if items := operands_of(value, terms.RANGE, terms.LIST):
            return (*items, 1, 1)[:3]
        if choice := operands_of(value, terms.CHOICE):
            pairs = zip(*map(self._range, choice[1:]), strict=True)
            return [build(terms.CHOICE, choice[0], *each) for each in pairs]
        if isinstance(value, int) or is_a(value, *terms.ARITHMETIC) or value in self.integers:
            return value, 1, 1
        return _NO_SIZE if isinstance(value, Name) or value == UNKNOWN else _parts(value, range(3))

    def _array(self, pointer: Term, count: Term) -> Sequence[Term]:
        values = self.pointee(pointer)
        if pointer == 0:
            return _NO_SIZE
        if not isinstance(count, int) or not 1 <= count <= 3:
            return _parts(build(terms.PART, values, count), range(3))
        is_number = isinstance(values, int) or is_a(values, *terms.ARITHMETIC) or values in self.integers
        return (*([values] if is_number and count == 1 else _parts(values, range(count))), 1, 1)[:3]

    def _launch(
        self, kernel: Term, node: Node, total: Sequence[Term], local: Sequence[Term], given: Sequence[Term] = ()
    ) -> None:
        if choice := operands_of(kernel, terms.CHOICE):
            before = self.state
            for test, each in zip((choice[0], build("!", choice[0])), choice[1:], strict=True):
                self.state = before.given(test)
                self._launch(each, node, total, local, given)
            self.state = before
        elif is_a(kernel, _KERNEL):
            name, program, _ = operands_of(kernel, _KERNEL)
            options, *sources = operands_of(program, _PROGRAM)
            cells = self._cells(kernel)
            earlier = (self.state.values.get(cells.get(at, -1), UNKNOWN) for at in range(max(cells, default=-1) + 1))
            launch = Launch(name, self.frame.file.span(node), tuple(total), tuple(local), UNKNOWN)
            arguments = tuple(given or earlier)
            self.record(launch._replace(arguments=arguments, options=options, sources=tuple(map(str, sources))))

    def after_call(self, call: Call, result: Term, *, was_followed: bool) -> Term:
        self.options += map(_as_text, filter(_has_definition, filter(terms.is_text, call.arguments)))
        handles = [each for each in map(self.pointee, (call.callee, *call.arguments)) if is_a(each, _KERNEL)]
        if handles and not was_followed:
            if not re.match("cl[A-Z]|get", call.name):
                self._forget_arguments(*handles)
            self._wrapped_launch(handles[0], call)
            return result
        if handles or any(is_a(each, _KERNEL) for each in operands_of(result, terms.LIST, terms.CHOICE) or [result]):
            return result
        is_setter = call.receiver and "kernel" in self.type_of(call.receiver).lower()
        may_create = not was_followed or any(map(self.may_return_kernel, self.declarations(call, [call.name])))
        kernel = self._wrapped(call.arguments, call.node, call.callee) if may_create else None
        if kernel is None or not is_a(kernel, _KERNEL):
            return result
        if is_setter:
            self.assign(call.receiver, kernel)
            return result
        self._wrapped_launch(kernel, call)
        return kernel

    def _wrapped_launch(self, kernel: Term, call: Call) -> None:
        """Two sizes are passed with the kernel. The wrapper may round the global one, so only the local one counts."""
        declared = self.declarations(call, [call.name])
        words = [each.name for each in declared[0].parameters] if len(declared) == 1 else list(map(text_of, call.nodes))
        totals, sizes = (
            [value for word, value in zip(words, call.arguments, strict=False) if pattern.search(word)]
            for pattern in (_GLOBAL, _LOCAL)
        )
        sizes = [each for each in map(self.pointee, sizes) if is_a(each, terms.LIST, terms.RANGE)]
        if len(totals) == len(sizes) == 1:
            counts = [each for each in call.arguments if isinstance(each, int) and 1 <= each <= 3 and each is not True]
            local = self._range(sizes[0])
            # A number of dimensions may leave the rest of an array unused.
            if not any(each != 1 for count in counts for each in local[count:]):
                self._launch(kernel, call.node, _NO_SIZE, local)


def _parts(whole: Term, positions: range) -> list[Term]:
    return [build(terms.PART, whole, at) for at in positions]


def _is_range(value: Term) -> bool:
    is_null = name_of(value).endswith("NullRange")
    return is_null or is_a(value, terms.RANGE) or any(map(_is_range, operands_of(value, terms.CHOICE)[1:]))


def _has_definition(value: Term) -> bool:
    return any(isinstance(each, str) and re.search(r"(^|\s)-D", each) for each in terms.subterms(value))


def _summary(program: Term) -> Term:
    """With its options as one string, and of its sources only the strings and names."""
    if choice := operands_of(program, terms.CHOICE):
        first, second = (operands_of(_summary(each), _PROGRAM) for each in choice[1:])
        return build(_PROGRAM, build(terms.CHOICE, choice[0], first[0], second[0]), *first[1:], *second[1:])
    if not is_a(program, _PROGRAM):
        return build(_PROGRAM, program if isinstance(program, terms.Unknown) else UNKNOWN)
    options, *sources = operands_of(program, _PROGRAM)
    words = (terms.literal(each) or name_of(each) for each in terms.subterms(*sources))
    return build(_PROGRAM, _as_text(options), *dict.fromkeys(filter(None, words)))


def _as_text(options: Term) -> Term:
    if is_a(options, terms.LIST):
        return build(terms.JOIN, *(part for each in operands_of(options, terms.LIST) for part in (" ", _as_text(each))))
    if is_a(options, terms.APPENDED):
        return _as_text(build(terms.LIST, *operands_of(options, terms.APPENDED)))
    if is_a(options, terms.JOIN):
        return build(terms.JOIN, *map(_as_text, operands_of(options, terms.JOIN)))
    if choice := operands_of(options, terms.CHOICE):
        return build(terms.CHOICE, choice[0], *map(_as_text, choice[1:]))
    return UNKNOWN if is_a(options, terms.CALL) else options
