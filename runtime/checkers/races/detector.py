"""The race detector as the replay sees it: it listens to each access, fence, barrier and wait."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping

import numpy as np

from lanelint.model import ir
from lanelint.model.hazards import Hazard, Link, MissingProxyFence, Outlived
from lanelint.model.launch import Launch
from lanelint.model.scalars import Values
from lanelint.model.targets import Target
from lanelint.runtime.checkers.races.clock import NEVER, Clock, Event, Operation
from lanelint.runtime.checkers.races.handshakes import Handshakes, queue_keys
from lanelint.runtime.checkers.races.judge import Judge
from lanelint.runtime.checkers.races.pipelines import Pipelines
from lanelint.runtime.checkers.races.trace import Trace
from lanelint.runtime.events import Counters, Execution, Listener, Region
from lanelint.runtime.grid import work_item
from lanelint.runtime.lanes import Cohort, Layout
from lanelint.runtime.memory.storage import Storage
from lanelint.runtime.survey import Survey
from lanelint.runtime.sync.phases import Phased
from lanelint.runtime.witnesses import touch_at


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
        if survey.needs_views:
            self._judge.handshakes |= {flags: Handshakes(target.wave_size) for flags in self._kinds}
        self._survey, self._launch, self._hazards = survey, launch, hazards
        self._wave_size = target.wave_size
        self._traces: dict[ir.MemoryObject, Trace] = {}
        self._copy: Operation | None = None  # that is announcing its accesses
        self._remote: dict[ir.Access, tuple[Execution, Values, int]] = {}  # the latest of each, with who and when
        self._has_fenced_registers: Values = False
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

    @property
    def depends_on_schedule(self) -> bool:
        return self._judge.phases.depends_on_schedule

    def _handshake_work(self) -> int:
        return sum(each.work for each in self._judge.handshakes.values())

    def _tick(self) -> int:
        self._time += 1
        return self._time

    def begin_batch(self, layout: Layout, storages: Iterable[Storage]) -> None:
        self._layout = self._judge.phases.layout = layout
        self._pipelines, self._remote, self._has_fenced_registers = Pipelines(layout), {}, False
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
        time, operation = self._tick(), self._copy
        if access.queue and not operation:
            operation = self._begin(access, layout.spread(np.True_ if mask is None else mask))
        self._traces[memory].log(Event(access, time, index, mask, layout, stored, self._clock, counters, operation))
        if access.queue is ir.Queue.MATRIX:
            self._check_registers(Execution(memory, access, index, layout, counters), mask)
        elif (
            layout.home is not None
            and memory.space is ir.Space.LOCAL
            and not (access.queue or access in self._survey.signals)
        ):
            remote = layout.spread((layout.home != layout.group) & (True if mask is None else mask))
            self._remote[access] = Execution(memory, access, index, layout, counters), remote, time

    def _begin(self, access: ir.Access, mask: Values) -> Operation:
        assert access.queue
        is_waited_for = access.queue not in (ir.Queue.TENSOR, ir.Queue.BARRIER)
        done = np.where(mask, NEVER, 0) if is_waited_for else None
        operation = Operation(self._time, access.queue, access.mode.writes, self._layout.group_ids, done)
        self._judge.operations[self._time] = operation
        if is_waited_for:
            self._pipelines.add(operation)
        return operation

    def _check_registers(self, execution: Execution, mask: Values | None) -> None:
        unfenced = np.logical_not(self._has_fenced_registers) & (True if mask is None else mask)
        if MissingProxyFence not in self._hazards and unfenced.any():
            offset, touch = touch_at(self._launch, execution, execution.layout.first(unfenced))
            self._hazards[MissingProxyFence] = MissingProxyFence(execution.memory, offset, None, touch)

    def transfer(self, region: Region) -> None:
        memory, access, index, layout, counters = region.start
        if memory not in self.watched:
            return
        time, mask = self._tick(), self._layout.slot == layout.slot
        operation = self._begin(access, mask)
        if barrier := region.barrier:
            operation.barrier, operation.link = barrier.number, Link(barrier.current, access.site)
            self._judge.phases.follow(barrier, barrier.phase, mask)
        self._traces[memory].log_region(
            Event(access, time, index, None, layout, None, self._clock, counters, operation), region
        )

    def commit(self, statement: ir.Batch, mask: Values) -> None:
        self._pipelines.commit(statement.queue, mask)

    def drain(self, statement: ir.Batch, mask: Values, newest: Values) -> None:
        waited = self._pipelines.drain(statement, mask, newest, self._tick())
        if statement.queue is not ir.Queue.MATRIX:
            return
        horizons = np.zeros(self._layout.shape, np.int64)
        for operation, lanes in waited:
            horizons[lanes] = operation.number + 1
        keys = queue_keys(statement.queue, self._layout.item, self._layout.group_size)
        for key in sorted(set(keys[horizons > 0].tolist())):
            lanes = (horizons > 0) & (keys == key)
            for handshakes in self._judge.handshakes.values():
                handshakes.learn(lanes, handshakes.joined(0, 0, {key: int(horizons[lanes].min())}))
        self._clock = self._clock._replace(view=self._views())

    def signal(self, barrier: Phased, statement: ir.Signal | ir.NamedBarrier, mask: Values) -> None:
        self._judge.phases.signal(barrier, statement, mask, self._tick(), self._clock)

    def complete(self, barrier: Phased) -> None:
        self._judge.phases.complete(barrier, self._tick())

    def observe(self, barrier: Phased, phase: int, mask: Values) -> None:
        self._judge.phases.observe(barrier, phase, mask, self._tick())
        self._clock = self._clock._replace(view=self._views())

    def end_batch(self) -> None:
        """Local memory ends with its group, so one of the group's work-items must wait for each visitor."""
        for access, (execution, remote, time) in self._remote.items():
            handshakes, layout = self._judge.handshakes[ir.LOCAL_FENCE], execution.layout
            homes = layout.spread(layout.home)
            for home in sorted(set(homes[remote].tolist())):
                visitors = remote & (homes == home)
                view, items = (
                    handshakes.learnt_by(self._layout.spread(self._layout.group == home)),
                    layout.item[visitors],
                )
                columns = (
                    np.full(len(items), view),
                    items,
                    np.full(len(items), time),
                    np.full(len(items), access.mode.is_atomic),
                )
                if not (is_known := handshakes.orders(*columns)).all():
                    offset, touch = touch_at(
                        self._launch, execution, layout.first(layout.item == items[np.argmin(is_known)])
                    )
                    owner = work_item(self._launch, int(self._layout.item[home, 0])).group
                    self._hazards.setdefault((Outlived, access), Outlived(execution.memory, offset, touch, owner))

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
        if statement.proxy:
            self._fence_proxy(statement.proxy, self._mask_of(cohort))
            return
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
                handshakes.release(
                    mask, bridges, statement.scope, self._time, self._clock.epoch[kind], self._clock.wave_epoch[kind]
                )
            if statement.acquires:
                self._clock = self._clock._replace(unfenced=self._clock.unfenced & ~mask)

    def _fence_proxy(self, proxy: ir.Proxy, mask: Values) -> None:
        if proxy is ir.Proxy.REGISTERS:
            self._has_fenced_registers = self._has_fenced_registers | mask
        else:
            self._judge.proxy_fences.add(proxy, self._layout.item[mask], self._tick())

    def barrier(self, statement: ir.Barrier, mask: Values | None, flags: Values, named: Values | None) -> None:
        self._judge.barriers[self._tick()] = statement
        clock, whole_group = self._clock, statement.among is ir.Scope.GROUP
        epochs = dict(clock.epoch if whole_group else clock.wave_epoch)
        if not whole_group and flags.any():
            present = self._layout.spread(np.True_ if mask is None else mask)
            self._judge.teams.meet(self._time, self._layout.group_ids, present, named)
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
                    handshakes.release(passing, bridges, statement.scope, self._time, epoch, self._time)
            epochs[kind] = self._stamp(epochs[kind], chosen, by_lane=not whole_group)
            if whole_group and kind == ir.LOCAL_FENCE and not self._survey.outlasts_barriers:
                self._close_local(chosen)
        clock = clock._replace(epoch=epochs) if whole_group else clock._replace(wave_epoch=epochs)
        if statement.is_named_barrier:
            clock = clock._replace(barrier=self._stamp(clock.barrier, mask))
        self._clock = clock._replace(view=self._views())

    def _close_local(self, passing: Values | None) -> None:
        groups = None if passing is None else self._layout.spread(passing).any(axis=1)
        is_everyone = groups is None or groups.all()
        for memory, trace in self._traces.items():
            if memory.space is ir.Space.LOCAL and is_everyone:
                trace.close()
            elif memory.space is ir.Space.LOCAL:
                trace.close_for(groups)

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
        if not self._survey.has_handshakes:
            return
        work_before = self._handshake_work()
        # Local cells are reused by the next batch, so the batch is part of their identity.
        batch = self._clock.started if memory.space is ir.Space.LOCAL else 0
        places = [(memory.number, cell, batch) for cell in cells.tolist()]
        for kind, handshakes in self._judge.handshakes.items():
            before, release = handshakes.views, None
            is_foreign = self._survey.has_separate_orders and not kind & memory.fence_flags
            applies = statement.is_sequential or not is_foreign  # whether the atomic's own order does
            if statement.releases and applies:
                release = (
                    self._tick(),
                    self._layout.spread(self._clock.epoch[kind]),
                    self._layout.spread(self._clock.wave_epoch[kind]),
                )
            if handshakes.exchange(
                slots.tolist(), places, statement, writes.tolist(), self._time, release, is_foreign=is_foreign
            ):
                unfenced = self._clock.unfenced | (before != handshakes.views) & (not (statement.acquires and applies))
                self._clock = self._clock._replace(view=self._views(), unfenced=unfenced)
        self._charge(self._handshake_work() - work_before)

    def begin_copy(self, events: Values) -> None:
        done = np.full((len(events), 1), NEVER)
        self._copy = Operation(self._tick(), ir.Queue.EVENT, True, self._layout.group_ids, done)
        self._judge.operations[self._time] = self._copy
        self._pipelines.add(self._copy, events)

    def end_copy(self) -> None:
        self._copy = None

    def wait(self, groups: Values, events: Values) -> None:
        self._pipelines.wait(groups, events, self._tick())

    def arrive(self, cohort: Cohort) -> None:
        self._arrived = self._stamp(self._arrived, cohort.mask, by_lane=True)

    def diverge(self, stuck: Values) -> None:
        """A group diverged when the first of its stuck work-items came to its barrier."""
        groups = stuck.any(axis=1)
        since = np.where(stuck, self._arrived, NEVER).min(axis=1)[groups]
        self._judge.abandoned |= zip(self._layout.group_ids[groups].tolist(), since.tolist(), strict=True)
