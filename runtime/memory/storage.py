"""The cells that hold an object during a replay. A cell is one grain of the object.

An *index* counts cells within one instance of the object, such as one group's copy of a local array.
A *cell* is a position in `data`, which holds every instance.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from lanelint.model import ir
from lanelint.model.launch import IMAGE_CHANNELS, ZEROS, Array, Fill, Scenario
from lanelint.model.scalars import UNSIGNED, Values
from lanelint.runtime.lanes import Layout
from lanelint.runtime.memory.contents import Contents

_PAGE_BITS = 6
_PAGE = 1 << _PAGE_BITS
_OWNER_SHIFT = 43  # page numbers stay below this many bits, with their sign
_NEAR_PAGES = 1 << 14
_LAST_NEAR = np.uint64(_NEAR_PAGES - 1)
_STEPS_FOR_NEW_PAGES, _PAGES_FOR_A_STEP, _KEYS_FOR_A_STEP = 12, 4, 2048
_SEARCHES_FOR_A_STEP = 256
_DENSE_BYTES = 64 << 20
PAGED_BYTES = 256 << 20


class Stop(Exception):
    """The replay cannot go on; the message says why."""


class Storage:
    """Cells side by side, for an object of known size."""

    def __init__(self, memory: ir.MemoryObject, data: Values, limit: int | None) -> None:
        self.memory = memory
        self.data = data
        self.limit = limit  # cells in one instance; None if it has no bounds
        self.unwritten: Values | None = None
        if memory.space is ir.Space.LOCAL and memory.initial is None:
            self.unwritten = np.ones(len(data), bool)
        self.taint: Values | None = None
        self.charge: Callable[[int], None] = lambda steps: None  # for work that the access itself does not show
        self._starts_of: tuple[Values | None, Values] = None, 0  # the last owners, and where their instances start

    def owner(self, layout: Layout) -> Values | None:
        """Which instance each work-item sees; None if there is only one."""
        if self.memory.space is ir.Space.LOCAL:
            return layout.group if layout.home is None else layout.home
        return layout.slot if self.memory.space is ir.Space.PRIVATE else None

    def locate(self, index: Values, owner: Values | None, mask: Values | None) -> Values:
        if owner is None:
            return index
        if owner is not self._starts_of[0]:
            self._starts_of = owner, owner * self.limit
        return index + self._starts_of[1]

    def index_of(self, cell: int) -> int:
        return cell % (self.limit or 1)

    def fetch(self, index: Values, owner: Values | None, mask: Values | None) -> tuple[Values, Values]:
        """The cells, and what they hold."""
        cells = self.locate(index, owner, mask)
        return cells, self.data.take(cells)

    def take(self, index: Values, layout: Layout, mask: Values | None) -> Values | None:
        """What the cells hold, if that is all there is to know of them. `index` is within bounds."""
        if self.taint is not None:
            return None
        if self.memory.space is ir.Space.GLOBAL or self.memory.space is ir.Space.CONSTANT:
            return self.data.take(index)
        if self.memory.space is ir.Space.LOCAL and not layout.is_packed and index.shape[:1] in ((), (1,)):
            columns = index.reshape(-1)  # the same in every group
            if self.unwritten is None or not self.unwritten.reshape(-1, self.limit).take(columns, axis=1).any():
                return self.data.reshape(-1, self.limit).take(columns, axis=1)
        cells = self.locate(index, self.owner(layout), None)
        if self.unwritten is not None:
            unwritten = self.unwritten.take(cells)
            if np.count_nonzero(unwritten if mask is None else unwritten & mask):
                return None
        return self.data.take(cells)

    def taints(self) -> Values:
        """`taint`, made when it is first needed."""
        if self.taint is None:
            self.taint = np.zeros(len(self.data), np.int64)
        return self.taint

    def forget_unwritten(self) -> None:
        """Something has written to an extent that is not known."""
        self.unwritten = None

    def settle(self) -> None:
        """Stop tracking unwritten cells once there are none."""
        if self.unwritten is not None and not np.count_nonzero(self.unwritten):
            self.unwritten = None


class Paged(Storage):
    """Pages that come into being when they are first touched."""

    def __init__(self, memory: ir.MemoryObject, contents: Contents, limit: int | None) -> None:
        super().__init__(memory, np.zeros(0, UNSIGNED[memory.grain].dtype), limit)
        self._contents = contents
        self._keys = np.array([np.iinfo(np.int64).max])  # sorted, and ended by a sentinel
        self._starts = np.zeros(1, np.int64)
        self._pages: list[Values] = []
        self._near = np.full(_NEAR_PAGES, -1)  # where the first pages start, for a lookup with no search
        self._used = 0

    def locate(self, index: Values, owner: Values | None, mask: Values | None) -> Values:
        if owner is None:
            starts = self._near.take(np.minimum((index >> _PAGE_BITS).view(np.uint64), _LAST_NEAR).view(np.int64))
            if starts.item(starts.argmin()) >= 0:
                return starts + (index & _PAGE - 1)
            if mask is not None and not np.count_nonzero((starts < 0) & mask):
                return np.maximum(starts, 0) + (index & _PAGE - 1)
        keys = index >> _PAGE_BITS & (1 << _OWNER_SHIFT) - 1
        if owner is not None:
            keys = keys | owner << _OWNER_SHIFT
        self.charge(keys.size // _SEARCHES_FOR_A_STEP)
        at = self._keys.searchsorted(keys)
        missing = self._keys[at] != keys
        if mask is not None:
            missing = missing & mask
        if np.count_nonzero(missing):
            # Without the counts, NumPy imports its masked arrays, which takes longer than a small replay.
            self._allocate(np.unique(np.broadcast_to(keys, missing.shape)[missing], return_counts=True)[0])
            at = self._keys.searchsorted(keys)
        return self._starts[at] + (index & _PAGE - 1)

    def _allocate(self, keys: Values) -> None:
        start, end = self._used, self._used + _PAGE * len(keys)
        if end * self.memory.grain > PAGED_BYTES:
            raise Stop(f"`{self.memory.name}` was touched past the limit of {PAGED_BYTES >> 20} MiB")
        if end > len(self.data):
            extra = max(end, 2 * len(self.data)) - len(self.data)
            self.data = np.pad(self.data, (0, extra))
            if self.unwritten is not None:
                self.unwritten = np.pad(self.unwritten, (0, extra), constant_values=True)
            if self.taint is not None:
                self.taint = np.pad(self.taint, (0, extra))
        spare = 64 - _OWNER_SHIFT
        pages = keys << spare >> spare
        self.data[start:end] = self._contents.cells((pages[:, None] * _PAGE + np.arange(_PAGE)).ravel())
        at = self._keys.searchsorted(keys)
        self._keys = np.insert(self._keys, at, keys)
        self._starts = np.insert(self._starts, at, np.arange(start, end, _PAGE))
        is_near = keys < _NEAR_PAGES - 1  # the last entry stands for all the others, and stays empty
        self._near[keys[is_near]] = np.arange(start, end, _PAGE)[is_near]
        self._pages.append(pages)
        self.charge(_STEPS_FOR_NEW_PAGES + len(keys) // _PAGES_FOR_A_STEP + len(self._keys) // _KEYS_FOR_A_STEP)
        self._used = end

    def index_of(self, cell: int) -> int:
        self._pages = [np.concatenate(self._pages)]
        return int(self._pages[0][cell >> _PAGE_BITS]) * _PAGE + cell % _PAGE

    def take(self, index: Values, layout: Layout, mask: Values | None) -> Values | None:
        if self.memory.space is not ir.Space.GLOBAL:
            return None
        cells = self.locate(index, None, mask)
        return self.data.take(cells)

    def settle(self) -> None:
        pass

    def changed_pages(self) -> dict[int, Values]:
        """The cells of each page that no longer holds what it began with, by the page's key."""
        keys, spare = self._keys[:-1], 64 - _OWNER_SHIFT
        first = self._contents.cells(((keys << spare >> spare)[:, None] * _PAGE + np.arange(_PAGE)).ravel())
        pages = self.data[self._starts[:-1, None] + np.arange(_PAGE)]
        is_changed = (pages != first.reshape(pages.shape)).any(axis=1)
        return dict(zip(keys[is_changed].tolist(), pages[is_changed], strict=True))

    def touched_cells(self) -> int:
        """One more than the highest index on any page."""
        return max((int(pages.max()) + 1 for pages in self._pages), default=0) * _PAGE


