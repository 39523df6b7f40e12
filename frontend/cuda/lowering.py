"""Lowers a kernel: its parameters, what host code ensures of them, and its inline assembly."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from lanelint.frontend.builtins.amd_inline import is_amd_assembly, lower_inline
from lanelint.frontend.cuda import clusters
from lanelint.frontend.cuda.calls import Calls
from lanelint.frontend.cuda.damage import Damaged
from lanelint.frontend.cuda.helpers import PREMISE
from lanelint.frontend.cuda.instances import Condition, Instance
from lanelint.frontend.cuda.ptx import Ptx, lower_ptx
from lanelint.frontend.cuda.readings import Reading
from lanelint.frontend.cuda.unit import Unit
from lanelint.frontend.cuda.wave_width import stores_whole_ballot
from lanelint.frontend.lowering.builder import convert
from lanelint.frontend.lowering.c_types import Array, Pointer
from lanelint.frontend.lowering.values import Operand, Value, read, registers, scalar
from lanelint.frontend.passes import finish
from lanelint.frontend.stubs.usage import Role
from lanelint.frontend.syntax.clang import Node
from lanelint.model import ir, walk
from lanelint.model.assumptions import BY_HOST
from lanelint.model.launch import triple
from lanelint.model.scalars import LONG
from lanelint.model.spans import Site, SourceError
from lanelint.model.targets.facts import WIDEST_WAVE


def lower_instance(
    unit: Unit,
    instance: Instance,
    aliases: Mapping[str, str] = {},
    dynamic_shared: int | None = None,
    conditions: Sequence[Condition] = (),
    *,
    cluster: Sequence[int] | None = None,
    excuses_returns: bool = True,
) -> ir.Kernel:
    """With `excuses_returns`, a thread that has returned counts as arrived at later barriers."""
    asks_wave_size = bool(unit.amd_wave_size) and not unit.is_compiled_for_one_width(instance)
    addressed: set[Node] = set()
    reading = Reading(unit, instance)
    stated = cluster or instance.cluster
    shape = triple(stated or clusters.ALONE)
    while True:
        kernel = ir.Kernel(instance.name or "", instance.span, [], [], [], language="cuda", gaps=reading.gaps())
        kernel.cluster, kernel.is_cluster_guessed, kernel.boxes = shape, not stated, dict(instance.boxes)
        if instance.is_helper:
            kernel.is_helper, kernel.premises = True, [PREMISE]
        if instance.largest_group and instance.largest_group > 0:
            kernel.largest_group = "__launch_bounds__", instance.largest_group
        lowering = _Lowering(kernel, reading.definition, reading.damage, reading.hidden, addressed)
        lowering.aliases, lowering.dynamic_shared = dict(aliases), dynamic_shared
        lowering.library, lowering.supplies, lowering.functions = unit.library, unit.supplies, []
        lowering.asks_wave_size, lowering.excuses_returns = asks_wave_size, excuses_returns
        lowering.notes, lowering.is_patched = reading.notes, reading.is_patched
        lowering.may_patch = reading.may_patch
        try:
            lowering.run(conditions)
        except SourceError as error:
            if not lowering.is_void:
                if not isinstance(error, Damaged):
                    raise
                reading.patch(error)
            continue
        if lowering.is_void or kernel.cluster != shape:
            shape = kernel.cluster
            continue
        instance.inlined = lowering.inlined
        types = (each for each in unit.supplied_to(instance) if each.role is Role.TYPE)
        if not all(each.is_number for each in types):  # a class may do anything
            kernel.gaps.append(
                ir.Gap("a type that it uses is not defined; pass the definition with -D, -I or --include")
            )
        _run_in_clusters(kernel)
        if not asks_wave_size:
            kernel.implied_wave_size = unit.amd_wave_size
        elif stores_whole_ballot(kernel):
            kernel.implied_wave_size = WIDEST_WAVE
        return finish(kernel)


def _run_in_clusters(kernel: ir.Kernel) -> None:
    kernel.is_cluster_guessed &= kernel.cluster != clusters.ALONE
    if conditions := clusters.whole_clusters(kernel):
        kernel.body[:0] = (ir.Assume(holds, text, Site(kernel.span)) for holds, text in conditions)
        kernel.gaps.append(ir.Gap("a proof cannot follow the blocks of a cluster"))


class _Lowering(Calls):
    library: Mapping[str, Node]  # the prelude's functions that inline assembly is translated to

    def run(self, conditions: Sequence[Condition]) -> None:
        function = self.activation.function
        self.damage.check(function)
        self.activation.result = registers(self.builder, self.type_of(function.result_type))
        values: dict[str, Value] = {}
        for position, parameter in enumerate(function.arguments):
            self.locate(parameter)
            name, type_ = parameter.name or f"argument{position}", self.type_of(parameter.type)
            values[name] = self.argument(name, Pointer(type_.element) if isinstance(type_, Array) else type_)
        for each in (each for each in conditions if each.defined):
            sources: list[Operand] = [values[name] for name in each.names]
            values[each.defined] = self.frozen(read(self.builder, self.invoke(each.function, None, sources)))
            self.kernel.premises += [each.text + BY_HOST]
        for parameter, given in zip(function.arguments, values.values(), strict=True):
            self.locate(parameter)
            self.define(
                parameter, self.pointee(read(self.builder, given), parameter) if parameter.type.is_reference else given
            )
        if function.body is None:
            self.fail("the kernel cannot be read")
        self.function_body(function.body)
        body, self.builder.body = self.builder.body, []
        self.expose_statics(body)
        inputs = (value for each in walk.statements(body) for value in walk.inputs(each))
        used = {each for each in walk.subexpressions(*inputs) if isinstance(each, ir.Argument | ir.Query)}
        for condition in (each for each in conditions if not each.defined):
            self._assume(condition, used)
        self.kernel.body, self.kernel.objects = self.builder.body + body, self.builder.objects

    def _assume(self, condition: Condition, used: set[ir.Argument | ir.Query]) -> None:
        """What host code ensures, if it can matter: the kernel uses those arguments, or asks about that axis."""
        by_name = {each.name: each for each in used if isinstance(each, ir.Argument)}
        given = [by_name[each] for each in condition.names if each in by_name and not by_name[each].type.is_float]
        if len(given) < len(condition.names) or not _is_news(condition.text, used):
            return
        # The type of a member is not known until the kernel is an instance.
        operands: list[Operand] = [scalar(each if each.name.isidentifier() else convert(each, LONG)) for each in given]
        with suppress(SourceError):
            with self.builder.nested() as effects, self.lifetimes.scope():
                holds = read(self.builder, self.invoke(condition.function, None, operands))
            if all(isinstance(each, ir.Assign) for each in effects):
                text = condition.text + BY_HOST
                self.builder.body += [*effects, ir.Assume(holds.only, text, Site(self.kernel.span))]

    def assembly(self, node: Node) -> None:
        site = self.locate(node)
        text, outputs = node.assembly()
        places = [self.pinned(self.place(each)) for each in node.operands[:outputs]]
        inputs = [self.frozen(self.value(each)) for each in node.operands[outputs:]]
        self.builder.site = site
        if is_amd_assembly(text):
            lower_inline(self.builder, text, places, inputs)
            return
        lower_ptx(Ptx(self.builder, self.kernel, places, inputs, self._call_library), text)

    def _call_library(self, name: str, arguments: list[Operand]) -> Value:
        return read(self.builder, self.invoke(self.library[name], None, arguments))


def _is_news(text: str, used: set[ir.Argument | ir.Query]) -> bool:
    """Whether a condition on the launch says more than the contract would assume anyway."""
    axis = re.match(r"(block|grid)Dim\.([xyz]) *(>?)", text)
    if axis is None:
        return True
    asks = (ir.Ask.LOCAL_ID, ir.Ask.LOCAL_SIZE) if axis[1] == "block" else (ir.Ask.GROUP_ID,)
    is_asked = any(ir.Query(ask, "xyz".index(axis[2])) in used for ask in asks)
    if axis[1] == "grid" and axis[3] and text.endswith(" > 1"):
        return not any(isinstance(each, ir.Query) and each.ask is ir.Ask.GROUP_ID for each in used)
    if axis[1] == "grid" and axis[3]:
        return not is_asked
    return is_asked or bool(re.fullmatch(r"\S+ == (?!1$)\d+", text))
