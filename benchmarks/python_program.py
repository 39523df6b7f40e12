"""A pyopencl program that knows nothing of lanelint: python_program.py arrays|sorting ELEMENTS."""

import sys

import numpy as np
import pyopencl as cl
import pyopencl.array
from pyopencl.algorithm import RadixSort
from pyopencl.elementwise import ElementwiseKernel
from pyopencl.scan import InclusiveScanKernel

# Integers, so that every device prints the same.
queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))
work, count = sys.argv[1], int(sys.argv[2])
x = cl.array.to_device(queue, np.random.default_rng(0).integers(0, 256, count, np.int32))
y = cl.array.empty_like(x)
ElementwiseKernel(queue.context, "int *x, int *y", "y[i] = (5 * x[i] + 3) & 15")(x, y)
print(cl.array.sum(x + y).get(), cl.array.max(y).get())
if work == "sorting":
    sort = RadixSort(queue.context, "int *keys", key_expr="keys[i]", sort_arg_names=["keys"])
    (ordered,), _ = sort(y, key_bits=4)
    print(InclusiveScanKernel(queue.context, np.int32, "a + b", "0")(ordered).get()[:: count // 4])
