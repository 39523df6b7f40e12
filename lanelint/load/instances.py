"""The instances of one kernel. Lowering one can cost as much as its check, so each waits until it is wanted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lanelint.load.candidates import Candidate, Parsed
from lanelint.load.jobs import Job, left_out, urgency
from lanelint.model import ir, walk
from lanelint.model.findings import KernelResult
from lanelint.model.spans import Span
from lanelint.model.targets import Target

_MOST_FAILED = 2


class Instance(NamedTuple):
    unit: Parsed
    source: Candidate
    targets: list[Target]


class Lowered(NamedTuple):
    jobs: list[Job]  # one for each target
    failures: list[KernelResult]  # why there are none


class Instances:
    def __init__(self, instances: Sequence[Instance], lower: Callable[[Instance], Lowered], lots: Counter[int]) -> None:
        """`lots` counts the statements that were lowered for each lot of the file's kernels."""
        self.jobs: list[Job] = []
        self.failures: list[KernelResult] = []
        self.source = instances[0].source
        self.premises: tuple[str, ...] = ()  # for those that are still to be lowered
        self.statements = 0  # of those that were
        self._pending = sorted(instances, key=lambda each: urgency(each.source.host.local_size, each.source.instance))
        self._lower, self._lots = lower, lots
        self.tried: list[Candidate] = []
        self._failed: dict[int, KernelResult] = {}

    @property
    def has_more(self) -> bool:
        return bool(self._pending) and len(self._failed) < _MOST_FAILED

    def lower_next(self, *, is_affordable: bool = True, has_room: bool = True) -> list[Job]:
        """Empty if no more fit the budget. One with barriers that the others lack comes first, and has more room."""
        while self.has_more:
            at: int | None = -1 if self._failed else 0  # if the first was too large, the last may not be
            if self.jobs:
                has_room &= not self._is_spent(self.statements // self.jobs[0].budget.room_for_barriers)
                if has_room and (different := self._with_new_barriers()) is not None:
                    at = different
                elif not is_affordable or self._is_spent(self.statements):
                    at = None
            if at is None:
                break
            instance = self._pending.pop(at)
            self.tried.append(instance.source)
            jobs, failures = self._lower(instance)
            if jobs:
                self._take(jobs)
                return jobs
            self.failures += failures
            self._failed[instance.source.instance] = failures[-1]
        return []

    def _take(self, jobs: list[Job]) -> None:
        size = sum(1 for _ in walk.statements(jobs[0].kernel.body))
        self.statements += size
        self._lots[jobs[0].options.lot_of(self.source.name)] += size
        for job in jobs:
            job.premises += self.premises
        self.jobs += jobs

    def _is_spent(self, statements: int) -> bool:
        budget, options = self.jobs[0].budget, self.jobs[0].options
        of_lot = self._lots[options.lot_of(self.source.name)]
        return statements > budget.instance_statements or of_lot > budget.file_statements // options.lots

    def _with_new_barriers(self) -> int | None:
        """The position of the instance that has the most which the lowered ones lack, if any has."""
        known = set[Span]().union(*(each.barriers() for each in self.tried))
        counts = [len(each.source.barriers() - known) for each in self._pending]
        return counts.index(max(counts)) if any(counts) else None

    def gaps(self) -> list[str]:
        """Why the jobs so far do not speak for the whole kernel."""
        gaps = [f"instance {number} was not checked: {each.reason}" for number, each in self._failed.items()]
        return gaps + ([left_out([each.source.instance for each in self._pending])] if self._pending else [])

    def close(self) -> None:
        """No more will be lowered, and the jobs say what is missing."""
        for kernel in dict.fromkeys(job.kernel for job in self.jobs):
            kernel.gaps += map(ir.Gap, self.gaps())
        for job in self.jobs:
            job.others = None
