"""Times whole projects uncached and cached, and shows how the cost grows with the files and the kernels in a file.

Usage: projects.py [--every N] [--reports FOLDER] [TREE ...]
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path

from lanelint.config.options import Options
from lanelint.frontend import limits
from lanelint.project.cache import Cache
from lanelint.project.files import find_files
from lanelint.project.runs import check_files
from lanelint.reports import json_report

KERNEL = """kernel void sum{0}(global float *x, global float *sums) {{
    local float part[256];
    int id = get_local_id(0);
    part[id] = x[get_global_id(0)] + {0};
    for (int half_ = 128; half_; half_ /= 2) {{
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < half_) part[id] += part[id + half_];
    }}
    if (id == 0) sums[get_group_id(0)] = part[0];
}}
"""


def check_tree(tree, every, cache):
    """With one worker, so that the time between two results is that of one file."""
    os.chdir(tree)
    moments = [time.monotonic()]
    files = dict.fromkeys(sorted(find_files(["."]))[::every], Options(configurations=limits.CONFIGURATIONS))
    report = check_files(files, 1, Cache(cache / tree.name), lambda: moments.append(time.monotonic()))
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10
    return [end - start for start, end in pairwise(moments)], megabytes, report


def time_trees(trees, every, reports):
    with (
        tempfile.TemporaryDirectory() as cache,
        ProcessPoolExecutor(mp_context=get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        arguments = trees, [every] * len(trees), [Path(cache)] * len(trees)
        first, again = list(pool.map(check_tree, *arguments)), list(pool.map(check_tree, *arguments))
    print("| Project | Files | Kernels | Analysed | Proved | Faulty | Median | Uncached | Cached | Worker |")
    for tree, (seconds, megabytes, report), (cached, _, _) in zip(trees, first, again, strict=True):
        verdicts = Counter(each.verdict.value for each in report.kernels)
        counts = f"{verdicts.total()} | {verdicts.total() - verdicts['skipped']} | {verdicts['proved']}"
        times = f"{statistics.median(seconds):.2f} s | {sum(seconds):.0f} s | {sum(cached):.1f} s"
        print(f"| {tree.name} | {len(seconds)} | {counts} | {verdicts['faulty']} | {times} | {megabytes} MB |")
        if reports:
            (reports / f"{tree.name}.json").write_text(json_report.render(report), encoding="utf-8")
    uncached, cached = ([each for seconds, _, _ in runs for each in seconds] for runs in (first, again))
    print(f"median {statistics.median(uncached):.2f} s a file; cached {sum(uncached) / sum(cached):.0f} times faster")


def seconds_for(files, kernels):
    with tempfile.TemporaryDirectory() as folder:
        for file in range(files):
            text = "".join(KERNEL.format(file * kernels + each) for each in range(kernels))
            Path(folder, f"{file}.cl").write_text(text, encoding="ascii")
        start = time.monotonic()
        command = [sys.executable, "-m", "lanelint", "check", "--no-cache", "--jobs", "1", folder]
        subprocess.run(command, check=True, capture_output=True)
        return time.monotonic() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trees", nargs="*", type=lambda path: Path(path).resolve())
    parser.add_argument("--every", type=int, default=1, help="check only one file in this many")
    parser.add_argument("--reports", type=Path, help="a folder for each project's JSON report")
    options = parser.parse_args()
    if options.trees:
        time_trees(options.trees, options.every, options.reports)
    else:
        print(f"ten times the files: {seconds_for(200, 1) / seconds_for(20, 1):.1f} times the time")
        print(f"ten times the kernels: {seconds_for(1, 200) / seconds_for(1, 20):.1f} times the time")