class Computed(Storage):
    """A buffer that the kernel only reads needs no cells."""

    def __init__(self, memory: ir.MemoryObject, contents: Contents) -> None:
        super().__init__(memory, np.zeros(0), None)
        self._contents = contents

    def fetch(self, index: Values, owner: Values | None, mask: Values | None) -> tuple[Values, Values]:
        return index, self._contents.cells(index)

    def take(self, index: Values, layout: Layout, mask: Values | None) -> Values | None:
        return self._contents.cells(index)


def make_storage(memory: ir.MemoryObject, scenario: Scenario, instances: int, *, is_written: bool) -> Storage:
    cell = UNSIGNED[memory.grain].dtype
    given = scenario.buffers.get(memory.name, ZEROS) if memory.is_argument else ZEROS
    if isinstance(given, Array) and not memory.is_image:
        data = _as_cells(given.data, cell)
        return Storage(memory, data.copy() if is_written else data, len(data))
    size = scenario.local_bytes.get(memory.name) if memory.is_argument else memory.size
    limit = None if size is None else size // memory.grain
    if size is not None and limit is not None and size * instances <= _DENSE_BYTES:
        storage = Storage(memory, np.zeros(limit * instances, cell), limit)
    else:
        fill = given if isinstance(given, Fill) else ZEROS
        contents = Contents(memory, fill, scenario.elements.get(memory.name, {}))
        is_buffer = memory.is_argument and memory.space is not ir.Space.LOCAL
        if is_buffer and not is_written and isinstance(given, Fill):
            return Computed(memory, contents)
        storage = Paged(memory, contents, limit)
    if isinstance(given, Array):
        _put(storage, _pixel_indices(given.data, memory), _as_cells(given.data, cell))
    elif memory.initial:
        padded = memory.initial + bytes(-len(memory.initial) % memory.grain)
        initial = np.frombuffer(padded, cell)[:limit]
        _put(storage, np.arange(len(initial)), initial)
    return storage


