"""Launches that pyopencl makes on PoCL, recorded in this process."""

from functools import cache
from pathlib import Path

import numpy as np
import pyopencl as cl
import pyopencl.array
import pytest
from pyopencl.algorithm import RadixSort
from pyopencl.elementwise import ElementwiseKernel

from lanelint.api import capture
from lanelint.capture import checker, hooks, recorder, sampling

SOURCE = """
typedef struct { char tag; int step; } Plan;
kernel void copy(global const int *from, global int *to) { to[get_global_id(0)] = from[get_global_id(0)] + 1; }
kernel void scatter(global const int *at, global int *to) { to[at[get_global_id(0)]] = get_global_id(0); }
kernel void strided(global int *to, int step) { to[get_global_id(0) * step] = get_global_id(0); }
kernel void planned(global int *to, Plan plan, float2 scale, local int *room, global int *spare) {
    room[get_local_id(0)] = get_global_id(0) * scale.y + get_global_offset(0);
    to[get_global_id(0) * plan.step] = room[get_local_id(0)];
    if (spare) spare[0] = get_global_id(0);
}
kernel void by_lane(global int *to) { to[get_local_id(0) / 2] = get_global_id(0); }
kernel void blur(read_only image2d_t image, sampler_t sampler, global float *to) {
    to[get_global_id(0)] = read_imagef(image, sampler, (int2)(get_global_id(0) - 1, 1)).x;
}
"""


@cache
def queue():
    return cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))


def buffer(values, flags=0):
    return cl.Buffer(queue().context, cl.mem_flags.COPY_HOST_PTR | flags, hostbuf=np.array(values, np.int32))


def kernel(name, source=SOURCE, options=()):
    return cl.Kernel(cl.Program(queue().context, source).build(list(options)), name)


def rules(result):
    return [each.rule for each in result.findings]


def reason(result):
    (only,) = result.kernels
    return only.reason


def written_at(span):
    return Path(span.file).read_text().split("\n")[span.line - 1][span.column - 1 : span.end_column - 1]


def test_pyopencl_still_makes_the_private_calls_that_are_wrapped(monkeypatch):
    called = set()
    for name, decode in hooks.SETTERS.items():
        monkeypatch.setitem(hooks.SETTERS, name, lambda *given, n=name, d=decode: called.add(n) or d(*given))
    original = cl.enqueue_nd_range_kernel
    with capture(compare=True) as result:
        typed = kernel("k", "kernel void k(global int *to, int a, float2 b) { to[get_global_id(0)] = a + b.y; }")
        typed.set_arg_types([None, np.int32, np.complex64])
        typed(queue(), (4,), (4,), to := buffer(range(4)), 5, 1 + 2j)
        typed.set_arg(1, np.int32(6))
        cl.enqueue_nd_range_kernel(queue(), typed, (4,), (4,))
        to.release()
    assert called == set(hooks.SETTERS)
    assert reason(result) == "2 launches were replayed; the results agree with the device's"
    assert cl.enqueue_nd_range_kernel is original


def test_a_pyopencl_without_those_calls_is_refused(monkeypatch):
    monkeypatch.delattr(cl.Kernel, "_set_arg_multi")
    with pytest.raises(ImportError, match="lacks `_set_arg_multi`"), capture():
        pass


@pytest.mark.parametrize(("last", "expected"), [(7, []), (0, ["global-race"])])
def test_the_real_contents_decide(last, expected):
    with capture() as result:
        at = buffer([*range(7), last], cl.mem_flags.HOST_NO_ACCESS)
        kernel("scatter")(queue(), (8,), (1,), at, buffer(range(8)))
    assert rules(result) == expected
    assert [written_at(each.span) for each in result.findings] == ["to[at[get_global_id(0)]]"] * len(expected)


@pytest.mark.parametrize(("start", "expected"), [(0, []), (256, ["global-race"]), (512, [])])
def test_sub_buffers_race_only_where_they_overlap_out_of_step(start, expected):
    whole = buffer(range(1024))
    with capture(compare=True) as result:
        kernel("copy")(queue(), (512,), (64,), whole, whole.get_sub_region(4 * start, 2048))
    assert rules(result) == expected
    assert expected or "agree" in reason(result)


def test_a_sub_buffer_has_its_own_bounds():
    whole = buffer(range(1024))
    with capture() as result:
        kernel("strided")(queue(), (64,), (64,), whole.get_sub_region(0, 4 * 63), np.int32(1))
    assert rules(result) == ["out-of-bounds"]


