"""`lanelint replay`, `ir` and `targets`."""

from pathlib import Path

import numpy as np
import pytest
from support.linting import lanelint

SOURCE = """kernel void scale(global const float *in, global float *out, float by) {
    assert(by > 0);
    out[get_global_id(0)] = by * in[get_global_id(0)];
}
kernel void late(global int *out) {
    if (get_group_id(0) == 700) out[0] = get_local_id(0);
}
"""


@pytest.fixture(autouse=True)
def source(scratch_folder):
    Path("a.cl").write_text(SOURCE)


def replay(flags):
    return lanelint("replay", "a.cl", *flags.split())


def test_save_writes_the_buffers():
    numbers = np.arange(8, dtype=np.float32)
    np.save("in.npy", numbers.reshape(2, 4))
    done = replay("--kernel scale --local-size 4 --global-size 8 --arg in=in.npy --arg by=2.5 --save new/results")
    assert (done.status, done.err) == (0, "")
    assert np.trim_zeros(np.load("new/results/out.npy"), "b").tolist() == (2.5 * numbers).tolist()
    assert np.load("new/results/in.npy").tolist() == numbers.reshape(2, 4).tolist()


@pytest.mark.parametrize(("groups", "status"), [("", 1), ("--only-groups 700", 1), ("--only-groups 0,699", 0)])
def test_every_group_runs_unless_some_are_chosen(groups, status):
    assert replay(f"--kernel late --local-size 64 --num-groups 1000 {groups}").status == status


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--local-size 4", "choose one kernel with --kernel: scale, late"),
        ("--kernel other", "no kernel named other"),
        ("--kernel late", "pass --local-size"),
        ("--kernel scale --local-size 4", "--arg by=..."),
        ("--kernel scale --local-size 4 --arg by=-1", "contradict `by > 0`"),
        ("--kernel late --local-size 4 --only-groups 1", "the launch has 1"),
        ("--kernel late --local-size 4 --only-groups x", "group numbers"),
        ("--kernel scale --local-size 4 --arg by=1 --save a.cl", "cannot write"),
    ],
)
def test_replay_guesses_nothing(flags, complaint):
    done = replay(flags)
    assert done.status == 2
    assert complaint in done.err


def test_ir_prints_the_chosen_kernel():
    done = lanelint("ir", "a.cl", "--kernel", "late")
    assert done.status == 0
    assert "late" in done.out and "scale" not in done.out


def test_every_listed_target_can_be_chosen():
    names = [line.split()[0] for line in lanelint("targets").out.partition("\n\n")[0].splitlines()[1:]]
    assert "portable" in names
    assert replay(f"--kernel late --local-size 4 --target {','.join(names)}").status == 0
