"""Which groups form a cluster, and so must run in one batch."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from lanelint.model.launch import Launch, Triple, ravel, triple, unravel
from lanelint.model.scalars import Values
from lanelint.runtime.memory.storage import Stop


def _members(launch: Launch, shape: Triple, groups: Values) -> Values:
    """For each group, those of its cluster by rank."""
    if any(count % extent for count, extent in zip(launch.num_groups, shape, strict=True)):
        raise Stop(f"the grid is no multiple of the cluster, which is {','.join(map(str, shape))}")
    axes = zip(
        unravel(groups[:, None], launch.num_groups), unravel(np.arange(math.prod(shape)), shape), shape, strict=True
    )
    return ravel([at - at % extent + inside for at, inside, extent in axes], launch.num_groups)


class Clusters:
    def __init__(self, launch: Launch, shape: Triple, group_ids: Values) -> None:
        self.size = math.prod(shape)
        self.rows: Values = group_ids.searchsorted(_members(launch, shape, group_ids))  # by row and rank


class Batches:
    """Of the `chosen` groups and the rest of their clusters. Each holds about `size` groups, or all."""

    def __init__(self, launch: Launch, chosen: Sequence[int] | None, shape: Triple, size: int | None) -> None:
        self._launch, self._shape = launch, shape
        self._grid = triple([-(-count // extent) for count, extent in zip(launch.num_groups, shape, strict=True)])
        self._clusters = range(math.prod(self._grid)) if chosen is None else sorted(set(map(self._cluster_of, chosen)))
        self._step = max(size // math.prod(shape) if size else len(self._clusters), 1)

    def _cluster_of(self, group: int) -> int:
        position = unravel(group, self._launch.num_groups)
        return ravel([at // extent for at, extent in zip(position, self._shape, strict=True)], self._grid)

    def __len__(self) -> int:
        return -(-len(self._clusters) // self._step)

    def __iter__(self) -> Iterator[Values]:
        for start in range(0, len(self._clusters), self._step):
            position = unravel(np.array(self._clusters[start : start + self._step]), self._grid)
            first = ravel(
                [at * extent for at, extent in zip(position, self._shape, strict=True)], self._launch.num_groups
            )
            yield np.sort(_members(self._launch, self._shape, first), axis=None)
