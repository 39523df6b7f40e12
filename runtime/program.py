"""A kernel compiled for the replay. One program serves any number of replays."""

from __future__ import annotations

from functools import cached_property

from lanelint.model import ir
from lanelint.runtime.evaluation import Evaluator, compile_expression
from lanelint.runtime.flow import BasicBlock, Flow
from lanelint.runtime.steps import Step, compile_block
from lanelint.runtime.survey import Survey

_STEPS_FOR_ACCESS = 3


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
    def cost(self) -> int:
        """In steps: one for each statement and each scalar that it moves."""
        accesses = [access for statement in self._block.statements for access in ir.accesses(statement)]
        return 1 + len(self._block.statements) + sum(_STEPS_FOR_ACCESS * access.count for access in accesses)


class Program:
    def __init__(self, kernel: ir.Kernel, *, watches_memory: bool = True) -> None:
        """Without `watches_memory`, no race is looked for."""
        self.kernel = kernel
        self.survey = Survey(kernel, watches_memory=watches_memory)
        self.flow = Flow(kernel)
        self.compiled = [CompiledBlock(block, self.flow) for block in self.flow.blocks]
        loops = [each for each in ir.statements(kernel.body) if isinstance(each, ir.Loop)]
        # Work-items may be packed into a row of their own only where they never meet others.
        self.packable = {
            loop
            for loop in loops
            if not ir.contains(loop.body, ir.Barrier, ir.Collective, ir.Retire, ir.GlobalSync)
            and not any(isinstance(each, ir.Loop) and each.polls for each in ir.statements([loop]))
        }
