"""Compares many expressions with PoCL in one kernel, since each kernel takes long to compile."""

import re
from itertools import product

import numpy as np

from lanelint.frontend.builtins.predefined import NUMBER_TYPES
from lanelint.frontend.lowering.c_types import element_of
from support.pocl import run_both

_TOLERANCE = {4: 2e-5, 8: 1e-13}
_GROUP = 16


def edge_values(type_name):
    """Sixteen values. Floats include both zeros, both infinities and NaN."""
    dtype = element_of(NUMBER_TYPES[type_name]).dtype
    if dtype.kind == "f":
        finite = [0.0, -0.0, 0.5, -0.5, 1, -1, 2.5, -3.5, 0.3, 7, -100.25, 1e-20, 3e9]
        return np.array([*finite, np.inf, -np.inf, np.nan], dtype)
    top = 1 << 8 * dtype.itemsize - 1
    numbers = [0, 1, 2, 3, 7, 31, 64, 100, -1, -2, -77, top, top - 1, top + 1, top // 3, top // 2 + 1]
    return np.array([number % (2 * top) for number in numbers], f"u{dtype.itemsize}").view(dtype)


def _operands(type_name, values):
    """Every pair of values as `a` and `b`, with a seeded `c`. Further lanes hold the same, rotated."""
    count = int(re.search(r"\d*$", type_name)[0] or 1)
    a, b = np.array(list(product(values, repeat=2)), values.dtype).T
    columns = a, b, np.random.default_rng(0).permutation(a)
    lanes = range(4 if count == 3 else count)
    return np.stack([np.stack([np.roll(each, 37 * lane) for lane in lanes], 1) for each in columns], 1)


def assert_agree(cases, *, exact=True, values=edge_values, options=()):
    """Fail with an example for each expression on which the replay and PoCL differ.

    `cases` maps the type of the operands `a`, `b` and `c` to pairs of a result type and an expression.
    """
    inputs = {f"in_{name}": _operands(name, values(name)) for name in cases}
    size = len(next(iter(inputs.values())))
    outputs, body, slots = {}, [], []
    for name, expressions in cases.items():
        body.append(f"{{ {name} a = in_{name}[3 * i], b = in_{name}[3 * i + 1], c = in_{name}[3 * i + 2];")
        for result, expression in expressions:
            row = outputs[result] = outputs.get(result, -1) + 1
            body.append(f"out_{result}[{row * size} + i] = {expression};")
            slots.append((name, expression, result, row))
        body.append("}")
    arguments = dict(inputs)
    for result, last in outputs.items():
        count = getattr(NUMBER_TYPES[result], "count", 1)
        shape = (last + 1, size, 4 if count == 3 else count)
        arguments[f"out_{result}"] = np.zeros(shape, element_of(NUMBER_TYPES[result]).dtype)
    parameters = ", ".join(f"global {name.partition('_')[2]} *{name}" for name in arguments)
    source = "\n".join([f"kernel void k({parameters}) {{ int i = get_global_id(0);", *body, "}"])
    buffers = run_both(source, (_GROUP,), (size,), arguments, options=options)
    found = []
    for name, expression, result, row in slots:
        count = getattr(NUMBER_TYPES[result], "count", 1)
        got, expected = (each[f"out_{result}"][row, :, :count] for each in buffers)
        for item in np.flatnonzero(~_agree(got, expected, exact=exact).all(axis=1))[:1]:
            operands = inputs[f"in_{name}"][item].tolist()
            found.append(f"{name} {expression} of {operands}: {got[item]}, not {expected[item]}")
    assert not found, "\n".join(found)


def _agree(got, expected, *, exact):
    if got.dtype.kind != "f":
        return got == expected
    tolerance = 0 if exact else _TOLERANCE[got.itemsize]
    return np.isclose(got, expected, rtol=tolerance, atol=tolerance / 100, equal_nan=True)
