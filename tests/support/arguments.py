"""Kernel arguments, in one form for the replay, PoCL and Oclgrind.

Arguments are a dict in the kernel's own order. An array is a buffer and a NumPy scalar is a number.
"""

from typing import NamedTuple

import numpy as np


class LocalBytes(NamedTuple):
    size: int


class Image(NamedTuple):
    pixels: np.ndarray  # of shape ([depth,] [height,] width, 4), with 32-bit channels
