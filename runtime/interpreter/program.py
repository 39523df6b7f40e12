"""A kernel compiled for the replay. One program serves any number of replays."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

from lanelint.model import ir, walk
from lanelint.model.launch import BranchName
from lanelint.model.relevance import Relevance
from lanelint.model.steering import Outcomes, Steering
from lanelint.runtime.flow import BasicBlock, Flow
from lanelint.runtime.inductions import Induction, induction_of
from lanelint.runtime.interpreter.accesses import Port
from lanelint.runtime.interpreter.evaluation import Evaluator, compile_expression
from lanelint.runtime.interpreter.steps import Step, compile_block
from lanelint.runtime.survey import Survey

_STEPS_FOR_ACCESS = 3
_COOPERATION = ir.Barrier, ir.Collective, ir.Retire, ir.GlobalSync, ir.Batch, ir.NamedBarrier, ir.Signal


class CompiledBlock:
    """Compiled when it first runs."""

    def __init__(self, block: BasicBlock, flow: Flow) -> None:
        self._block = block
        self._flow = flow

    @cached_property
    def steps(self) -> list[Step]:
        return compile_block(self._block, self._flow)

    @cached_property
    def operands(self) -> list[Evaluator]:
        """Of the branch or barrier that ends the block."""
        return [compile_expression(each, self._flow) for each in self._block.final_inputs()]

    @cached_property
    def port(self) -> Port:
        """Of the barrier object whose wait ends the block."""
        assert isinstance(self._block.wait, ir.Signal)
        return Port(self._block.wait.access, self._flow, self._block.loops)

    @cached_property
    def cost(self) -> int:
        """In steps: one for each statement and each scalar that it moves."""
        accesses = [access for statement in self._block.statements for access in walk.accesses(statement)]
        return 1 + len(self._block.statements) + sum(_STEPS_FOR_ACCESS * access.count for access in accesses)


class Program:
    def __init__(self, kernel: ir.Kernel, *, watches_memory: bool = True, is_outline: bool = False) -> None:
        """An outline leaves out the kernel's idle statements. It makes the same accesses, but stores other values.

        Without `watches_memory`, no race is looked for.
        """
        self.kernel = kernel
        self.survey = Survey(kernel, watches_memory=watches_memory)
        self._is_outline = is_outline
        self._inductions: dict[ir.Loop, Induction | None] = {}
        self._fixed: Outcomes = {}
        self._steered: dict[frozenset[tuple[BranchName, bool]], Program] = {}

    def steered(self, ways: Mapping[BranchName, bool]) -> Program:
        if not ways:
            return self
        if (key := frozenset(ways.items())) not in self._steered:
            other = self._steered[key] = Program(self.kernel, is_outline=self._is_outline)
            other.survey, other._fixed = self.survey, Steering(self.kernel).outcomes(ways)
        return self._steered[key]

    @cached_property
    def flow(self) -> Flow:
        return Flow(self.kernel, self.kernel.idle if self._is_outline else frozenset(), self._fixed)

    @cached_property
    def compiled(self) -> list[CompiledBlock]:
        return [CompiledBlock(block, self.flow) for block in self.flow.blocks]

    @cached_property
    def _starts(self) -> dict[ir.Loop, BasicBlock]:
        """Of each loop's trips."""
        return {block.repeats: block.next for block in self.flow.blocks if block.repeats and block.next}

    @cached_property
    def packable(self) -> set[ir.Loop]:
        """Work-items may be packed into a row of their own only where they never meet others."""
        return {
            loop
            for loop in self._starts
            if not walk.contains(loop.body, *_COOPERATION)
            and not any(access.queue for each in walk.statements(loop.body) for access in walk.accesses(each))
            and not any(
                isinstance(each, ir.Loop) and (each.polls or each.sets_flags) for each in walk.statements([loop])
            )
        }

    @cached_property
    def skimmable(self) -> set[ir.Loop]:
        return set(filter(self._only_reads, self._starts)) if self._is_outline else set()

    @cached_property
    def _relevance(self) -> Relevance:
        return Relevance(self.kernel)

    def induction(self, loop: ir.Loop) -> Induction | None:
        if loop not in self._inductions:
            live = self._starts[loop].live
            carried = [each for each, slot in self.flow.slots.items() if slot in live and isinstance(each, ir.Var)]
            self._inductions[loop] = induction_of(loop, carried, self._relevance)
        return self._inductions[loop]

    def _only_reads(self, loop: ir.Loop) -> bool:
        """Whether the rest of the kernel runs the same if the loop is left early."""
        inner = [each for each in walk.statements(loop.body) if each not in self.kernel.idle]
        results = {self.flow.slot(target) for each in inner for target in walk.outputs(each)}
        is_plain = all(isinstance(each, ir.Assign | ir.Load | ir.If | ir.Block | ir.Loop | ir.Break) for each in inner)
        return is_plain and not (loop.polls or walk.escapes([loop]) or results & self.flow.exits[loop.label].live)