@pytest.mark.parametrize(("step", "spare", "count"), [(2, False, 0), (0, False, 1), (2, True, 1)])
def test_structs_vectors_local_memory_null_and_offsets_arrive(step, spare, count):
    plan = np.array((1, step), np.dtype([("tag", "i1"), ("step", "i4")], align=True))
    arguments = buffer(range(256)), plan, np.float32([1, 3]), cl.LocalMemory(32), buffer([0]) if spare else None
    with capture(compare=True) as result:
        kernel("planned")(queue(), (8,), (8,), *arguments, global_offset=(5,), g_times_l=True)
    assert rules(result) == ["global-race"] * count
    assert count or "agree" in reason(result)


def test_images_and_samplers_arrive():
    context, layout = queue().context, cl.ImageFormat(cl.channel_order.BGRA, cl.channel_type.UNORM_INT8)
    data = np.arange(64, dtype=np.uint8).reshape(2, 8, 4)
    image = cl.create_image(context, cl.mem_flags.COPY_HOST_PTR, layout, (8, 2), hostbuf=data)
    sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP_TO_EDGE, cl.filter_mode.NEAREST)
    with capture(compare=True) as result:
        kernel("blur")(queue(), (8,), (8,), image, sampler, buffer(range(8)))
    assert "agree" in reason(result)


@pytest.mark.parametrize("is_built_inside", [True, False])
def test_build_options_count(is_built_inside):
    source = "kernel void k(global int *to) { to[get_global_id(0) / SHARE] = get_global_id(0); }"
    for share, expected in (1, []), (2, ["global-race"]):
        early = kernel("k", source, ["-D", f"SHARE={share}"])
        with capture() as result:
            launched = kernel("k", source, ["-D", f"SHARE={share}"]) if is_built_inside else early
            launched(queue(), (8,), (1,), buffer(range(8)))
        assert (rules(result), result.ok) == (expected, not expected)


def test_a_repeat_is_checked_once_unless_every_launch_is_asked_for():
    for every_launch in False, True:
        with capture(every_launch=every_launch) as result:
            scatter = kernel("scatter")
            for at in [0, 1], [1, 0], [0, 0]:
                scatter(queue(), (2,), (1,), buffer(at), buffer([0, 0]))
        assert rules(result) == ["global-race"] * every_launch
        assert every_launch or "not 2 repeats" in reason(result)


def test_other_numbers_make_another_launch_up_to_a_limit(monkeypatch):
    def launched(steps):
        with capture() as result:
            strided, to = kernel("strided"), buffer(range(64))
            for step in steps:
                strided(queue(), (2,), (1,), to, np.int32(step))
        return result

    assert rules(launched([1, 2, 0])) == ["global-race"]
    monkeypatch.setattr(recorder, "MOST_VARIANTS", 2)
    assert reason(launched(range(1, 9))) == "4 launches were replayed, not 4 more that differ only in their numbers"
    monkeypatch.setattr(checker, "VARIANTS_EFFORT", 1)
    assert reason(launched(range(1, 9))) == "one launch was replayed, not 7 more that differ only in their numbers"


