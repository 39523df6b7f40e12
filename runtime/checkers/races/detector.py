"""The race detector as the replay sees it: it listens to each access, fence, barrier and wait."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping

import numpy as np

from lanelint.model import ir
from lanelint.model.hazards import Hazard
from lanelint.model.launch import Launch
from lanelint.model.scalars import Values
from lanelint.model.targets import Target
from lanelint.runtime.checkers.races.clock import NEVER, Clock, Copy, Event
from lanelint.runtime.checkers.races.handshakes import Handshakes
from lanelint.runtime.checkers.races.judge import Judge
from lanelint.runtime.checkers.races.pipelines import Pipelines, unfinished
from lanelint.runtime.checkers.races.trace import Trace
from lanelint.runtime.events import Counters, Listener
from lanelint.runtime.lanes import Cohort, Layout
from lanelint.runtime.memory.storage import Storage
from lanelint.runtime.survey import Survey


def _other_kind(kind: int) -> int:
    return ir.GLOBAL_FENCE if kind == ir.LOCAL_FENCE else ir.LOCAL_FENCE


class RaceDetector(Listener):
    def __init__(
        self,
        survey: Survey,
        launch: Launch,
        target: Target,
        hazards: dict[Hashable, Hazard],
        charge: Callable[[int], None],
        *,
        is_bounded: bool,
    ) -> None:
        """`charge` takes the steps that handshakes cost from the replay's budget."""
        self._charge = charge
        self._is_bounded = is_bounded
        self._judge = Judge(survey.accesses, launch, target, hazards, has_finer_ordering=survey.has_finer_ordering)
        self.watched = survey.may_race
        self._kinds = {memory.fence_flags for memory in survey.may_race}
        if survey.has_handshakes:
            self._judge.handshakes = {flags: Handshakes(target.wave_size) for flags in self._kinds}
        self._wave_size = target.wave_size
        self._has_separate_orders = survey.has_separate_orders
        self._traces: dict[ir.MemoryObject, Trace] = {}
        self._in_flight: list[tuple[ir.MemoryObject, Event]] = []
        self._copy: Copy | None = None  # that is announcing its accesses
        self._time = 0
        self._clock: Clock
        self._layout: Layout
        self._pipelines: Pipelines
        self._arrived: Values = 0  # when each work-item last began to wait at a barrier

    @property
    def work(self) -> int:
        return self._judge.work

    @property
    def is_sampled(self) -> bool:
        return self._judge.is_sampled

    def _handshake_work(self) -> int:
        return sum(each.work for each in self._judge.handshakes.values())

    def _tick(self) -> int:
        self._time += 1
        return self._time

    def begin_batch(self, layout: Layout, storages: Iterable[Storage]) -> None:
        self._layout, self._in_flight, self._pipelines = layout, [], Pipelines(layout)
        self._arrived = self._time
        for storage in storages:
            if storage.memory in self.watched and storage.memory not in self._traces:
                self._traces[storage.memory] = Trace(storage, self._judge, is_bounded=self._is_bounded)
        for handshakes in self._judge.handshakes.values():
            handshakes.begin_batch(layout.item)
        zeros = dict.fromkeys(self._kinds, 0)
        self._clock = Clock(self._time, zeros, zeros, zeros, 0, 0, False)

    def close(self, space: ir.Space) -> None:
        for memory in [memory for memory in self._traces if memory.space is space]:
            self._traces.pop(memory).close()

    def access(
        self,
        memory: ir.MemoryObject,
        access: ir.Access,
        index: Values,
        mask: Values | None,
        layout: Layout,
        stored: list[Values] | None,
        counters: Counters,
    ) -> None:
        if memory not in self.watched:
            return
        time, copy = self._tick(), self._copy
        if access.is_deferred:
            copy = self._judge.copies[time] = Copy(time, layout.group_ids, None, np.full(layout.shape, NEVER))
        event = Event(access, time, index, mask, layout, stored, self._clock, counters, copy)
        self._traces[memory].log(event)
        if access.is_deferred:
            self._pipelines.add(memory, event)
        elif copy:
            self._in_flight.append((memory, event))

    def commit(self, mask: Values) -> None:
        self._pipelines.commit(mask)

    def drain(self, mask: Values, newest: Values) -> None:
        for memory, event in self._pipelines.finish(mask, newest, self._tick()):
            self._traces[memory].log(event._replace(time=self._tick(), clock=self._clock))

    def _mask_of(self, cohort: Cohort) -> Values:
        """The cohort's work-items among all those of the batch."""
        if not cohort.layout.is_packed:
            return cohort.full_mask()
        mask = np.zeros(self._layout.size, bool)
        mask[cohort.layout.slot[cohort.full_mask()]] = True
        return mask.reshape(self._layout.shape)

    def _stamp(self, times: Values, mask: Values | None, *, by_lane: bool = False) -> Values:
        if mask is None:
            return self._time
        return np.where(mask if by_lane else mask.any(axis=1, keepdims=True), self._time, times)

    def fence(self, statement: ir.Fence, cohort: Cohort, flags: Values) -> None:
        self._judge.fences[self._tick()] = statement
        everyone = cohort.mask is None and not cohort.layout.is_packed
        self._clock = self._clock._replace(
            fence=self._stamp(self._clock.fence, None if everyone else self._mask_of(cohort))
        )
        for kind, handshakes in self._judge.handshakes.items():
            mask = self._mask_of(Cohort(cohort.layout, cohort.where(flags & kind != 0), {}))
            if statement.releases:
                bridges = self._mask_of(Cohort(cohort.layout, cohort.where(flags & _other_kind(kind) != 0), {}))
                if not statement.is_sequential:
                    bridges = bridges & mask
                handshakes.release(mask, bridges, statement.scope, self._time, self._clock.epoch[kind])
            if statement.acquires:
                self._clock = self._clock._replace(unfenced=self._clock.unfenced & ~mask)

    def barrier(self, statement: ir.Barrier, mask: Values | None, flags: Values, named: Values | None) -> None:
        self._judge.barriers[self._tick()] = statement
        clock, whole_group = self._clock, statement.among is ir.Scope.GROUP
        epochs = dict(clock.epoch if whole_group else clock.wave_epoch)
        if not whole_group and flags.any():
            present = self._layout.spread(np.True_ if mask is None else mask)
            self._judge.teams.meet(self._time, self._layout.group_ids, present, named)
        ordered = []
        for kind in self._kinds:
            covers = flags & kind != 0
            covered = np.count_nonzero(covers)
            chosen = mask if covered == covers.size else covers if mask is None else covers & mask
            if not covered or (chosen is not None and not np.count_nonzero(chosen)):
                continue
            if handshakes := self._judge.handshakes.get(kind):
                passing = self._layout.spread(np.True_ if chosen is None else chosen)
                width = passing.shape[1] if whole_group else self._wave_size
                handshakes.meet(passing, width, clock.epoch[kind])
                if statement.scope > statement.among:
                    epoch = self._time if whole_group else clock.epoch[kind]
                    bridges = passing & (flags & _other_kind(kind) != 0)
                    handshakes.release(passing, bridges, statement.scope, self._time, epoch)
            epochs[kind] = self._stamp(epochs[kind], chosen, by_lane=not whole_group)
            ordered += [kind] if whole_group else []
            if chosen is None and whole_group and kind == ir.LOCAL_FENCE:
                for memory, trace in self._traces.items():
                    if memory.space is ir.Space.LOCAL:
                        trace.close()
        clock = clock._replace(epoch=epochs) if whole_group else clock._replace(wave_epoch=epochs)
        if statement.is_named_barrier:
            clock = clock._replace(barrier=self._stamp(clock.barrier, mask))
        self._clock = clock._replace(view=self._views())
        self._continue_copies(ordered)

    def gather(self, mask: Values) -> None:
        self._tick()
        for kind, handshakes in self._judge.handshakes.items():
            handshakes.gather(mask, self._layout.spread(self._clock.epoch[kind])[:, 0])
        self._clock = self._clock._replace(view=self._views())

    def _views(self) -> Mapping[int, Values]:
        return {kind: each.views for kind, each in self._judge.handshakes.items()} or self._clock.view

    def atomic(
        self, statement: ir.Atomic, memory: ir.MemoryObject, slots: Values, cells: Values, writes: Values
    ) -> None:
        if not self._judge.handshakes:
            return
        work_before = self._handshake_work()
        # Local cells are reused by the next batch, so the batch is part of their identity.
        batch = self._clock.started if memory.space is ir.Space.LOCAL else 0
        places = [(memory.number, cell, batch) for cell in cells.tolist()]
        for kind, handshakes in self._judge.handshakes.items():
            before, release = handshakes.views, None
            is_foreign = self._has_separate_orders and not kind & memory.fence_flags
            applies = statement.is_sequential or not is_foreign  # whether the atomic's own order does
            if statement.releases and applies:
                release = self._tick(), self._layout.spread(self._clock.epoch[kind])
            if handshakes.exchange(
                slots.tolist(), places, statement, writes.tolist(), self._time, release, is_foreign=is_foreign
            ):
                unfenced = self._clock.unfenced | (before != handshakes.views) & (not (statement.acquires and applies))
                self._clock = self._clock._replace(view=self._views(), unfenced=unfenced)
        self._charge(self._handshake_work() - work_before)

    def begin_copy(self, events: Values) -> None:
        number = self._tick()
        self._copy = Copy(number, self._layout.group_ids, events, np.full((len(events), 1), NEVER))
        self._judge.copies[number] = self._copy

    def end_copy(self) -> None:
        self._copy = None

    def wait(self, groups: Values, events: Values) -> None:
        self._tick()
        for _, event in self._in_flight:
            assert event.copy
            event.copy.done[groups & (event.copy.event == events) & (event.copy.done[:, 0] == NEVER)] = self._time
        self._in_flight = [each for each in self._in_flight if unfinished(each[1]).any()]

    def _continue_copies(self, kinds: list[int]) -> None:
        """A barrier does not finish a copy, so the copy is part of the next interval too."""
        for memory, event in self._in_flight + self._pipelines.in_flight():
            if memory.fence_flags in kinds:
                self._traces[memory].log(event._replace(time=self._tick(), clock=self._clock, mask=unfinished(event)))

    def arrive(self, cohort: Cohort) -> None:
        self._arrived = self._stamp(self._arrived, cohort.mask, by_lane=True)

    def diverge(self, stuck: Values) -> None:
        """A group diverged when the first of its stuck work-items came to its barrier."""
        groups = stuck.any(axis=1)
        since = np.where(stuck, self._arrived, NEVER).min(axis=1)[groups]
        self._judge.abandoned |= zip(self._layout.group_ids[groups].tolist(), since.tolist(), strict=True)
