"""What keeps one hard kernel from using up the time of a file."""

import time

import pytest
from support.linting import check_source

from lanelint.check import file as check
from lanelint.load import jobs
from lanelint.model.budget import Budget

SOURCE = """template <int N> __global__ void hard(int *x) { __syncthreads(); x[threadIdx.x] = N; }
__global__ void racy(int *x) { x[0] = threadIdx.x; }
void host(int *x) { hard<1><<<1, 64>>>(x); hard<2><<<1, 64>>>(x); racy<<<1, 64>>>(x); }
"""


def test_a_kernel_that_takes_all_it_gets_leaves_time_for_the_others(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    now, judge = [time.monotonic()], check.check_job

    def greedy(job, deadline):
        result = judge(job, deadline)
        now[0] = deadline + (0.1 if job.kernel.name == "hard" else 1)
        return result

    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(check, "check_job", greedy)
    hard, racy = check_source(SOURCE, name="kernel.cu").kernels
    assert racy["verdict"] == "faulty"
    assert hard["verdict"] == "tested"
    assert "an instance was left out" in hard["reason"]


def test_past_the_budget_of_a_file_each_kernel_gets_one_instance(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert check_source(SOURCE, name="kernel.cu").verdicts == ["proved", "faulty"]
    monkeypatch.setattr(jobs, "BUDGET", Budget(file_steps=0, proved_instance_steps=0))
    hard, racy = check_source(SOURCE, name="kernel.cu").kernels
    assert (hard["verdict"], racy["verdict"]) == ("tested", "faulty")
    assert "the budget for instances" in hard["reason"]


@pytest.mark.parametrize(
    ("head", "middle", "tail", "verdict"),
    [("B", "B", "", "proved"), ("", "B", "B", "proved"), ("", "B", "", "faulty"), ("B", "", "B", "faulty")],
)
def test_the_shortcut_for_pairs_in_a_loop_needs_a_barrier_both_ways(head, middle, tail, verdict, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = f"""#define B barrier(CLK_LOCAL_MEM_FENCE);
    kernel void k(global int *x, int n) {{
        local int t[64];
        int id = get_local_id(0);
        for (int i = 0; i < n; i++) {{
            B
            for (int j = 0; j < n; j++) {{ {head} t[id] = j; {middle} x[id] += t[63 - id]; {tail} }}
            B
        }}
    }}"""
    assert check_source(source, "--local-size", 64, "--num-groups", 1).verdicts == [verdict]