def test_a_huge_launch_is_sampled_and_says_so(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_ITEMS", 1 << 12)
    count = 1 << 16

    def launched(at, **settings):
        with capture(**settings) as result:
            kernel("scatter")(queue(), (count,), (64,), buffer(at), buffer(range(count)))
        return result

    assert "sampled: 64 of its 1,024 groups" in reason(launched(range(count)))
    assert rules(launched([*range(count - 1), 0])) == ["global-race"]
    assert reason(launched(range(count), every_group=True)) == "one launch was replayed"


def test_a_local_size_that_the_driver_chose_is_a_guess():
    with capture() as result:
        kernel("by_lane")(queue(), (8,), None, buffer(range(8)))
    assert [(each.level, "the driver chose" in each.guess) for each in result.findings] == [("warning", True)]


def test_results_that_differ_from_the_devices_are_reported():
    source = "kernel void k(global int *to) {\n#ifdef __clang__\nto[1] = 7;\n#else\nto[1] = 8;\n#endif\n}"
    with capture(compare=True) as result:
        kernel("k", source)(queue(), (1,), (1,), buffer([0, 0]))
    assert "to[1] is 7 on the device and 8 in the replay" in result.warnings[0]


def test_a_launch_may_wait_for_an_event_that_is_set_later(monkeypatch):
    monkeypatch.setattr(recorder, "_PATIENCE_SECONDS", 0)
    with capture() as result:
        gate, at, to = cl.UserEvent(queue().context), buffer([0, 1]), buffer([0, 0])
        filled = cl.enqueue_fill_buffer(queue(), at, np.int32(0), 0, 8, wait_for=[gate])
        kernel("scatter")(queue(), (2,), (1,), at, to, wait_for=[filled])
        gate.set_status(cl.command_execution_status.COMPLETE)
    assert rules(result) == ["global-race"]


def test_a_launch_that_the_driver_refuses_raises_as_ever_and_is_not_checked():
    with capture() as result, pytest.raises(cl.LogicError, match="INVALID_WORK_GROUP_SIZE") as raised:
        kernel("by_lane")(queue(), (8,), (3,), buffer(range(8)))
    assert result.kernels == []
    assert not [each for each in raised.traceback if str(each.path).endswith(("hooks.py", "recorder.py"))]


def test_what_cannot_be_replayed_is_skipped():
    built = cl.Program(queue().context, SOURCE).build()
    with capture() as result:
        binary = cl.Program(queue().context, [queue().device], built.binaries).build()
        binary.by_lane(queue(), (1,), (1,), buffer([0]))
        kernel("k", "kernel void k(global int *to) { to[0] = __builtin_popcountl(5); }")(
            queue(), (1,), (1,), buffer([0])
        )
    assert [each.verdict for each in result.kernels] == ["skipped", "skipped"]
    assert "binaries" in result.kernels[0].reason
    assert "__builtin_popcountl" in result.kernels[1].reason


def test_source_that_a_program_assembles_is_traced_to_its_strings():
    def line(width):
        return f"    to[get_global_id(0) / {width}] = get_global_id(0);"

    parts = ["kernel void assembled(global int *to) {", *map(line, [2]), "}"]
    with capture() as result:
        kernel("assembled", "\n".join(parts))(queue(), (8,), (1,), buffer(range(8)))
    assert [written_at(each.span) for each in result.findings] == ["to[get_global_id(0) / {width}]"]


def test_a_race_in_an_elementwise_operation_is_found_in_its_string():
    with capture() as result:
        ElementwiseKernel(queue().context, "int *x", "x[i] = x[(i + 1) % n]")(cl.array.arange(queue(), 99, dtype="i4"))
    (finding,) = result.findings
    assert {written_at(finding.span), written_at(finding.related[0].span)} == {"x[i]", "x[(i + 1) % n]"}


def test_a_generated_kernel_is_listed_once_wherever_it_is_launched():
    add = ElementwiseKernel(queue().context, "int *x, int step", "x[i] += step")
    x = cl.array.to_device(queue(), np.zeros(99, np.int32))
    with capture() as result:
        add(x, 1)
        add(x, 2)
    assert reason(result) == "2 launches were replayed"


def test_pyopencls_own_algorithms_are_clean_and_give_the_same_results():
    keys = np.random.default_rng(0).integers(0, 4, 100).astype(np.int32)
    with capture(compare=True) as result:
        on_device = cl.array.to_device(queue(), keys)
        total = cl.array.sum(on_device[1:] + on_device[:-1]).get()
        (ordered,), _ = RadixSort(queue().context, "int *k", key_expr="k[i]", sort_arg_names=["k"])(
            on_device, key_bits=2
        )
    assert total == (keys[1:] + keys[:-1]).sum()
    assert ordered.get().tolist() == sorted(keys)
    assert (result.ok, result.findings, result.warnings) == (True, [], [])
    assert {"axpbyz", "reduce_kernel_stage1", "scan_lev1", "scan_final_update"} <= {
        each.name for each in result.kernels
    }
    assert all("agree" in each.reason for each in result.kernels)
    assert [each.name for each in result.kernels if "--notes" in each.reason] == ["scan_lev1"]


@pytest.mark.filterwarnings("ignore:Pre-build attribute access")
def test_a_linked_program_is_not_taken_for_a_freed_one_that_had_its_handle():
    parts = (
        "int at(int i) { return i / 2; }",
        "int at(int); kernel void k(global int *to) { to[at(get_global_id(0))]++; }",
    )
    with capture() as result:
        freed = [cl.Program(queue().context, "kernel void k(global int *to) {}").build() for _ in range(4)]
        freed.clear()
        compiled = [cl.Program(queue().context, each).compile() for each in parts]
        cl.link_program(queue().context, compiled).k(queue(), (8,), None, buffer([0] * 8))
    assert rules(result) == ["lost-update"]
