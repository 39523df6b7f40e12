"""The cache rechecks only the kernels that an edit reaches, and says what a check without it says."""

import json
import os
import random
import re
from pathlib import Path

import pytest
from support import samples
from support.linting import lanelint
from support.samples import write

from lanelint.check import file as checking
from lanelint.check import memory
from lanelint.load import jobs
from lanelint.model.budget import Budget
from lanelint.project import cache

# Each `<a|b>` is a place where an edit chooses anew. Between them, the kernels' results name lines in every way.
OPENCL = {
    "a.cl": """#include "h.h"
#define STEP <1|0>
int across(local int *t, int i) { return t[<63 - i|i>]; }
<|// lanelint: --local-size 32>
kernel void swap(global int *x) {
    local int t[64];
    int i = get_local_id(0);
    t[i] = i;
    <mem_fence|barrier>(CLK_LOCAL_MEM_FENCE);
    x[get_global_id(0)] = across(t, i); <|// lanelint: ignore[fence-not-barrier]>
}
kernel void strided(global int *x) {
#ifdef NEVER
    x[0] = 0;
#endif
    put(x, get_global_id(0) * STEP);
}
kernel void parted(global int *x) {
    if (get_local_id(0) % <2|1>)
        barrier(CLK_GLOBAL_MEM_FENCE);
}
kernel void guessed(global int *x) {
    x[get_global_id(0) / <WIDTH|1>] = get_global_id(0);
}
kernel void unproved(global int *x, global ulong *p) {
    ((global int *)p[0])[get_global_id(0)] = <1|2>;
}
""",
    "h.h": "void put(global int *x, int at) {\n    x[at] = <get_global_id(0)|1>;\n}\n",
    "lanelint.toml": "<|notes = true>\n<|||local-size = 64>\n",
}
CUDA = {
    "a.cu": """#include "h.h"
__global__ void asserted(int *x, int n) {
    assert(n > <0|1>);
    put(x, threadIdx.x * n);
}
template <int N> __global__ void instances(int *x) {
    __shared__ int t[64];
    t[threadIdx.x] = x[0];
    <__syncthreads();|>
    x[1 + threadIdx.x] = t[63 - threadIdx.x] + <0|N>;
}
void host(int *x) {
    instances<1><<<1, <64|32>>>>(x);
    instances<2><<<1, <64|16>>>>(x);
}
""",
    "h.h": "__device__ void put(int *x, int at) {\n    x[at / <1|2>] = threadIdx.x;\n}\n",
}
RACY = "kernel void k{0}(global int *x) {{\n    x[get_local_id(0) * {1}] = get_local_id(0);\n}}\n"


def check(*flags):
    return lanelint("check", "--jobs", 1, "--timeout", 3600, "--output-format", "json", *flags)


@pytest.fixture
def checked(monkeypatch):
    """The kernel of each job that the engines were run on."""
    monkeypatch.delenv("LANELINT_CACHE_DIR", raising=False)
    names, check_job = [], checking.check_job
    monkeypatch.setattr(checking, "check_job", lambda job, at: names.append(job.kernel.name) or check_job(job, at))
    return names


class Edited:
    """Files whose choices are made anew, and between whose lines others come and go."""

    def __init__(self, templates, seed):
        self._random = random.Random(seed)
        self._parts = {name: re.split(r"<([^<>]*\|[^<>]*)>", text) for name, text in templates.items()}
        self._chosen = {(name, at): 0 for name, parts in self._parts.items() for at in range(1, len(parts), 2)}

    def edit(self):
        place = self._random.choice(list(self._chosen))
        self._chosen[place] += 1
        for name, parts in self._parts.items():
            choices = [each.split("|") if at % 2 else [each] for at, each in enumerate(parts)]
            text = "".join(each[self._chosen.get((name, at), 0) % len(each)] for at, each in enumerate(choices))
            write(name, "".join("\n" * self._random.choice((0, 0, 0, 1, 9)) + each for each in text.splitlines(True)))


