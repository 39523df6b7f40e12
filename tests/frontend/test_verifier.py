"""The verifier accepts what the front ends make, and rejects each way of breaking it."""

from dataclasses import replace

import pytest
from support.replaying import lower

from lanelint.frontend import passes
from lanelint.model import ir, walk
from lanelint.model.scalars import BOOL, FLOAT, INT, LONG, POINTER, UINT
from lanelint.model.verifier import InvalidKernel, verify

SOURCE = """
kernel void k(global int *out, int n) {
    for (int i = 0; i < n; i++) out[i] = out[n] + atomic_add(out, 1) + work_group_reduce_add(i);
}"""
ONE, HALF, TRUE = ir.Const(1, INT), ir.Const(0.5, FLOAT), ir.Const(1, BOOL)


def first(kernel, kind):
    return next(each for each in walk.statements(kernel.body) if isinstance(each, kind))


def rejection(kernel):
    with pytest.raises(InvalidKernel) as error:
        verify(kernel)
    return str(error.value)


@pytest.fixture
def kernel():
    kernel = lower(SOURCE, version=200)
    verify(kernel)
    return kernel


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        (ir.Apply("add", (ONE, ir.Const(1, UINT)), INT), "no `add` from [int, uint]"),
        (ir.Apply("add", (ONE, ONE), LONG), "no `add`"),
        (ir.Apply("add", (ONE,), INT), "no `add`"),
        (ir.Apply("xor", (HALF, HALF), FLOAT), "no `xor`"),
        (ir.Apply("lt", (ONE, ONE), INT), "no `lt`"),
        (ir.Apply("select", (ONE, ONE, ONE), INT), "no `select`"),
        (ir.Apply("bitcast", (HALF,), LONG), "no `bitcast`"),
        (ir.Apply("sqrt", (ONE,), INT), "no `sqrt`"),
        (ir.Apply("invented", (HALF,), FLOAT), "no `invented`"),
        (ir.Apply("neg", (ir.Const(1 << 31, INT),), INT), "2147483648 is no int"),
        (ir.Var("", INT), "never set"),
        (ir.Argument("m", INT), "no argument `m`"),
        (ir.Query(ir.Ask.LOCAL_ID, 3), "no dimension 3"),
        (ir.Offset(ONE, ONE, 4), "added to a int"),
        (ir.Offset(ir.Const(0, POINTER), HALF, 4), "index is a float"),
    ],
)
def test_bad_expressions(kernel, expression, words):
    first(kernel, ir.Loop).body.append(ir.Assign(ir.Var("x", expression.type), expression))
    assert words in rejection(kernel)


@pytest.mark.parametrize(
    ("kind", "field", "value", "words"),
    [
        (ir.Assign, "value", HALF, "a float is assigned to a int"),
        (ir.Store, "values", (ONE, ONE), "an access of 1 int moves [int, int]"),
        (ir.Store, "values", (HALF,), "moves [float]"),
        (ir.If, "condition", ONE, "a condition is a int"),
        (ir.Break, "label", ir.Label(), "no block around it"),
        (ir.Atomic, "operands", (), "takes 0 operands"),
        (ir.Atomic, "operands", (HALF,), "moves a float"),
        (ir.Atomic, "operation", "nand", "no atomic `nand`"),
        (ir.Barrier, "flags", TRUE, "stands for an integer"),
        (ir.Barrier, "mask", ONE, "a group has a mask"),
        (ir.Collective, "pattern", "shuffle", "no source"),
        (ir.Collective, "value", HALF, "changes the type"),
    ],
)
def test_bad_statements(kernel, kind, field, value, words):
    setattr(first(kernel, kind), field, value)
    assert words in rejection(kernel)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"mode": ir.Mode.WRITE}, "marked as write"),
        ({"pointer": ONE}, "an address is a int"),
        ({"count": 2}, "an access of 2 int"),
        ({"objects": ()}, "leads nowhere"),
    ],
)
def test_bad_accesses(kernel, change, words):
    load = first(kernel, ir.Load)
    load.access = replace(load.access, **change)
    assert words in rejection(kernel)


def test_a_break_after_its_loop(kernel):
    kernel.body.append(ir.Break(first(kernel, ir.Loop).label))
    assert "no block around it" in rejection(kernel)


def test_a_statement_in_two_places(kernel):
    kernel.body.append(first(kernel, ir.Store))
    assert "one Store stands in two places" in rejection(kernel)


def test_an_object_that_the_kernel_lacks(kernel):
    kernel.objects.clear()
    assert "lacks" in rejection(kernel)


def test_only_the_tests_pay_for_it(kernel, monkeypatch):
    first(kernel, ir.If).condition = ONE
    with pytest.raises(InvalidKernel):
        passes.finish(kernel)
    monkeypatch.delenv("LANELINT_VERIFY_IR")
    assert passes.finish(kernel) is kernel
