"""Makes small launches take the paths that the replay keeps for large ones."""

from contextlib import ExitStack, contextmanager
from unittest import mock

from lanelint.runtime import replay
from lanelint.runtime.checkers.races import trace
from lanelint.runtime.interpreter import scheduler
from lanelint.runtime.memory import storage

_SETTINGS = {
    "plain": [],
    "packed": [(scheduler, "PACK_FROM", 2), (scheduler, "_PACK_RATIO", 2)],
    "paged": [(storage, "_DENSE_BYTES", 0)],
    "batched": [(replay, "BATCH_ITEMS", 12)],
    "folded": [(trace, "FOLD_AT", 0), (trace, "_EVENT_COST", 1 << 20)],  # after every access
    "seldom-folded": [(trace, "FOLD_AT", 0), (trace, "_EVENT_COST", 1 << 11)],
    "tabulated-in-parts": [(trace, "_TABULATED_AT_ONCE", 8)],
    "split": [(trace, "_SEARCHED_AT_ONCE", 16)],
}


@contextmanager
def strategy(names):
    """`names` are separated by spaces."""
    with ExitStack() as stack:
        for name in names.split():
            for setting in _SETTINGS[name]:
                stack.enter_context(mock.patch.object(*setting))
        yield
