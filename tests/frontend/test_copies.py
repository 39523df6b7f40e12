"""Copies are forwarded only while their source still holds the value."""

import numpy as np
import pytest
from support.replaying import lower, replay_kernel

CASES = {
    "int a = id, b = a; a = 9; x = b;": [0, 1, 2, 3],
    "int a = id, b = 7; if (id > 1) b = a; x = b;": [7, 7, 2, 3],
    "int a = id + 1, b = a; if (id > 1) a = 0; x = a * 10 + b;": [11, 22, 3, 4],
    "int a = id, b = a; for (int i = 0; i < id; i++) { x += b; a += 2; b = a; }": [0, 1, 6, 15],
    "int a = id + 1, b = a; for (int i = 0; i < id; i++) { x += b; a *= 2; }": [0, 2, 6, 12],
    "int a = id, b = 5; for (int i = 0; i < id; i++) { int t = a; a = b; b = t; } x = a;": [0, 5, 2, 5],
    "int b = 8; for (int i = 0; i < 4; i++) { if (i == id) break; b = i; } x = b;": [8, 0, 1, 2],
    "int b = 8; for (int i = 0; i < id; i++) { x += b; if (i == 1) continue; b = i; }": [0, 8, 8, 8],
}


@pytest.mark.parametrize("body", CASES)
def test_values_are_kept(body):
    kernel = lower(f"kernel void k(global int *out) {{ int id = get_global_id(0), x = 0; {body} out[id] = x; }}")
    assert replay_kernel(kernel, (4,), (4,), {"out": np.zeros(4, np.int32)}).buffers["out"].tolist() == CASES[body]
