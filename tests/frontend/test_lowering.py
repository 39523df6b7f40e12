"""Each kernel in lowering/ against the IR beside it. `lanelint ir FILE` prints the new text."""

from pathlib import Path

import pytest
from support.replaying import lower

from lanelint.model import ir, walk
from lanelint.model.printer import format_kernel

SOURCES = sorted(Path(__file__).with_name("lowering").glob("*.cl"))


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.stem)
def test_expected_ir(path):
    assert format_kernel(lower(path.read_text())) == path.with_suffix(".ir").read_text()


def stores(body):
    kernel = lower(f"kernel void k(global int *a, global int *b, int i) {{ {body} }}")
    return [each.access for each in walk.statements(kernel.body) if isinstance(each, ir.Store)]


@pytest.mark.parametrize(
    ("body", "is_update"),
    [
        ("a[i]++;", True),
        ("a[i + 1] = a[i + 1] * 2;", True),
        ("int old = a[i]; a[i] = old + 1;", True),
        ("a[b[i]] = a[b[i]] + 1;", True),
        ("a[a[i]] = a[a[i]] + 1;", True),
        ("int j = i & 3; a[j] = a[i & 3] - i;", True),
        ("global int *p = &a[b[i]]; *p = a[b[i]] + 1;", True),
        ("int old = a[b[i]]; if (old) a[b[i]] = old - 1;", True),
        ("for (int j = 0; j < i; j++) a[b[j]] = a[b[j]] + 1;", True),
        ("int j = i, old = a[i]; i++; a[j] = old;", True),
        ("a[b[i]] = a[b[i + 1]] + 1;", False),
        ("int old = a[b[i]]; atomic_inc(b + i); a[b[i]] = old + 1;", False),
        ("int old = a[b[i]]; barrier(CLK_GLOBAL_MEM_FENCE); a[b[i]] = old + 1;", False),
        ("for (int j = 0; j < i; j++) a[j] = a[0] + 1;", False),
        ("int j = 0; if (b[0]) j = i; a[j] = a[i] + 1;", False),
        ("int j = 0; if (b[0]) j = i; else a[j] = a[i] + 1;", False),
        ("a[i] = a[i + 1];", False),
        ("a[i] = b[i];", False),
        ("int old = a[i]; i++; a[i] = old;", False),
    ],
)
def test_updates_are_marked(body, is_update):
    assert [access.is_update for access in stores(body)] == [is_update]


@pytest.mark.parametrize(
    ("body", "names", "grain", "is_wild"),
    [
        ("a[i] = 0;", ["a"], 4, False),
        ("*(i ? a : b) = 0;", ["a", "b"], 4, False),
        ("*(global int *)((global short *)a + i) = 0;", ["a"], 2, False),
        ("*(global int *)(long)i = 0;", [], None, True),
    ],
)
def test_accesses_know_their_objects(body, names, grain, is_wild):
    (access,) = stores(body)
    assert ([memory.name for memory in access.objects], access.is_wild) == (names, is_wild)
    assert all(memory.grain == grain for memory in access.objects)
