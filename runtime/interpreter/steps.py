"""Compiles the statements of a basic block to closures."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import TypeAlias, assert_never

import numpy as np

from lanelint.model import ir, walk
from lanelint.model.launch import Fill
from lanelint.model.scalars import LONG, Values
from lanelint.runtime.flow import BasicBlock, Flow
from lanelint.runtime.interpreter.accesses import Port, run_copy
from lanelint.runtime.interpreter.collectives import collect
from lanelint.runtime.interpreter.evaluation import compile_expression, either, poison_of
from lanelint.runtime.interpreter.machine import BrokenAssumption, Machine, Shuffling
from lanelint.runtime.lanes import Cohort, Registers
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


def _set_poison(registers: Registers, slot: int, poison: Values | None) -> None:
    if poison is None:
        registers.pop(-slot, None)
    else:
        registers[-slot] = poison


def _compile(statement: ir.Simple, flow: Flow, loops: Sequence[ir.Loop]) -> Step:
    slots = [flow.slot(target) for target in walk.outputs(statement)]
    ports = [Port(access, flow, loops) for access in walk.accesses(statement)]
    expressions = walk.inputs(statement)[len(ports) :]
    operands = [compile_expression(each, flow) for each in expressions]

    def assign(cohort: Cohort, machine: Machine) -> None:
        registers = cohort.registers
        if machine.is_poisoned:
            _set_poison(registers, slots[0], poison_of(expressions[0], flow, registers))
        registers[slots[0]] = operands[0](registers)

    def load(cohort: Cohort, machine: Machine) -> None:
        if (value := ports[0].load_plainly(cohort, machine)) is not None:
            cohort.registers[slots[0]] = value
            return
        values, poisons = ports[0].load(cohort, machine, ports[0].reach(cohort, machine))
        cohort.registers.update(zip(slots, values, strict=True))
        if machine.is_poisoned:
            for slot, poison in zip(slots, poisons, strict=True):
                _set_poison(cohort.registers, slot, poison)

    def store(cohort: Cohort, machine: Machine) -> None:
        registers = cohort.registers
        poisons = [poison_of(each, flow, registers) for each in expressions] if machine.is_poisoned else []
        ports[0].store(
            cohort, machine, ports[0].reach(cohort, machine), [each(registers) for each in operands], poisons
        )

    def other(cohort: Cohort, machine: Machine) -> None:
        registers = cohort.registers
        poisons = [poison_of(each, flow, registers) for each in expressions] if machine.is_poisoned else []
        given = [each(registers) for each in operands]
        values, poison = _run(statement, ports, given, reduce(either, poisons, None), cohort, machine)
        for slot, value in zip(slots, values, strict=False):
            registers[slot] = value
            _set_poison(registers, slot, poison)

    return {ir.Assign: assign, ir.Load: load, ir.Store: store}.get(type(statement), other)


def _collective(
    statement: ir.Collective, values: list[Values], poison: Values | None, cohort: Cohort, machine: Machine
) -> tuple[list[Values], Values | None]:
    layout, mask, pattern = cohort.layout, cohort.full_mask(), statement.pattern
    width = layout.group_size if statement.among is ir.Scope.GROUP else machine.target.wave_size
    width = min(width, statement.cluster or width)
    source = layout.spread(values[1]) if statement.source else None
    result = collect(pattern, statement.operation, statement.target.type, layout.spread(values[0]), source, mask, width)
    if poison is not None:
        poison = np.maximum(collect(pattern, "max", LONG, layout.spread(poison), source, mask, width), 0)
    if source is not None and statement.site and not (mask.all() and layout.group_size % width == 0):
        is_there = collect(pattern, "max", LONG, layout.spread(np.int64(1)), source, mask, width) == 1
        if (absent := mask & ~is_there).any():
            lanes = np.minimum(layout.lane - layout.lane % width + source.astype(int) % width, layout.group_size - 1)
            poison = either(poison, machine.new_poison(Shuffling(statement.site, lanes, layout), absent))
    return [result], poison


def _run(
    statement: ir.Simple,
    ports: list[Port],
    values: list[Values],
    poison: Values | None,
    cohort: Cohort,
    machine: Machine,
) -> tuple[list[Values], Values | None]:
    """Run one of the rarer statements. Takes its operands and gives its results, each with their poison."""
    layout = cohort.layout
    match statement:
        case ir.Atomic():
            old, poison = ports[0].atomic(statement, cohort, machine, values, poison)
            return [old], poison
        case ir.Fence():
            machine.detector.fence(statement, cohort, values[0])
        case ir.Collective():
            return _collective(statement, values, poison, cohort, machine)
        case ir.AsyncCopy():
            return [run_copy(ports[0], ports[1], cohort, machine, *values)], None
        case ir.Wait():
            machine.detector.wait(cohort.full_mask()[:, 0], layout.spread(values[0])[:, 0])
        case ir.Batch():
            machine.detector.batch(cohort.full_mask(), *values)
        case ir.Opaque(targets=(), operands=tuple()):
            machine.use_poison(poison, cohort, statement.site, "print")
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
        case ir.Assign() | ir.Load() | ir.Store() | ir.Barrier() | ir.GlobalSync() | ir.Retire():
            raise AssertionError(f"a {type(statement).__name__} has a step of its own, or ends its block")
        case _:
            assert_never(statement)
    return [], None
