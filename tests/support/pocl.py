"""Runs kernels on a real OpenCL driver, and compares the replay with it."""

import warnings
from functools import cache

import numpy as np
import pyopencl as cl

from support.arguments import Image, LocalBytes
from support.replaying import replay_source

# A fused multiply-add would round differently from the source as it is written.
_PRELUDE = "#pragma OPENCL FP_CONTRACT OFF\n"
_CHANNEL_TYPES = {
    "f": cl.channel_type.FLOAT,
    "i": cl.channel_type.SIGNED_INT32,
    "u": cl.channel_type.UNSIGNED_INT32,
}


@cache
def _queue():
    for platform in cl.get_platforms():
        if devices := platform.get_devices():
            return cl.CommandQueue(cl.Context(devices[:1]))
    raise RuntimeError("no OpenCL device; install pocl-binary-distribution")


def _to_device(context, value):
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    match value:
        case LocalBytes(size):
            return cl.LocalMemory(size)
        case Image(pixels):
            layout = cl.ImageFormat(cl.channel_order.RGBA, _CHANNEL_TYPES[pixels.dtype.kind])
            return cl.create_image(context, flags, layout, pixels.shape[-2::-1], hostbuf=pixels)
        case np.ndarray():
            return cl.Buffer(context, flags, hostbuf=value)
    return value


def run_on_pocl(source, local_size, global_size, arguments, *, options=()):
    """Run the only kernel in `source`, and give the final contents of its buffers and images."""
    queue = _queue()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cl.CompilerWarning)
        program = cl.Program(queue.context, _PRELUDE + source).build(["-w", *options])
    on_device = {name: _to_device(queue.context, value) for name, value in arguments.items()}
    (kernel,) = program.all_kernels()
    kernel(queue, global_size, local_size, *on_device.values())
    results = {}
    for name, value in arguments.items():
        if isinstance(value, Image) and value.pixels.ndim > 2:  # pyopencl cannot read back a 1D image
            results[name], region = np.empty_like(value.pixels), value.pixels.shape[-2::-1]
            cl.enqueue_copy(queue, results[name], on_device[name], origin=(0,) * len(region), region=region)
        elif isinstance(value, np.ndarray):
            results[name] = np.empty_like(value)
            cl.enqueue_copy(queue, results[name], on_device[name])
    return results


def run_both(source, local_size, global_size, arguments, *, options=()):
    """The buffers from the replay and from the driver, for a kernel that has no hazard."""
    replayed = replay_source(source, local_size, global_size, arguments)
    assert (replayed.outcome.hazards, replayed.outcome.stopped) == ([], None)
    return replayed.buffers, run_on_pocl(source, local_size, global_size, arguments, options=options)


def assert_same_as_pocl(source, local_size, global_size, arguments, *, options=()):
    got, expected = run_both(source, local_size, global_size, arguments, options=options)
    for name in expected:
        np.testing.assert_array_equal(got[name], expected[name], err_msg=f"buffer `{name}`")
