"""The fences that accesses by different units need, even once a barrier has ordered them."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import itemgetter

import numpy as np

from lanelint.model import ir
from lanelint.model.scalars import Values
from lanelint.runtime.checkers.races.pairs import Rows, classes


class ProxyFences:
    def __init__(self, accesses: Sequence[ir.Access], group_size: int) -> None:
        queues = [each.queue for each in accesses]
        self.is_other_proxy = np.array([bool(each and each.is_other_proxy) for each in queues], bool)
        self._is_tensor = np.array([bool(each and each.is_tcgen05) for each in queues], bool)
        self._is_pipelined = np.array([each is ir.Queue.TENSOR for each in queues], bool)
        self._writes = np.array([each.mode.writes for each in accesses], bool)
        self._group_size = group_size
        self._async: dict[int, list[int]] = defaultdict(list)  # the times of `fence.proxy.async`, by group
        self._tensor: list[tuple[int, Values]] = []  # those of `tcgen05.fence::after_thread_sync`, with who ran it

    def add(self, proxy: ir.Proxy, items: Values, time: int) -> None:
        if proxy is ir.Proxy.TENSOR:
            self._tensor.append((time, items))
            return
        for group in np.unique(items // self._group_size).tolist():
            self._async[group].append(time)

    def unfenced(self, memory: ir.MemoryObject, a: Rows, b: Rows, ordered: Values) -> Iterator[int]:
        """The positions of some of the `ordered` pairs that lack their fence."""
        if memory.is_tensor_memory:
            return self._unfenced_in_tensor_memory(a, b, ordered)
        is_relevant = memory.space is ir.Space.LOCAL and self.is_other_proxy.any()
        return self._unfenced_in_local_memory(a, b, ordered) if is_relevant else iter(())

    def _unfenced_in_local_memory(self, a: Rows, b: Rows, ordered: Values) -> Iterator[int]:
        """A fence by any work-item of either group will do, since barriers may carry its effect on."""
        is_plain_write, is_other_read = self._writes & ~self.is_other_proxy, self.is_other_proxy & ~self._writes
        crossing = ordered & is_plain_write[a.access] & is_other_read[b.access]
        columns = a.time, b.time, a.item // self._group_size, b.item // self._group_size
        for at, (start, end, *groups) in _examples(crossing, columns):
            if all(bisect_right(self._async[each], start) == bisect_right(self._async[each], end) for each in groups):
                yield at

    def _unfenced_in_tensor_memory(self, a: Rows, b: Rows, ordered: Values) -> Iterator[int]:
        """The second work-item needs a fence of its own, if it has learnt of the first operation through a barrier."""
        is_own = (a.item == b.item) & (~self._is_pipelined[a.access] | self._is_pipelined[b.access])
        crossing = ordered & self._is_tensor[a.access] & self._is_tensor[b.access] & ~is_own
        for at, (start, end, item) in _examples(crossing, (a.time, b.time, b.item)):
            first, last = (bisect_right(self._tensor, each, key=itemgetter(0)) for each in (start, end))
            if not any(item in self._tensor[each][1] for each in reversed(range(first, last))):
                yield at


def _examples(chosen: Values, columns: Sequence[Values]) -> Iterator[tuple[int, list[int]]]:
    """One position for each distinct row of the columns, with that row."""
    if len(positions := np.flatnonzero(chosen)):
        _, firsts = np.unique(classes(*(each[positions].astype(np.int64) for each in columns)), return_index=True)
        yield from ((at, [int(each[at]) for each in columns]) for at in positions[firsts].tolist())
