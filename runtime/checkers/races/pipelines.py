"""The asynchronous accesses that are under way, and the batches in which work-items commit and wait for them."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from lanelint.model import ir
from lanelint.model.scalars import Values
from lanelint.runtime.checkers.races.clock import Operation
from lanelint.runtime.lanes import Layout


class _Pending(NamedTuple):
    operation: Operation
    label: Values  # each work-item's batch, or each group's event


class Pipelines:
    def __init__(self, layout: Layout) -> None:
        self._commits: dict[ir.Queue, Values] = defaultdict(lambda: np.zeros(layout.shape, np.int64))
        self._pending: dict[ir.Queue, list[_Pending]] = defaultdict(list)

    def add(self, operation: Operation, event: Values | None = None) -> None:
        label = self._commits[operation.queue] if event is None else event
        self._pending[operation.queue].append(_Pending(operation, label))

    def commit(self, queue: ir.Queue, mask: Values) -> None:
        self._commits[queue] = self._commits[queue] + mask

    def drain(self, statement: ir.Batch, mask: Values, newest: Values, time: int) -> list[tuple[Operation, Values]]:
        """End the accesses in all but the `newest` committed batches. Gives each with the work-items that waited."""
        oldest_left = self._commits[statement.queue] - newest.astype(np.int64)
        waited = (
            (operation, mask & (batch < oldest_left))
            for operation, batch in self._pending[statement.queue]
            if not (statement.only_reads and operation.writes)
        )
        return self._end(statement.queue, list(waited), time)

    def wait(self, groups: Values, events: Values, time: int) -> None:
        pending = self._pending[ir.Queue.EVENT]
        self._end(ir.Queue.EVENT, [(each, (groups & (event == events))[:, None]) for each, event in pending], time)

    def _end(
        self, queue: ir.Queue, waited: list[tuple[Operation, Values]], time: int
    ) -> list[tuple[Operation, Values]]:
        for operation, mask in waited:
            operation.end(mask, time)
        self._pending[queue] = [each for each in self._pending[queue] if each.operation.is_in_flight]
        return waited
