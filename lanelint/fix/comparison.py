"""Whether a patched kernel computes what the original does in the order that its author meant.

Both run in that order, so even their sums of floats must agree to the bit.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from lanelint.analysis.domains.dependence import Dependence
from lanelint.config.arguments import bind_arguments
from lanelint.load.jobs import Job
from lanelint.model import ir, walk
from lanelint.model.hazards import Divergence
from lanelint.model.launch import Array, Fill, Launch, Scenario, ravel
from lanelint.model.printer import format_kernel
from lanelint.model.scalars import Scalar, Values
from lanelint.model.spans import Span, UsageError
from lanelint.runtime.interpreter.program import Program
from lanelint.runtime.memory.storage import Paged, Storage
from lanelint.runtime.orders import in_lockstep
from lanelint.runtime.replay import Allowance, Outcome, replay

_WHOLE, _SHORTENED = Allowance(40_000, 1024), Allowance(200_000, 1024)
_SHORTENED_TRIPS = 5
_PATCHED_MAY_TAKE = 3  # times the steps that the original may
_USUAL_GROUP, _USUAL_GROUPS = (64,), (2,)
_RANDOM, _SMALL = Fill("random", 7), Fill("small", 7)
_LARGE = Fill("rising", -1_234_567_891, start=987_654_321)  # wraps around in an int, and leaves it in wider types
_FRACTION, _WIDE = -1234.56789012345, 0xDEADBEEF_9ABCDEF1


def keeps_results(
    original: Job, patched: Job, witness: Mapping[str, Any], is_rewritten: Callable[[Span], bool]
) -> bool:
    """`witness` is that of the fault. An update that `is_rewritten` was meant for one work-item at a time.

    False too if no replay of the original comes to its end.
    """
    before = _Runner(original, lambda store: is_rewritten(store.access.site.span))
    after = _Runner(patched, lambda store: False)
    if before.listing() == after.listing():
        return True
    if _private_atomics(patched.kernel) > _private_atomics(original.kernel):
        return False
    has_compared, most_trips = False, None
    for scenario in _scenarios(original, witness):
        expected = before.run(scenario, most_trips)
        if expected.stopped and not most_trips:
            expected = before.run(scenario, most_trips := _SHORTENED_TRIPS)
        if not expected.stopped:
            if not _agree(expected, after.run(scenario, most_trips, _PATCHED_MAY_TAKE)):
                return False
            has_compared = True
    return has_compared


class _Runner:
    def __init__(self, job: Job, takes_turns: Callable[[ir.Store], bool]) -> None:
        self._job, self._takes_turns = job, takes_turns

    def listing(self) -> str:
        """Two kernels that differ only in their barriers and fences have the same."""
        barriers = {each for each in walk.statements(self._job.kernel.body) if isinstance(each, ir.Barrier)}
        return re.sub(r"  ; line \d+", "", format_kernel(in_lockstep(self._job.kernel, self._takes_turns, barriers)))

    def run(self, scenario: Scenario, most_trips: int | None, times: int = 1) -> Outcome:
        budget, divergent = _SHORTENED if most_trips else _WHOLE, set[ir.Barrier]()
        while True:
            kernel = in_lockstep(self._job.kernel, self._takes_turns, divergent, most_trips)
            program = Program(kernel, watches_memory=False)
            outcome = replay(program, scenario, self._job.target, budget._replace(steps=times * budget.steps))
            found = {each.barrier for each in outcome.hazards if isinstance(each, Divergence)}
            if found <= divergent:
                return outcome
            divergent |= found


def _private_atomics(kernel: ir.Kernel) -> int:
    """The replay runs these, but a GPU has none."""
    atomics = (each for each in walk.statements(kernel.body) if isinstance(each, ir.Atomic))
    return sum(not memory.is_shared for each in atomics for memory in each.access.objects)


def _scenarios(job: Job, witness: Mapping[str, Any]) -> Iterator[Scenario]:
    """A witness reaches the fault, but its values are mostly zeros, on which a wrong fix would agree."""
    yield (first := _from_witness(job, witness))
    dependence = Dependence(job.kernel)
    steering = dependence.influences(
        each for each in dependence.statements if isinstance(each, ir.If) or walk.accesses(each)
    )
    buffers = [each for each in job.kernel.objects if each.is_argument and each.space is not ir.Space.LOCAL]
    numbers = [each for each in job.kernel.arguments if each.type.kind != "pointer"]
    scalars = {**first.scalars, **{each.name: _telling(each.type) for each in numbers if each not in steering}}
    for fill in (_RANDOM, _LARGE):  # these take the witness's way through the kernel
        data: dict[str, Fill | Array] = {each.name: fill for each in buffers if each not in steering}
        yield replace(first, scalars=scalars, buffers={**first.buffers, **data})
    scalars |= {each.name: _telling(each.type) for each in numbers if each.type.is_float}
    sizes = {each.name: first.launch.group_size * 3 // 4 + 1 for each in numbers if each.type.is_integer}
    for fill, chosen in (_SMALL, scalars | sizes), (_RANDOM, scalars):  # and these other ways
        data = {each.name: fill for each in buffers}
        yield replace(first, scalars=chosen, buffers=data, elements={}, opaque_results=fill)


def _telling(type_: Scalar) -> float:
    """A value that no conversion leaves as it is."""
    return _FRACTION if type_.is_float else int(type_.of(_WIDE))


def _from_witness(job: Job, witness: Mapping[str, Any]) -> Scenario:
    """As much of it as fits the job, which may be another instance, or another caller of a helper."""
    launch = job.launch(job.local_size or _USUAL_GROUP, _USUAL_GROUPS)
    if shown := witness.get("launch"):
        own = Launch(tuple(shown["local_size"]), tuple(shown["global_size"]), 1)
        if not job.local_size or own.local_size == launch.local_size:
            used = max((axis + 1 for axis, size in enumerate(own.global_size) if size > 1), default=1)
            launch = own._replace(dimensions=used)
    texts: dict[str, str] = {}
    for name, text in witness.get("arguments", {}).items():
        with suppress(UsageError):
            bind_arguments(job.kernel, {name: text})
            texts[name] = text
    given = bind_arguments(job.kernel, texts)
    usual = {each.name: launch.group_size for each in job.kernel.arguments if each.type.is_integer}
    groups = {0, 1, *(int(ravel(each["group_id"], launch.num_groups)) for each in witness.get("work_items", ()))}
    return Scenario(
        launch,
        usual | given.scalars | job.given.scalars,
        given.buffers,
        given.elements,
        given.local_bytes,
        None if job.program.survey.waits_for_groups else tuple(sorted(g for g in groups if g < launch.group_count)),
    )


def _agree(expected: Outcome, got: Outcome) -> bool:
    """A read that has lost its guard may change no value, and still leave its buffer."""
    if got.stopped or _buffer_reads(got) - _buffer_reads(expected):
        return False
    old, new = _shared(expected), _shared(got)
    with np.errstate(all="ignore"):  # a large value overflows a half
        return len(old) == len(new) and all(map(_hold_the_same, old, new))


def _buffer_reads(outcome: Outcome) -> Counter[tuple[str, int]]:
    """For each load from an argument, the most work-items that made it at once."""
    return Counter(
        (memory.name, count)
        for statement, count in outcome.coverage.reached.items()
        if isinstance(statement, ir.Load)
        for memory in statement.access.objects
        if memory.is_argument
    )


def _shared(outcome: Outcome) -> list[Storage]:
    storages = (each for memory, each in outcome.storages.items() if memory.is_shared and memory.name)
    return sorted(storages, key=lambda each: each.memory.name)


def _hold_the_same(old: Storage, new: Storage) -> bool:
    before, after = (each.changed_pages() if isinstance(each, Paged) else {0: each.data} for each in (old, new))
    if before.keys() != after.keys() or old.memory.grain != new.memory.grain:
        return False
    has_floats = any(leaf.type.is_float for leaf in old.memory.leaves)
    return all(_are_equal(before[key], after[key], has_floats=has_floats) for key in before)


def _are_equal(old: Values, new: Values, *, has_floats: bool) -> bool:
    """Bit for bit, but for the sign of a NaN, which `a - b` and `a + -b` need not share."""
    if old.shape != new.shape:
        return False
    differs = old != new
    if not differs.any() or not has_floats or old.itemsize < 4:
        return not differs.any()
    old, new = old[differs], new[differs]
    return bool(np.all(np.isnan(old.view(f"f{old.itemsize}")) & (old << 1 == new << 1)))
