"""Checks `missing-waitcnt` against clang-19: silent on what it emits, and not once a needed wait is dropped.

It also follows every `early-wait` note, which must leave no wait missing. Clang's waits are seldom early, so that is
done again after all their counts are made zero.
"""

import re
import subprocess
import sys
from collections import Counter
from itertools import product
from pathlib import Path

from lanelint.check.file import check_file
from lanelint.config.options import Options

CLANG = "clang-19"
PROCESSORS = ("gfx701", "gfx906", "gfx90a", "gfx1030", "gfx1100", "gfx1200")
ROOT = Path(__file__).parents[1]
SOURCES = [
    *sorted(ROOT.glob("tests/cases/opencl/*.cl")),
    *sorted(ROOT.glob("examples/*.cl")),
    ROOT / "benchmarks/kernels.cl",
]
# The loads that each counter covers. This is kept apart from the product's table on purpose.
_LOADS = {
    "vmcnt|loadcnt": r"(global|flat|buffer|scratch)_(load|atomic.*(glc|RETURN))",
    "lgkmcnt|kmcnt": r"s_(buffer_)?load",
    "lgkmcnt|dscnt": r"ds_(read|load|\w+_rtn)",
}
_FILLER = re.compile(r"\s*($|;|\.|s_wait|s_nop|s_delay|s_clause)")


def compiled(source, processor, level="-O2"):
    command = [CLANG, "-x", "cl", "-cl-std=CL2.0", "-nogpulib", "-target", "amdgcn-amd-amdhsa", f"-mcpu={processor}"]
    command += [level, "-w", "-include", Path(__file__).with_name("amdgcn_library.h"), "-S", source, "-o", "-"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def _registers(text):
    found = re.findall(r"\b([vsa])(?:(\d+)\b|\[(\d+):(\d+)\])", text.partition(";")[0])
    return {(file, n) for file, one, low, high in found for n in range(int(one or low), int(one or high) + 1)}


def _guards_a_load(lines, at):
    """Whether the instruction after this wait is the first to name a register since a load that the wait counts."""
    unseen = _registers(next(line for line in lines[at:] if not _FILLER.match(line)))
    for line in reversed(lines[:at]):
        if re.match(r"\w+:", line):
            return False
        counts = any(re.search(names, lines[at]) and re.match(load, line.strip()) for names, load in _LOADS.items())
        if counts and unseen & _registers(line.partition(",")[0]):
            return True
        unseen -= _registers(line)
    return False


def mutants(text):
    """Each is one function of the text, without one wait."""
    target = re.search(r".*\.amdgcn_target.*", text)[0]
    for function in re.findall(r"^\s*\.type\s+\w+,@function.*?^\.Lfunc_end", text, re.DOTALL | re.MULTILINE):
        lines = [target, *function.splitlines()]
        for at, line in enumerate(lines):
            if re.match(r"\s*s_wait", line) and _guards_a_load(lines, at):
                yield "\n".join([*lines[:at], "; dropped:" + line, *lines[at + 1 :]])


def kernels_in(text):
    report = check_file("compiled.s", Options(notes=True), text.encode())
    assert not report.errors and all(each.verdict != "skipped" for each in report.kernels), report
    return report.kernels


def alarms_in(kernels):
    return sum(each.rule == "missing-waitcnt" for kernel in kernels for each in kernel.findings)


def with_notes_followed(text, kernels):
    """The text with each wait that `early-wait` marks taken out, and what the note asks for put in."""
    notes = [each for kernel in kernels for each in kernel.findings if each.rule == "early-wait"]
    lines, wanted = text.split("\n"), []
    for note in notes:
        lines[note.span.line - 1] = ""
        places = ((label, re.fullmatch(r"put (.*) before this", label.message)) for label in note.related)
        wanted += [(label.span.line - 1, match[1]) for label, match in places if match]
    for at, wait in wanted:
        lines[at] = f"\t{wait}\n{lines[at]}"
    return "\n".join(lines), len(notes)


def main():
    print("processor  functions  waits  alarms  mutants  reported  notes  alarms after them")
    totals = Counter()
    for processor in PROCESSORS:
        counts = Counter()
        for source, level in product(SOURCES, ("-O0", "-O2")):
            text = compiled(source, processor, level)
            kernels = kernels_in(text)
            counts.update(functions=len(kernels), waits=len(re.findall(r"\ts_wait", text)), alarms=alarms_in(kernels))
            for listing in {text, re.sub(r"(cnt\(|s_wait_\w+cnt 0x)[0-9a-f]+", r"\g<1>0", text)}:
                followed, notes = with_notes_followed(listing, kernels_in(listing))
                counts.update(notes=notes, after=alarms_in(kernels_in(followed)) if notes else 0)
            for mutant in mutants(text) if level == "-O2" else ():
                counts.update(mutants=1, reported=bool(alarms_in(kernels_in(mutant))))
        row = "{0:9}  {functions:9}  {waits:5}  {alarms:6}  {mutants:7}  {reported:8}  {notes:5}  {after:17}"
        print(row.format(processor, **counts))
        totals.update(counts)
    share = totals["reported"] / totals["mutants"]
    print(f"alarms {totals['alarms']}; reported {totals['reported']}/{totals['mutants']} mutants ({share:.1%})")
    return int(totals["alarms"] > 0 or totals["after"] > 0 or not totals["notes"] or share < 0.95)


if __name__ == "__main__":
    sys.exit(main())
