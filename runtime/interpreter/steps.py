"""Compiles the statements of a basic block to closures."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import TypeAlias, assert_never

import numpy as np

from lanelint.model import ir, walk
from lanelint.model.launch import Fill
from lanelint.model.scalars import LONG, Values
from lanelint.runtime.events import Shuffle
from lanelint.runtime.flow import BasicBlock, Flow
from lanelint.runtime.interpreter.accesses import Port, run_copy
from lanelint.runtime.interpreter.collectives import collect
from lanelint.runtime.interpreter.evaluation import compile_expression
from lanelint.runtime.interpreter.machine import BrokenAssumption, Machine
from lanelint.runtime.interpreter.shadow import either, set_taint, taint_of
from lanelint.runtime.interpreter.signals import run_signal
from lanelint.runtime.interpreter.transfers import run_transfer
from lanelint.runtime.lanes import Cohort
from lanelint.runtime.memory.contents import digest, generate

Step: TypeAlias = Callable[[Cohort, Machine], None]
_UNEQUAL = Fill("random", 1)
_FORGET_EVERY = 16  # statements; dead registers would otherwise pile up in a long block


def compile_block(block: BasicBlock, flow: Flow) -> list[Step]:
    steps: list[Step] = []
    needed = flow.used(*block.final_inputs()) | block.live_after
    for end in range(len(block.statements), 0, -_FORGET_EVERY):
        chunk = block.statements[max(end - _FORGET_EVERY, 0) : end]
        read = flow.used(*(value for statement in chunk for value in walk.inputs(statement)))
        written = {flow.slot(target) for statement in chunk for target in walk.outputs(statement)}
        if len(block.statements) > _FORGET_EVERY // 4:
            steps.append(_forget((read | written) - needed))
        steps += (_compile(statement, flow, block.loops) for statement in reversed(chunk))
        needed |= read
    return steps[::-1]


def _forget(slots: set[int]) -> Step:
    def step(cohort: Cohort, machine: Machine) -> None:
        for slot in slots:
            cohort.registers.pop(slot, None)

    return step


def _compile(statement: ir.Simple, flow: Flow, loops: Sequence[ir.Loop]) -> Step:
    slots = [flow.slot(target) for target in walk.outputs(statement)]
    ports = [Port(access, flow, loops) for access in walk.accesses(statement)]
    expressions = walk.inputs(statement)[len(ports) :]
    operands = [compile_expression(each, flow) for each in expressions]

    def assign(cohort: Cohort, machine: Machine) -> None:
        registers = cohort.registers
        if machine.is_tainted:
            set_taint(registers, slots[0], taint_of(expressions[0], flow, registers))
        registers[slots[0]] = operands[0](registers)

    def load(cohort: Cohort, machine: Machine) -> None:
        if (value := ports[0].load_plainly(cohort, machine)) is not None:
            cohort.registers[slots[0]] = value
            return
        values, taints = ports[0].load(cohort, machine, ports[0].reach(cohort, machine))
        cohort.registers.update(zip(slots, values, strict=True))
        if machine.is_tainted:
            for slot, taint in zip(slots, taints, strict=True):
                set_taint(cohort.registers, slot, taint)

    def store(cohort: Cohort, machine: Machine) -> None:
        registers = cohort.registers
        taints = [taint_of(each, flow, registers) for each in expressions] if machine.is_tainted else []
        values = [each(registers) for each in operands]
        if not ports[0].store_plainly(cohort, machine, values[0]):
            ports[0].store(cohort, machine, ports[0].reach(cohort, machine), values, taints)

    def other(cohort: Cohort, machine: Machine) -> None:
        registers = cohort.registers
        taints = [taint_of(each, flow, registers) for each in expressions] if machine.is_tainted else []
        given = [each(registers) for each in operands]
        values, taint = _run(statement, ports, given, reduce(either, taints, None), cohort, machine)
        for slot, value in zip(slots, values, strict=False):
            registers[slot] = value
            set_taint(registers, slot, taint)

    return {ir.Assign: assign, ir.Load: load, ir.Store: store}.get(type(statement), other)


def _collective(
    statement: ir.Collective, values: list[Values], taint: Values | None, cohort: Cohort, machine: Machine
) -> tuple[list[Values], Values | None]:
    layout, mask, pattern = cohort.layout, cohort.full_mask(), statement.pattern
    width = layout.group_size if statement.among is ir.Scope.GROUP else machine.target.wave_size
    width = min(width, statement.cluster or width)
    source = layout.spread(values[1]) if statement.source else None
    result = collect(pattern, statement.operation, statement.target.type, layout.spread(values[0]), source, mask, width)
    if taint is not None:
        taint = np.maximum(collect(pattern, "max", LONG, layout.spread(taint), source, mask, width), 0)
    if source is not None and statement.site and not (mask.all() and layout.group_size % width == 0):
        is_there = collect(pattern, "max", LONG, layout.spread(np.int64(1)), source, mask, width) == 1
        if (absent := mask & ~is_there).any():
            lanes = np.minimum(layout.lane - layout.lane % width + source.astype(int) % width, layout.group_size - 1)
            taint = either(taint, machine.new_taint(Shuffle(statement.site, lanes, layout), absent))
    return [result], taint


def _run(
    statement: ir.Simple,
    ports: list[Port],
    values: list[Values],
    taint: Values | None,
    cohort: Cohort,
    machine: Machine,
) -> tuple[list[Values], Values | None]:
    """Run one of the rarer statements. Takes its operands and gives its results, each with their taint."""
    layout = cohort.layout
    match statement:
        case ir.Atomic():
            old, taint = ports[0].atomic(statement, cohort, machine, values, taint)
            return [old], taint
        case ir.Fence():
            machine.events.fence(statement, cohort, values[0])
        case ir.Collective():
            return _collective(statement, values, taint, cohort, machine)
        case ir.AsyncCopy():
            return [run_copy(ports[0], ports[1], cohort, machine, *values)], None
        case ir.Wait():
            machine.events.wait(cohort.full_mask()[:, 0], layout.spread(values[0])[:, 0])
        case ir.Batch(newest=None):
            machine.events.commit(statement, cohort.full_mask())
        case ir.Batch():
            machine.events.drain(statement, cohort.full_mask(), values[0])
        case ir.Signal():
            return [run_signal(statement, ports[0], cohort, machine, *values)], None
        case ir.Transfer():
            run_transfer(statement, ports, cohort, machine, values)
        case ir.Opaque(targets=(), operands=tuple()):
            machine.use_taint(taint, cohort, statement.site, "print")
        case ir.Opaque():
            fill = machine.scenario.opaque_results
            # Computed numbers that are not modelled, such as matrix products, must not pass for equal.
            fills = [_UNEQUAL if each.type.is_float and not statement.name else fill for each in statement.targets]
            pairs = zip(fills, statement.targets, strict=True)
            positions = layout.item if statement.operands is None else digest(values)
            return [generate(fill, statement.name, positions, target.type) for fill, target in pairs], None
        case ir.Assume():
            if statement.site.span.line not in machine.scenario.waived and np.any(cohort.where(~values[0])):
                raise BrokenAssumption(statement)
        case ir.Assign() | ir.Load() | ir.Store() | ir.Barrier() | ir.GlobalSync() | ir.Retire() | ir.NamedBarrier():
            raise AssertionError(f"a {type(statement).__name__} has a step of its own, or ends its block")
        case _:
            assert_never(statement)
    return [], None
