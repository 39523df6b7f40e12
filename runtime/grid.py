"""Where each work-item lies in the launch.

Every group has the same number of lanes. A partial group of an uneven launch fills its first ones.
"""

from __future__ import annotations

import math

import numpy as np

from lanelint.model.hazards import WorkItem
from lanelint.model.ir import Ask, Query
from lanelint.model.launch import Launch, triple, unravel
from lanelint.model.scalars import Values
from lanelint.runtime.lanes import Layout


def _local_size(launch: Launch, group: Values) -> tuple[Values, Values, Values]:
    """The extents of the groups with these linear ids."""
    axes = zip(launch.local_size, launch.global_size, unravel(group, launch.num_groups), strict=True)
    x, y, z = (np.minimum(size, total - at * size) if total % size else size for size, total, at in axes)
    return x, y, z


def work_item(launch: Launch, number: int) -> WorkItem:
    group, lane = divmod(number, launch.group_size)
    extents = triple([int(extent) for extent in _local_size(launch, group)])
    return WorkItem(unravel(group, launch.num_groups), unravel(lane, extents))


def work_item_at(launch: Launch, layout: Layout, position: tuple[int, int]) -> WorkItem:
    return work_item(launch, int(layout.spread(layout.item)[position]))


def present(launch: Launch, layout: Layout) -> Values | None:
    """The positions that hold a work-item; None if all do."""
    if launch.is_even:
        return None
    mask = layout.lane < math.prod(_local_size(launch, layout.group_ids[layout.group]))
    return None if mask.all() else mask


def answer(query: Query, launch: Launch, layout: Layout, wave_size: int) -> Values:
    axis, groups = query.dimension, layout.group_ids[layout.group]
    size, count, extents = launch.local_size[axis], launch.num_groups[axis], _local_size(launch, groups)
    # A lone row needs no unravelling, which keeps its ids the same in every group.
    is_row = size == launch.group_size
    local = 0 if size == 1 else layout.lane if is_row else unravel(layout.lane, extents)[axis]
    group = 0 if count == 1 else unravel(groups, launch.num_groups)[axis]
    if query.ask is Ask.GLOBAL_ID:
        return group * size + local
    answers = {
        Ask.LOCAL_ID: local,
        Ask.LINEAR_ID: layout.lane,
        Ask.GROUP_ID: group,
        Ask.LOCAL_SIZE: extents[axis],
        Ask.FULL_LOCAL_SIZE: size,
        Ask.NUM_GROUPS: count,
        Ask.GLOBAL_SIZE: launch.global_size[axis],
        Ask.DIMENSIONS: launch.dimensions,
        Ask.WAVE_SIZE: wave_size,
    }
    return answers[query.ask]