def _as_cells(array: Values, cell: np.dtype[np.generic]) -> Values:
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return data[: len(data) - len(data) % cell.itemsize].view(cell)


def _put(storage: Storage, indices: Values, values: Values) -> None:
    cells = storage.locate(indices, None, None)
    storage.data[cells] = values


def _pixel_indices(pixels: Values, memory: ir.MemoryObject) -> Values:
    """The cells of an image that is given as an array of depth, height, width and channel."""
    z, y, x = np.ogrid[tuple(slice(extent) for extent in (1, 1, *pixels.shape[:-1])[-3:])]
    cells = 4 * IMAGE_CHANNELS // memory.grain
    return ((((z * ir.IMAGE_PITCH + y) * ir.IMAGE_PITCH + x) * cells)[..., None] + np.arange(cells)).ravel()


def final_contents(storage: Storage, given: Fill | Array | None) -> Values:
    """An argument's buffer as an array: shaped as it was given, or else as far as the kernel touched it."""
    memory = storage.memory
    if isinstance(given, Array):
        cells = storage.data
        if memory.is_image:
            _, cells = storage.fetch(_pixel_indices(given.data, memory), None, None)
        if cells.nbytes == given.data.nbytes:
            return cells.view(given.data.dtype).reshape(given.data.shape)
        result = np.ascontiguousarray(given.data).copy()
        result.reshape(-1).view(np.uint8)[: cells.nbytes] = cells.view(np.uint8)
        return result
    count = storage.touched_cells() if isinstance(storage, Paged) else 0
    if count * memory.grain > PAGED_BYTES:
        raise Stop(f"`{memory.name}` is touched too sparsely to save; give it as a .npy file")
    types = {leaf.type for leaf in memory.leaves}
    _, cells = storage.fetch(np.arange(count), None, None)
    return cells.view(types.pop().dtype if len(types) == 1 else np.uint8)
