"""One cause is one finding, and two causes are two."""

from pathlib import Path

import pytest
from support.linting import check, check_source, lanelint

BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"


def kernel(*lines, flags="--local-size 64 --num-groups 1", arrays="a[64], b[64]"):
    """The given lines start at line 4."""
    head = f"// lanelint: {flags}\nkernel void k(global int *g, global int *h) {{\n"
    return head + "\n".join([f"local int {arrays}; int l = get_local_id(0), y = get_local_id(1);", *lines, "}\n"])


def gist(report):
    return [(each["rule"], sorted({at["line"] for at in (each, *each["related"])})) for each in report.findings]


MIRROR = "a[l] = g[l];", "b[l] = h[l];", "h[l] = b[63 - l];", "g[l] = a[63 - l];"
TWICE = "a[l] = g[l];", "g[l] = a[63 - l];", "b[l] = h[l];", "h[l] = b[63 - l];"
STAGED = "a[l] = l;", "b[l] = l;", BARRIER
TOO_LARGE = kernel(*STAGED, "g[get_group_id(0) * 64 + l] = l;", flags="--local-size 128 --num-groups 2")
CASES = {
    "one missing barrier": (kernel(*MIRROR), [("local-race", [4, 5, 6, 7])]),
    "two missing barriers": (kernel(*TWICE), [("local-race", [4, 5]), ("local-race", [6, 7])]),
    "two exchanges through one array": (
        kernel("a[l] = g[l];", "g[l] = a[63 - l];", "a[l] = h[l];", "h[l] = a[l ^ 33];"),
        [("local-race", [4, 5, 7]), ("local-race", [5, 6]), ("local-race", [6, 7])],
    ),
    "steps in lockstep, and a read that does not wait for them": (
        kernel("a[l] = g[l];", BARRIER, "if (l < 2) a[l] += a[l + 2];", "if (l < 1) a[l] += a[l + 1];", "g[l] = a[0];"),
        [("lockstep-assumption", [6, 7]), ("local-race", [6, 7, 8])],
    ),
    "one fence": (
        kernel(*MIRROR[:2], "mem_fence(CLK_LOCAL_MEM_FENCE);", *MIRROR[2:]),
        [("fence-not-barrier", [4, 5, 6, 7, 8])],
    ),
    "two lost updates": (kernel("g[0] += l;", "h[0] += l;"), [("lost-update", [4]), ("lost-update", [5])]),
    "too large": (TOO_LARGE, [("out-of-bounds", [4, 5, 7])]),
    "too large, and a missing barrier": (
        kernel(
            "a[l] = l;",
            "b[l] = l;",
            "g[l] = b[127 - l];",
            flags="--local-size 128 --num-groups 1",
            arrays="a[64], b[128]",
        ),
        [("out-of-bounds", [4]), ("local-race", [5, 6])],
    ),
    "too small": (
        kernel(*STAGED, "g[l] = a[63 - l];", "h[l] = b[63 - l];", flags="--local-size 32 --num-groups 1"),
        [("uninitialized-read", [7, 8])],
    ),
    "too wide": (
        kernel(
            "a[y][l] = l;", "b[y][l] = l;", flags="--local-size 32,8 --num-groups 1,1", arrays="a[16][16], b[16][16]"
        ),
        [("local-race", [4, 5])],
    ),
    "two wrong indices": (kernel("a[l + 1] = l;", "b[l + 9] = l;"), [("out-of-bounds", [4]), ("out-of-bounds", [5])]),
    "two arrays left unwritten": (
        kernel("if (l < 50) a[l] = l;", "if (l > 3) b[l] = l;", BARRIER, "g[l] = a[l];", "h[l] = b[l];"),
        [("uninitialized-read", [7]), ("uninitialized-read", [8])],
    ),
    "no local atomics": (
        kernel(*STAGED, "atomic_inc(a);", "atomic_inc(b);", "atomic_dec(a);", flags="--local-size 64 --target gts-250"),
        [("unsupported-atomic", [7, 8, 9])],
    ),
    "one branch around two barriers": (
        kernel(
            "if (l < 9 * get_group_id(0) + 1) {",
            BARRIER,
            "} else {",
            BARRIER,
            "}",
            flags="--local-size 64 --num-groups 2",
        ),
        [("divergent-barrier", [4, 5, 7])],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_findings_follow_causes(name):
    source, expected = CASES[name]
    assert gist(check_source(source)) == expected


@pytest.mark.parametrize(
    ("body", "count"),
    [("if (l < 20) { SHUFFLE(0) SHUFFLE(1) }", 1), ("if (l < 20) { SHUFFLE(0) } if (l < 9) { SHUFFLE(1) }", 2)],
)
def test_shuffles_are_joined_by_their_branch(body, count):
    for at in 0, 1:
        body = body.replace(f"SHUFFLE({at})", f"\nd[l + {32 * at}] = __shfl_down_sync(__activemask(), l, 4);\n")
    source = (
        f"// lanelint: --local-size 32 --num-groups 1\n__global__ void k(int *d) {{ int l = threadIdx.x;\n{body} }}"
    )
    assert check_source(source, name="k.cu").rules == ["sync-mask"] * count


def test_one_return_before_many_barriers_is_one_note():
    source = "// lanelint: --local-size 64\n__global__ void k() {\nif (threadIdx.x > 9) return;\n"
    report = check_source(source + "__syncthreads();\n" * 3 + "}", "--notes", name="k.cu")
    assert gist(report) == [("divergent-barrier", [3, 4, 5, 6])]


def ignoring(source, line, rule):
    lines = source.split("\n")
    lines[line - 1] += f"  // lanelint: ignore[{rule}]"
    return "\n".join(lines)


@pytest.mark.parametrize(("line", "left"), [(4, [5, 6]), (5, [4, 7]), (6, [4, 7]), (7, [5, 6])])
def test_an_ignore_hides_no_race_on_another_array(line, left):
    report = check_source(ignoring(kernel(*MIRROR), line, "local-race"), "--notes")
    assert gist(report) == [("local-race", left)]
    (finding,) = report.findings
    assert (finding["kernel"], finding["witness"]["address"]["object"]) == ("k", "a" if 4 in left else "b")
    assert "--local-size 64" in finding["witness"]["command"]


def test_an_ignore_at_any_use_covers_a_missing_feature():
    assert check_source(ignoring(CASES["no local atomics"][0], 9, "unsupported-atomic")).findings == []


def test_turning_a_rule_off_leaves_the_parts_of_other_rules():
    assert gist(check_source(TOO_LARGE, "--ignore", "out-of-bounds")) == [("global-race", [7])]


def test_one_barrier_mends_a_joined_finding():
    check_source(kernel(*MIRROR), "--fix")
    assert Path("kernel.cl").read_text().count("barrier(") == 1
    assert check("kernel.cl").verdicts == ["proved"]


def test_what_an_ignore_leaves_is_still_fixed():
    assert check_source(ignoring(kernel(*MIRROR), 6, "local-race"), "--fix").findings == []


def test_a_race_that_is_lockstep_on_wider_waves_is_one_finding():
    (finding,) = check_source(kernel("a[l] = l;", "g[l] = a[63 - l];"), "--target", "gfx906,sm_90").findings
    assert (finding["rule"], sorted(finding["targets"])) == ("local-race", ["gfx906", "sm_90"])


HELPERS = """// lanelint-file: --local-size 64 --num-groups 1
#define ME get_local_id(0)
void put(local int *t) { t[ME] = ME; }
int take(local int *t) { return t[63 - ME]; }
int both(local int *t) { put(t); return take(t); }
kernel void one(global int *g) { local int a[64]; g[ME] = both(a); }
kernel void two(global int *g) { local int b[64]; g[ME] = both(b); }
kernel void own(global int *g) { local int c[64]; put(c); g[ME] = take(c); }
"""


def test_a_helpers_fault_is_printed_once_and_stays_with_each_kernel_in_json():
    assert [each["kernel"] for each in check_source(HELPERS).findings] == ["one", "two", "own"]
    for style in "full", "concise":
        out = lanelint("check", "kernel.cl", "--output-format", style).out
        assert out.count("error[local-race]") == 2
        assert "kernels one and two" in out
        assert "kernel own" in out
        assert "3 faulty. 2 errors." in out


def test_an_early_read_and_an_early_overwrite_lack_a_barrier_each():
    source = """kernel void k(global float *x) {
        local float tile[256];
        int l = get_local_id(0);
        tile[l] = x[l];
        float other = tile[255 - l];
        tile[l] = other;
    }"""
    assert [(each["rule"], each["line"]) for each in check_source(source).findings] == [
        ("local-race", 5),
        ("local-race", 6),
    ]
    assert check_source(source.replace("float other", "barrier(1); float other")).rules == ["local-race"]


def test_a_race_within_one_trip_is_not_put_down_to_the_next():
    source = """kernel void k(global float *x, int n) {
        local float tile[64];
        for (int t = 0; t < n; t++) {
            tile[get_local_id(0)] = x[t];
            for (int i = 0; i < 64; i++) x[n + get_global_id(0)] += tile[i];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }"""
    (finding,) = check_source(source, "--local-size", 64).findings
    assert finding["explanation"].startswith("no barrier lies between these accesses")


def test_a_race_that_only_other_inputs_show_is_not_hidden_by_one_on_the_same_array():
    source = """kernel void k(global int *g, int n) {
        local int a[256]; int l = get_local_id(0);
        a[l] = g[l];
        g[l] = a[255 - l];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = l; i < n; i += 256) for (int j = 0; j < 20 * n; j++) a[l] += g[256 + (a[l] & 7)];
        barrier(CLK_LOCAL_MEM_FENCE);
        a[l] = n;
        g[l] = a[l ^ 128];
    }"""
    assert gist(check_source(source)) == [("local-race", [3, 4]), ("local-race", [8, 9])]


def test_offsets_that_do_not_rise_hide_no_race_in_local_memory():
    source = """kernel void k(global int *out, global const int *starts) {
        local int a[256]; int l = get_local_id(0), b = get_group_id(0);
        if (l == 0) out[starts[b]] = b;
        for (int m = starts[b] + 1; m < starts[b + 1]; m++) {
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
            a[l] = out[m - 1] + l;
            if (l == 0) out[m] = a[255];
        }
    }"""
    assert check_source(source).rules == ["local-race"]


def test_a_flag_that_is_polled_by_an_atomic_update_lacks_the_fence_of_its_setter():
    source = """__global__ void k(volatile int *carry, int *ready) {
        int b = blockIdx.x, before = 0;
        if (threadIdx.x) return;
        if (b > 0) { while (atomicAdd(ready + b - 1, 0) == 0) {} __threadfence(); before = carry[b - 1]; }
        carry[b] = before + 1;
        atomicExch(ready + b, 1);
    }"""
    (finding,) = check_source(source, name="kernel.cu").findings
    assert "is set with no fence before it" in finding["message"]
    assert 6 in [each["line"] for each in finding["related"]]


def test_a_divergence_across_trips_points_at_the_continue():
    source = """kernel void k(global float *x) {
        for (int i = 0; i < 4; i++) {
            if (get_local_id(0) == i) continue;
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }"""
    (finding,) = check_source(source).findings
    assert [each["line"] for each in finding["related"]] == [3]
