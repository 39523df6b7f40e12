"""Shifts and masks that reverse a word become one operation, which computes the same."""

import numpy as np
from support.replaying import lower, replay_kernel

from lanelint.model.printer import format_kernel

SOURCE = """kernel void k(global uint *words) {
    uint x = words[get_global_id(0)];
    x = x >> 1 & 0x55555555u | (x & 0x55555555u) << 1;
    x = x >> 2 & 0x33333333u | (x & 0x33333333u) << 2;
    x = x >> 4 & 0x0f0f0f0fu | (x & 0x0f0f0f0fu) << 4;
    x = x >> 8 & 0x00ff00ffu | (x & 0x00ff00ffu) << 8;
    words[get_global_id(0)] = x = x >> 16 | x << 16;
}"""


def test_the_replay_reverses_each_word():
    kernel, words = lower(SOURCE), np.random.default_rng(0).integers(0, 1 << 32, 8, np.uint32)
    assert "bit_reverse" in format_kernel(kernel)
    buffers = replay_kernel(kernel, [8], [8], {"words": words}).buffers
    assert buffers["words"].tolist() == [int(f"{each:032b}"[::-1], 2) for each in words]
