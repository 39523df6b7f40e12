"""Each clause of the contract excuses what it should, and nothing else."""

import pytest
from support.cases import CONTRACT_CASES, differences, for_each
from support.linting import check_source, lanelint

from lanelint.load import jobs
from lanelint.model.budget import Budget

PITCHED = """kernel void k(global float *out, int pitch, int w) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < w) out[y * pitch + x] = x + y;
}"""
SEARCH = (
    "kernel void k(global int *at, global const int *keys, int key) { int i = get_global_id(0); if (TEST) *at = i; }"
)
SCATTER = "kernel void k(global int *out, global const int *idx) { out[idx[get_global_id(0)]] += 1; }"


@for_each(CONTRACT_CASES)
def test_a_case_gets_what_its_comments_mark(case):
    assert differences(case) == []


@pytest.mark.parametrize(
    ("test", "verdict"), [("keys[i] == key", "tested"), ("keys[i] > key", "faulty"), ("!keys[i]", "faulty")]
)
def test_only_a_search_has_one_match(test, verdict):
    assert check_source(SEARCH.replace("TEST", test)).verdicts == [verdict]


def test_an_excused_fault_is_a_note_that_names_its_clause():
    findings = check_source(SEARCH.replace("TEST", "keys[i] == key"), "--notes").findings
    assert {each["level"] for each in findings} == {"note"}
    assert any("one work-item matches" in each["message"] for each in findings)


def test_a_spent_budget_excuses_nothing(monkeypatch):
    monkeypatch.setattr(jobs, "BUDGET", Budget(triage_steps=0))
    (kernel,) = check_source(SEARCH.replace("TEST", "keys[i] == key")).kernels
    assert kernel["verdict"] == "tested"
    assert "undecided, since the budget ran out" in kernel["reason"]


@pytest.mark.parametrize(("index", "verdict"), [("255 - t", "faulty"), ("t", "proved")])
def test_a_group_that_writes_half_of_its_row_is_no_excuse(index, verdict):
    source = """kernel void k(global float *rows) {
        global float *row = rows + get_group_id(0) * 256;
        int t = get_local_id(0);
        row[t] = 2 * row[INDEX];
    }"""
    assert check_source(source.replace("INDEX", index)).verdicts == [verdict]


def test_a_race_that_no_input_bears_on_needs_no_budget_to_stand(monkeypatch):
    monkeypatch.setattr(jobs, "BUDGET", Budget(triage_steps=0))
    source = """kernel void k(global int *out, int n) {
        local int a[256]; int l = get_local_id(0);
        if (n > 1) { a[l] = out[l]; out[l] = a[255 - l]; }
    }"""
    assert check_source(source).verdicts == ["faulty"]


def test_a_shift_count_is_below_the_width():
    source = """kernel void k(global uint *out, int bits) {
        uint i = get_global_id(0), rest = i, other = 0;
        if (i >= 1u << bits) return;
        for (int b = 0; b < bits; b++, rest >>= 1) other = other << 1 | rest & 1;
        out[other] = i;
    }"""
    (kernel,) = check_source(source).kernels
    assert kernel["verdict"] == "proved"
    assert "bits <= 31" in kernel["assumptions"]


def test_strict_is_the_empty_catalogue():
    assert check_source(PITCHED).verdicts == ["proved"]
    assert check_source(PITCHED, "--strict").verdicts == ["faulty"]


@pytest.mark.parametrize("flags", [(), ("--strict", "--local-size", "64", "--num-groups", "4")])
def test_a_list_may_be_declared_distinct(flags):
    (finding,) = check_source(SCATTER).findings
    assert finding["level"] == "warning"
    assert "--assume 'distinct(idx)'" in finding["message"]
    assert check_source(SCATTER, "--assume", "distinct(idx)", *flags).verdicts == ["proved"]


def test_a_declared_order_that_names_no_buffer_is_reported():
    assert "distinct(other)" in check_source(SCATTER, "--assume", "distinct(other)").err


def test_a_proof_for_one_grid_only_is_no_proof():
    source = "kernel void k(global int *a) { int g = get_group_id(0); if (get_local_id(0) == 0) a[g % 1000] = g; }"
    (kernel,) = check_source(source).kernels
    assert kernel["verdict"] == "tested"
    assert "but for any number it could not be proved" in kernel["reason"]
    assert check_source(source, "--num-groups", "1000").verdicts == ["proved"]


def test_a_rank_in_the_grid_says_nothing_of_its_shape():
    source = """#include <cooperative_groups.h>
    __global__ void k(const float *in, float *out) {
        float v = in[cooperative_groups::this_grid().thread_rank()];
        if (cooperative_groups::this_thread_block().thread_rank() == 0) out[blockIdx.x] = v;
    }"""
    assert check_source(source, name="k.cu").findings == []


def test_the_stages_can_be_printed():
    check_source(PITCHED)
    out = lanelint("ir", "kernel.cl", "--facts", "--contract", "--obligations", "--local-size", "16,16").out
    assert "facts:\n    --target portable\n    --local-size 16,16\n" in out
    assert "may assume pitch >= w\n" in out
    assert "proved that work-items do not race on `out` at line 3, assuming pitch >= w\n" in out


@pytest.mark.parametrize(("cell", "verdict"), [("get_global_id(1)", "proved"), ("get_group_id(0)", "faulty")])
def test_a_guard_on_an_id_that_nothing_uses_handles_no_rest(cell, verdict):
    source = """kernel void k(global int *sums, int width) {
        local int part[64]; int l = get_local_id(0);
        if (get_global_id(0) >= width) return;
        part[l] = l;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l == 0) atomic_add(sums + CELL, part[0]);
    }"""
    assert check_source(source.replace("CELL", cell)).verdicts == [verdict]


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("if (atomic_add(&seen[key[i]], 1) < 4) out[key[i]] = i;", "faulty"),
        ("if (atomic_xchg(&seen[key[i]], 1) == 0) out[key[i]] = i;", "tested"),
        ("if (key[i] != key[i + 1]) seen[i] = 1; out[key[i]] = i;", "faulty"),
        ("if (key[i] != key[i + 1]) out[key[i]] = i;", "tested"),
        ("atomic_inc(&seen[key[i]]); out[key[i]] = i;", "tested"),
        ("atomic_inc(seen); out[key[i]] = i;", "proved"),
    ],
)
def test_a_list_whose_repeats_the_kernel_expects_is_not_taken_to_be_distinct(body, verdict):
    source = "kernel void k(global int *out, global int *seen, global const int *key) { int i = get_global_id(0); %s }"
    assert check_source(source % body).verdicts == [verdict]


@pytest.mark.parametrize(("last", "verdict"), [("", "faulty"), ("barrier(CLK_LOCAL_MEM_FENCE);", "proved")])
def test_a_loop_that_steps_by_the_group_makes_several_trips(last, verdict):
    source = """kernel void k(global float *x) {
        local float s[1024]; int l = get_local_id(0);
        for (int i = l; i < 1024; i += get_local_size(0)) {
            s[l] = i; barrier(CLK_LOCAL_MEM_FENCE); x[get_group_id(0) * 1024 + i] = s[l ^ 1]; LAST }
    }"""
    assert check_source(source.replace("LAST", last)).verdicts == [verdict]
