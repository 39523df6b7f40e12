"""Python programs that launch kernels, for the tests of `run`, the pytest plugin and `check`."""

# PoCL runs work-items in rising order, so each finds its left neighbour's value although no barrier orders them.
LUCKY = '''\
import numpy as np
import pyopencl as cl

SOURCE = """
__kernel void shift(__global const float *x, __global float *y) {
    __local float tile[%d];
    int i = get_local_id(0);
    tile[i] = x[get_global_id(0)];
    /* barrier */
    y[get_global_id(0)] = tile[i > 0 ? i - 1 : 0];
}
""" % 64


def shifted():
    queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))
    x = np.arange(64, dtype=np.float32)
    given, taken = (cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=x) for _ in range(2))
    cl.Program(queue.context, SOURCE).build().shift(queue, (64,), (64,), given, taken)
    cl.enqueue_copy(queue, x, taken)
    return x.tolist()
'''
MENDED = LUCKY.replace("/* barrier */", "barrier(CLK_LOCAL_MEM_FENCE);")
RACY_PLACE = 10, 27
PRINTS = "\nprint(shifted() == [0, *range(63)])\n"
