"""Replays in workers give the report that one process gives."""

import os

import numpy as np
import pyopencl as cl
import pytest

from lanelint.capture import checker, pool
from lanelint.capture.recorder import Recorder, recording
from lanelint.config.options import Options

SOURCE = """
kernel void spread(global int *x, int pitch, int trips) {
    for (int i = 0; i < trips; i++) x[get_global_id(0) * pitch] += x[64 + i % 8];
}
kernel void clear(global int *x) { x[get_global_id(0)] = 0; }
"""
SLOW, RACY = (1, 2000), (0, 1)


def report_with(processes, launches):
    queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))
    workers = pool.Pool(processes)
    sink = checker.Checker(Options(), pool=workers)
    try:
        with recording(Recorder(sink)):
            program = cl.Program(queue.context, SOURCE).build()
            spread, clear = program.spread, program.clear
            x = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.arange(72, dtype=np.int32))
            for numbers in launches:
                spread(queue, (8,), (8,), x, *map(np.int32, numbers))
            clear(queue, (8,), (8,), x)
        return sink.finish()
    finally:
        workers.close()


def watch_replays(monkeypatch, in_worker=lambda: None):
    """Gives the kernels that this process replays."""
    here, owner, replay_launch = [], os.getpid(), pool.replay_launch

    def watched(task):
        here.append(task.launch.kernel) if os.getpid() == owner else in_worker()
        return replay_launch(task)

    monkeypatch.setattr(pool, "replay_launch", watched)
    return here


def test_workers_give_the_same_report(monkeypatch):
    alone = report_with(1, [SLOW, RACY])
    assert [(each.name, each.verdict.value) for each in alone.kernels] == [("spread", "faulty"), ("clear", "tested")]
    here = watch_replays(monkeypatch)
    assert report_with(3, [SLOW, RACY]).kernels == alone.kernels
    assert here == []


def test_a_replay_that_was_begun_in_vain_is_not_counted(monkeypatch):
    monkeypatch.setattr(checker, "VARIANTS_EFFORT", 1)
    reasons = [report_with(processes, [SLOW, RACY]).kernels[0].reason for processes in (1, 3)]
    assert reasons == ["one launch was replayed, not 1 more that differ only in their numbers"] * 2


@pytest.mark.parametrize("failure", [lambda: os._exit(1), lambda: bytearray(1 << 60)], ids=["crash", "memory"])
def test_what_a_worker_loses_is_replayed_again(monkeypatch, failure):
    here = watch_replays(monkeypatch, failure)
    assert [each.rule for each in report_with(2, [RACY]).findings] == ["lost-update"]
    assert here == ["spread", "clear"]