@pytest.mark.parametrize(("templates", "edits"), [(OPENCL, 10), (CUDA, 4)], ids=["opencl", "cuda"])
def test_a_cached_report_is_that_of_a_new_check(checked, templates, edits):
    files, spared = Edited(templates, seed=1), 0
    for _ in range(int(os.environ.get("LANELINT_EXAMPLES", edits))):
        files.edit()
        start, cached = len(checked), check()
        middle, fresh = len(checked), check("--no-cache")
        assert cached == fresh
        assert not re.search(r"\d{25}", cached.out), "a stand-in for a line is left"
        spared += (len(checked) - middle) - (middle - start)
    assert spared >= edits // 2


def test_an_edit_rechecks_its_kernel_alone(checked):
    write("a.cl", "".join(RACY.format(at, at % 2) for at in range(4)))
    check()
    checked.clear()
    write("a.cl", "\n\n" + "".join(RACY.format(at, at % 2 + (at == 2)) + "\n" for at in range(4)))
    done = check()
    assert (checked, done.verdicts) == (["k2"], ["faulty", "proved", "proved", "proved"])
    (race,) = done.findings
    assert [race["line"], *(each["line"] for each in race["witness"]["work_items"])] == [4, 4, 4]


def test_the_line_in_a_reason_moves_with_its_kernel(checked):
    unread = "__global__ void unread(int *x) {\n    library::sort(x);\n    x[threadIdx.x] = 1;\n}\n"
    lines = []
    for blank in "", "\n":
        write("k.cu", blank + unread)
        lines += re.findall(r"line (\d+)", check().kernels[0]["reason"])
    assert lines == ["2", "3"]


def test_a_recalled_result_still_uses_its_ignore(checked):
    source = RACY.format(0, 0).replace(";", "; // lanelint: ignore[global-race]")
    for text in source, "\n" + source:
        write("a.cl", text)
        assert check("--notes").rules == []
    assert checked == ["k0"]


def test_the_search_for_fixes_is_not_repeated(checked):
    write("a.cl", samples.RACY)
    first = check("--output-format", "sarif")
    checked.clear()
    assert (check("--output-format", "sarif"), checked) == (first, [])
    assert json.loads(first.out)["runs"][0]["results"][0]["fixes"]


def instances(body):
    launches = " ".join(f"k<{each}><<<1, 64>>>(x);" for each in (1, 2, 3))
    return f"template <int N> __global__ void k(int *x) {{ {body} }}\nvoid host(int *x) {{ {launches} }}\n"


def test_instances_with_the_same_code_share_a_check(checked):
    write("a.cu", instances("constexpr int step = N % 2; x[threadIdx.x * step] = threadIdx.x;"))
    (race,) = check("--no-cache").findings
    assert (checked, "--instance 1" in race["witness"]["command"]) == (["k", "k"], True)


def test_a_recalled_result_counts_against_the_budget_of_the_file(checked, monkeypatch):
    monkeypatch.setattr(jobs, "BUDGET", Budget(file_steps=0, proved_instance_steps=0))
    for lines in range(2):
        write("a.cu", "\n" * lines + instances("x[threadIdx.x] = N;"))
        assert "the budget for instances" in check().kernels[0]["reason"]
    assert checked == ["k"]


def test_the_oldest_entries_go_but_no_file_of_the_users(checked, monkeypatch):
    write("a.cl", RACY.format(0, 1))
    check("a.cl")
    (oldest,) = Path(".lanelint_cache").glob("[!.]*")
    users = write(".lanelint_cache/" + "0" * 64, "mine")
    for at, path in enumerate((users, oldest)):
        os.utime(path, (at, at))
    monkeypatch.setattr(cache, "_FOLDER_BYTES", oldest.stat().st_size * 3 // 2)
    Path("a.cl").rename("b.cl")
    check("b.cl")
    assert (oldest.exists(), users.exists(), len(list(users.parent.glob("[!.]*")))) == (False, True, 2)


def test_edits_do_not_make_an_entry_grow_for_ever(checked, monkeypatch):
    monkeypatch.setattr(memory, "_SPARE_JOBS", 1)
    for step in 1, 2, 1, 3, 2:
        write("a.cl", RACY.format(0, step))
        check()
    assert len(checked) == 4
