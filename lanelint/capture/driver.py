"""Questions to pyopencl's objects. pyopencl is optional, so it is imported on first use."""

from __future__ import annotations

import importlib
from contextlib import suppress
from typing import Any

from lanelint.capture.records import Argument, Device, Local, Picture, Sampler, Unrecorded, Window

_SHARED_VIRTUAL_MEMORY = 0  # the store of all of it, within which a pointer is its own offset


class MissingOpenCL(ImportError):
    pass


def opencl() -> Any:
    try:
        return importlib.import_module("pyopencl")
    except ImportError as error:
        raise MissingOpenCL(f"this needs pyopencl: pip install 'lanelint[opencl]' ({error})") from None


def all_devices() -> list[Any]:
    cl, devices = opencl(), []
    with suppress(cl.Error):
        for platform in cl.get_platforms():
            with suppress(cl.Error):
                devices += platform.get_devices()
    if not devices:
        raise MissingOpenCL(
            "no OpenCL device was found; install your GPU's OpenCL driver, "
            "or PoCL for the CPU: pip install pocl-binary-distribution"
        )
    return devices


def describe(device: Any) -> Device:
    extensions, architecture, wave_size = tuple(device.extensions.split()), "", None
    with suppress(opencl().Error, AttributeError):
        if "cl_nv_device_attribute_query" in extensions:
            architecture = f"sm_{device.compute_capability_major_nv}{device.compute_capability_minor_nv}"
            wave_size = device.warp_size_nv
        elif "cl_amd_device_attribute_query" in extensions or device.name.startswith("gfx"):
            architecture = device.name.partition(":")[0].strip()
            wave_size = device.wavefront_width_amd
    sizes = device.max_work_group_size, device.local_mem_size, device.max_compute_units
    names = device.name.strip(), device.platform.name, device.version
    return Device(*names, extensions, *sizes, bool(device.image_support), architecture, wave_size)


def held_argument(value: Any) -> tuple[Argument, Any]:
    """With what `read` needs to find its memory. Like OpenCL, that does not keep a buffer alive."""
    cl = opencl()
    if value is None:
        return None, None
    if isinstance(value, cl.LocalMemory):
        return Local(value.size), None
    if isinstance(value, cl.Sampler):
        modes = cl.addressing_mode.to_string(value.addressing_mode), cl.filter_mode.to_string(value.filter_mode)
        return Sampler(bool(value.normalized_coords), *modes), None
    if isinstance(value, cl.Image):
        extents = tuple(each for each in (value.width, value.height, value.depth, value.array_size) if each)
        layout = value.format
        names = cl.channel_order.to_string(layout.channel_order), cl.channel_type.to_string(layout.channel_data_type)
        return Picture(value.int_ptr, extents, *names), value.int_ptr
    if isinstance(value, cl.MemoryObjectHolder) and value.get_info(cl.mem_info.TYPE) == cl.mem_object_type.BUFFER:
        parent = value.get_info(cl.mem_info.ASSOCIATED_MEMOBJECT)
        return Window((parent or value).int_ptr, value.get_info(cl.mem_info.OFFSET), value.size), value.int_ptr
    if hasattr(value, "svm_ptr") and value.size:
        return Window(_SHARED_VIRTUAL_MEMORY, value.svm_ptr, value.size), value
    with suppress(TypeError):
        return bytes(memoryview(value)), None
    return Unrecorded(f"is a {type(value).__name__}, which cannot be replayed"), None


def read(queue: Any, argument: Window | Picture, handle: Any, wait_for: list[Any]) -> tuple[bytearray, Any]:
    """Starts copying an argument's memory. The bytes are there once the event is complete."""
    cl = opencl()
    memory = cl.MemoryObject.from_int_ptr(handle) if isinstance(handle, int) else handle
    if isinstance(argument, Picture):
        size = memory.element_size
        for extent in argument.extents:
            size *= extent
        data, region = bytearray(size), {"origin": (0, 0, 0), "region": (*argument.extents, 1, 1)[:3]}
        return data, cl.enqueue_copy(queue, data, memory, wait_for=wait_for, is_blocking=False, **region)
    data = bytearray(argument.size)
    if isinstance(handle, int) and memory.flags & (cl.mem_flags.HOST_NO_ACCESS | cl.mem_flags.HOST_WRITE_ONLY):
        hidden, memory = memory, cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, argument.size)
        wait_for = [cl.enqueue_copy(queue, memory, hidden, byte_count=argument.size, wait_for=wait_for)]
    return data, cl.enqueue_copy(queue, data, memory, wait_for=wait_for, is_blocking=False)
