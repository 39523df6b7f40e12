"""With any one barrier of a correct kernel deleted or weakened to a fence, lanelint agrees with Oclgrind."""

import re
from itertools import pairwise

import numpy as np
import pytest
from support.arguments import LocalBytes
from support.cases import CORRECT
from support.linting import check_source
from support.oclgrind import run_on_oclgrind
from support.replaying import lower

from lanelint.model import ir, walk

MUTATIONS = {"deleted": "(void)(", "weakened": "mem_fence("}
ELEMENTS = 1200


def barrier_lines(case):
    body = lower(case.path.read_text(), case.name).body
    barriers = (each for each in walk.statements(body) if isinstance(each, ir.Barrier) and each.name == "barrier")
    return sorted({each.site.span.line for each in barriers})


def oclgrind_launch(case):
    flags = list(pairwise(case.launch))
    local_size, groups = ([int(n) for n in dict(flags)[flag].split(",")] for flag in ("--local-size", "--num-groups"))
    numbers = dict(value.split("=") for flag, value in flags if flag == "--arg")
    random, arguments = np.random.default_rng(1), {}
    for parameter in case.parameters:
        name = re.findall(r"\w+", parameter)[-1]
        if "*" not in parameter:
            arguments[name] = np.int32(numbers[name])
        elif "local" in parameter:
            arguments[name] = LocalBytes(4 * ELEMENTS)
        else:
            arguments[name] = random.integers(1 << 30, size=ELEMENTS, dtype=np.int32)
    return local_size, np.multiply(local_size, groups).tolist(), arguments


@pytest.mark.parametrize("mutation", MUTATIONS)
@pytest.mark.parametrize(("case", "line"), [(case, line) for case in CORRECT for line in barrier_lines(case)], ids=str)
def test_lanelint_agrees_with_oclgrind(case, line, mutation):
    lines = case.path.read_text().splitlines()
    lines[line - 1], changes = re.subn(r"\bbarrier\(", MUTATIONS[mutation], lines[line - 1])
    assert changes == 1
    source = "\n".join(lines)
    peer = run_on_oclgrind(source, *oclgrind_launch(case), name=case.name)
    report = check_source(source, "--kernel", case.name, *case.launch)
    assert (report.verdicts == ["faulty"]) == (peer.races or peer.diverges), report.out + peer.log[:1000]
