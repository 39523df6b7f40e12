"""Checks public kernels that use mbarriers or clusters, and mutants of them that each spoil one line.

A mutant drops a wait, an arrival or a fence, adds one to a barrier's count, or flips a wait's parity. It is reported
if it has an error or a warning that the original lacks. CLONES is a pattern such as `clones/{owner}/{name}`.

Usage: pipelines.py [--most N] [--only WORD] [MANIFEST]
"""

import argparse
import csv
import io
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# The first that matches a statement names it.
DROPS = {
    "fence": r"\bfence|_fence|warpgroup_arrive",
    "wait": r"wait|bar\.sync",
    "arrival": r"arrive|expect_bytes|tcgen05.commit",
}
STATEMENT = re.compile(r"\s*(?:if \(.*?\) )?((?:\w+ = )?[\w:.\[\]]+(?: volatile)?(?:<.*>)? ?\(.*\));\s*(?://.*)?")
COUNT = re.compile(r"\b\w*init\w*\(.*(?=\);)")
PARITY = re.compile(r"\b\w*wait\w*\(.*,(.*?)\);")


def kernel_lines(lines):
    """The numbers of those inside a kernel's body."""
    is_inside, depth = False, 0
    for number, line in enumerate(lines):
        is_inside |= "__global__" in line
        if is_inside and depth:
            yield number
        depth += (line.count("{") - line.count("}")) * is_inside
        is_inside &= bool(depth) or "}" not in line


def mutants(text):
    lines = text.split("\n")
    for number in kernel_lines(lines):
        line, changes = lines[number], {}
        if not (statement := STATEMENT.fullmatch(line)) or "cp.async.wait" in line:
            continue
        if kind := next((name for name, pattern in DROPS.items() if re.search(pattern, statement[1])), None):
            changes[kind] = line.replace(statement[1], "(void)0")
        elif count := COUNT.search(statement[1] + ";"):
            changes["count"] = line.replace(count[0], count[0] + " + 1") if "profiler" not in line else line
        if kind == "wait" and "asm" not in line and (parity := PARITY.search(line)):
            changes["parity"] = f"{line[: parity.start(1)]} ({parity[1]}) ^ 1{line[parity.end(1) :]}"
        for kind, changed in changes.items():
            if changed != line:
                yield kind, number + 1, line.strip(), "\n".join([*lines[:number], changed, *lines[number + 1 :]])


def check(tree, path, text=None):
    """The verdicts and the alarms, in a copy of the tree."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(tree, folder, dirs_exist_ok=True)
        if text:
            Path(folder, path).write_text(text)
        command = [sys.executable, "-m", "lanelint", "check", "--no-cache", "--output-format", "json", path]
        report = json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=False).stdout)
    alarms = [each for each in report["findings"] if each["level"] != "note"]
    return [each["verdict"] for each in report["kernels"]], {(each["rule"], each["line"]) for each in alarms}


def export(row, folder):
    tree = Path(folder, row["repository"])
    if not tree.exists():
        owner, name = row["repository"].split("/")
        command = ["git", "-C", os.environ["CLONES"].format(owner=owner, name=name), "ls-tree", "-r", "--name-only"]
        names = subprocess.check_output([*command, row["commit"]], text=True).splitlines()
        sources = [each for each in names if each.endswith((".cu", ".cuh", ".h", ".hpp", ".cpp"))]
        archive = subprocess.check_output([*command[:3], "archive", row["commit"], *sources])
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(tree, filter="data")
        (tree / ".git").mkdir()
    return tree


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", nargs="?", default=Path(__file__).with_suffix(".tsv"))
    parser.add_argument("--most", type=int, default=1000, help="mutants of each file, drawn at random")
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    with Path(options.manifest).open() as file:
        rows = [each for each in csv.DictReader(file, delimiter="\t") if options.only in each["path"]]
    verdicts, made, reported = Counter(), Counter(), Counter()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        work = []
        for row in rows:
            tree, path = export(row, folder), row["path"]
            every = list(mutants((tree / path).read_text()))
            drawn = random.Random(path).sample(every, min(options.most, len(every)))
            runs = [(each[:3], pool.submit(check, tree, path, each[3])) for each in drawn]
            work.append((path, pool.submit(check, tree, path), runs))
        for path, original, runs in work:
            own, alarms = original.result()
            verdicts.update(own)
            print(path, *own, *(f"{rule}:{line}" for rule, line in sorted(alarms)), flush=True)
            for (kind, line, text), run in runs:
                is_reported = bool(run.result()[1] - alarms)
                made[kind], reported[kind] = made[kind] + 1, reported[kind] + is_reported
                if not is_reported:
                    print(f"    missed {kind} on line {line}: {text}", flush=True)
    print(f"analysed {verdicts.total() - verdicts['skipped']} of {verdicts.total()} kernels")
    print(", ".join(f"{kind} {reported[kind]}/{count}" for kind, count in sorted(made.items())))
    print(f"reported {reported.total()} of {made.total()} mutants")


if __name__ == "__main__":
    main()
