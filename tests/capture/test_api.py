import numpy as np
import pytest

from lanelint.api import UsageError, check, replay

SOURCE = """kernel void k(global const float *x, global float *y, float2 scale, local float *room) {
    int i = get_local_id(0);
    room[i] = x[get_global_id(0) + AHEAD] * scale.y;
#if WAIT
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    y[get_global_id(0)] = room[63 - i];
}"""
X = np.arange(129, dtype=np.float32)


def replayed(*, wait=True, ahead=0, local_size=64, **changes):
    arguments = {"x": X, "y": np.zeros(129, np.float32), "scale": (1, 2), "room": 256} | changes
    given = {name: each for name, each in arguments.items() if each is not None}
    return replay(SOURCE, given, global_size=128, local_size=local_size, defines={"WAIT": wait, "AHEAD": ahead})


def test_check_reports_in_the_strings_own_lines():
    racy, clean = (check(SOURCE, local_size=64, defines={"WAIT": each, "AHEAD": 0}) for each in (0, 1))
    assert [(each.rule, each.span.line, each.span.column) for each in racy.findings] == [("local-race", 7, 27)]
    assert "room[63 - i]" in str(racy)
    assert (racy.ok, clean.ok, clean.kernels[0].verdict) == (False, True, "proved")


def test_nothing_that_went_unchecked_is_ok():
    assert not check("kernel void k() { 1 +; }").ok
    assert not check("int f();").ok


def test_replay_gives_the_buffers_and_leaves_the_arrays():
    y = np.zeros(129, np.float32)
    result = replayed(y=y)
    assert result.ok and not y.any()
    np.testing.assert_array_equal(result.buffers["y"][:128], 2 * X[:128].reshape(2, 64)[:, ::-1].ravel())
    assert [each.rule for each in replayed(wait=False).findings] == ["local-race"]


def test_one_array_given_twice_is_one_buffer():
    assert replayed(ahead=1).ok
    assert "global" in str(replayed(ahead=1, y=X).findings[0])


def test_cuda_is_checked_and_replayed():
    source = "__global__ void k(int *x, int n) { x[threadIdx.x / n] = threadIdx.x; }"
    arguments = {"x": np.zeros(4, np.int32), "n": 1}
    assert replay(source, arguments, global_size=4, local_size=4, language="cuda").buffers["x"].tolist() == [0, 1, 2, 3]
    assert check(source.replace("/ n", "/ 2"), language="cuda").kernels[0].verdict == "faulty"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": np.zeros(129)}, "`x`: the array holds float64"),
        ({"x": None}, "also needs `x`"),
        ({"z": 1}, "no argument `z`"),
        ({"y": X[1:]}, "overlap in part"),
        ({"local_size": 0}, "^`local_size`: .*positive numbers"),
        ({"local_size": None}, "needs both"),
        ({"scale": "a"}, "^`scale` is a: expected"),
    ],
)
def test_a_bad_call_says_what_is_wrong(changes, message):
    with pytest.raises(UsageError, match=message):
        replayed(**changes)


def test_source_may_be_bytes_and_other_types_are_refused():
    assert check(b"kernel void k() {}").ok
    for call in (
        lambda: check(None),
        lambda: check(SOURCE, defines=["WAIT"]),
        lambda: replay(SOURCE, [X], global_size=1, local_size=1),
    ):
        with pytest.raises(UsageError):
            call()
