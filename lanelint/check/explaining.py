"""The stages of a kernel's check as text, for `lanelint ir`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property

from lanelint.analysis.contract.contract import Contract
from lanelint.check.context import Context
from lanelint.check.scenarios import Candidate
from lanelint.load.jobs import Job
from lanelint.rules.describe import sizes


class Explanation:
    """At the likeliest launch. `contract` and `obligations` may raise `TooLarge`."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._context = Context(job, math.inf)

    @cached_property
    def _candidates(self) -> list[Candidate]:
        return list(self._context.scenarios.launches(self._context.solver))

    @cached_property
    def _contract(self) -> Contract:
        return self._context.contract(self._candidates[0].shape, self._candidates[0].launch.num_groups)

    def facts(self) -> Iterator[str]:
        job, caller = self._job, self._context.caller
        yield f"--target {job.target.name}"
        declared = {
            "local-size": job.local_size,
            "num-groups": job.facts.num_groups,
            "global-size": job.facts.global_size,
        }
        yield from (f"--{flag} {sizes(value)}" for flag, value in declared.items() if value)
        yield from (f"--arg {name}={text}" for name, text in job.facts.arguments.items())
        yield from (f"--assume '{text}'" for text in job.facts.assumptions)
        yield from job.premises
        if caller.inputs:
            names = [*(each.name for each in caller.numbers), *(each.name for each in caller.buffers)]
            yield f"left to the caller: {', '.join(names)}"

    def contract(self) -> Iterator[str]:
        shapes = dict.fromkeys(sizes(each.launch.local_size, each.launch.dimensions) for each in self._candidates)
        yield f"shapes, the likeliest first: {'  '.join(shapes)}"
        yield from (f"may assume {each.text}" for each in self._contract.offered)
        usual, launch = self._contract.usual, self._candidates[0].launch
        inputs = [f"--num-groups {sizes(usual.num_groups, launch.dimensions)}"]
        inputs += (f"--arg {name}={value}" for name, value in usual.scalars.items())
        yield f"usual inputs: {' '.join(inputs)}"

    def obligations(self) -> Iterator[str]:
        prover = self._contract.prover
        yield from (f"open: {gap}" for gap in dict.fromkeys(prover.summary.gaps))
        for obligation in (each for source in prover.obligations() for each in source):
            known = set(prover.needed)
            failure = prover.discharge(obligation, self._contract.offer)
            assumed = "".join(f", assuming {each}" for each in prover.needed if each not in known)
            yield f"open: {failure.reason.text}" if failure else f"proved {obligation.description}{assumed}"
        yield "any other pair of accesses is settled by arithmetic or by a barrier"
