"""The type names, constants and macros that OpenCL C provides."""

from __future__ import annotations

import math

import numpy as np

from lanelint.frontend.builtins.amd_catalogue import RESOURCE
from lanelint.frontend.lowering.c_types import Image, Type, Vector
from lanelint.frontend.source.options import VERSIONS
from lanelint.model import ir
from lanelint.model.scalars import BOOL, DOUBLE, FLOAT, INT, LONG, NUMBERS, UINT, ULONG

VECTOR_WIDTHS = (2, 3, 4, 8, 16)
EVENT = LONG

_C_KEYWORDS = ("char", "short", "int", "long", "float", "double")
NUMBER_TYPES: dict[str, Type] = {type_.name: type_ for type_ in NUMBERS} | {
    f"{type_}{count}": Vector(type_, count) for type_ in NUMBERS for count in VECTOR_WIDTHS
}
_SIZES = {"size_t": ULONG, "ptrdiff_t": LONG, "intptr_t": LONG, "uintptr_t": ULONG}
ATOMIC_TYPES: dict[str, Type] = {
    **{f"atomic_{type_}": type_ for type_ in (INT, UINT, LONG, ULONG, FLOAT, DOUBLE)},
    **{f"atomic_{name}": type_ for name, type_ in _SIZES.items()},
    "atomic_flag": INT,
}
TYPE_NAMES: dict[str, Type] = {
    **{name: type_ for name, type_ in NUMBER_TYPES.items() if name not in _C_KEYWORDS},
    **_SIZES,
    **ATOMIC_TYPES,
    "bool": BOOL,
    "event_t": EVENT,
    RESOURCE.name: RESOURCE,
    "sampler_t": UINT,
    "cl_mem_fence_flags": UINT,
    "memory_order": INT,
    "memory_scope": INT,
    "image1d_t": Image("image1d_t", 1),
    "image1d_buffer_t": Image("image1d_buffer_t", 1),
    "image1d_array_t": Image("image1d_array_t", 1, is_array=True),
    "image2d_t": Image("image2d_t", 2),
    "image2d_array_t": Image("image2d_array_t", 2, is_array=True),
    "image3d_t": Image("image3d_t", 3),
}

ATOMIC_ORDERS = ("RELAXED", "CONSUME", "ACQUIRE", "RELEASE", "ACQ_REL", "SEQ_CST")  # clang's, after __ATOMIC_
ORDERS = ("relaxed", "acquire", "release", "acq_rel", "seq_cst")
SCOPES = {
    "work_item": ir.Scope.ITEM,
    "sub_group": ir.Scope.WAVE,
    "work_group": ir.Scope.GROUP,
    "device": ir.Scope.DEVICE,
    "all_svm_devices": ir.Scope.DEVICE,
    "all_devices": ir.Scope.DEVICE,
}
CONSTANTS = {
    "true": ir.Const(1, BOOL),
    "false": ir.Const(0, BOOL),
    **{f"memory_order_{name}": ir.Const(number, INT) for number, name in enumerate(ORDERS)},
    **{f"memory_scope_{name}": ir.Const(int(scope), INT) for name, scope in SCOPES.items()},
}

NORMALIZED, ADDRESSING, LINEAR = 1, 0xE, 0x20
CLAMP_TO_EDGE, CLAMP, REPEAT, MIRRORED_REPEAT = 2, 4, 6, 8

_EXTENSIONS = (
    "fp16 fp64 byte_addressable_store 3d_image_writes subgroups int64_base_atomics int64_extended_atomics "
    "global_int32_base_atomics global_int32_extended_atomics "
    "local_int32_base_atomics local_int32_extended_atomics"
)
_FEATURES = (
    "fp64 int64 images read_write_images 3d_image_writes subgroups generic_address_space "
    "atomic_order_acq_rel atomic_order_seq_cst atomic_scope_device "
    "program_scope_global_variables work_group_collective_functions"
)
_MATH_CONSTANTS = {
    "E": math.e, "LOG2E": 1 / math.log(2), "LOG10E": math.log10(math.e),
    "LN2": math.log(2), "LN10": math.log(10),
    "PI": math.pi, "PI_2": math.pi / 2, "PI_4": math.pi / 4, "1_PI": 1 / math.pi, "2_PI": 2 / math.pi,
    "2_SQRTPI": 2 / math.sqrt(math.pi), "SQRT2": math.sqrt(2), "SQRT1_2": math.sqrt(0.5),
}  # fmt: skip
_CHANNEL_ORDERS = "R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx"
_CHANNEL_TYPES = (
    "SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565 UNORM_SHORT_555 UNORM_INT_101010 "
    "SIGNED_INT8 SIGNED_INT16 SIGNED_INT32 UNSIGNED_INT8 UNSIGNED_INT16 UNSIGNED_INT32 HALF_FLOAT FLOAT"
)
_MACROS = {
    "__ENDIAN_LITTLE__": 1, "__IMAGE_SUPPORT__": 1, "NULL": "((void *)0)",
    "CLK_LOCAL_MEM_FENCE": ir.LOCAL_FENCE, "CLK_GLOBAL_MEM_FENCE": ir.GLOBAL_FENCE,
    "CLK_IMAGE_MEM_FENCE": ir.IMAGE_FENCE,
    "CLK_NORMALIZED_COORDS_FALSE": 0, "CLK_NORMALIZED_COORDS_TRUE": NORMALIZED,
    "CLK_ADDRESS_NONE": 0, "CLK_ADDRESS_CLAMP_TO_EDGE": CLAMP_TO_EDGE, "CLK_ADDRESS_CLAMP": CLAMP,
    "CLK_ADDRESS_REPEAT": REPEAT, "CLK_ADDRESS_MIRRORED_REPEAT": MIRRORED_REPEAT,
    "CLK_FILTER_NEAREST": 0x10, "CLK_FILTER_LINEAR": LINEAR,
    "CHAR_BIT": 8, "CHAR_MAX": 127, "CHAR_MIN": "(-128)", "SCHAR_MAX": 127, "SCHAR_MIN": "(-128)",
    "UCHAR_MAX": 255, "SHRT_MAX": 32767, "SHRT_MIN": "(-32768)", "USHRT_MAX": 65535,
    "INT_MAX": INT.highest, "INT_MIN": "(-INT_MAX - 1)", "UINT_MAX": f"{UINT.highest}u",
    "LONG_MAX": LONG.highest, "LONG_MIN": "(-LONG_MAX - 1)", "ULONG_MAX": f"{ULONG.highest}ul",
    "MAXFLOAT": "FLT_MAX", "INFINITY": "(1.0f / 0.0f)", "HUGE_VALF": "INFINITY", "HUGE_VAL": "(1.0 / 0.0)",
    "NAN": "as_float(0x7fffffff)", "FP_ILOGB0": "INT_MIN", "FP_ILOGBNAN": "INT_MAX",
    "ATOMIC_VAR_INIT(value)": "(value)", "ATOMIC_FLAG_INIT": 0,
    "__kernel_exec(size, type)": "__kernel __attribute__((work_group_size_hint(size, 1, 1)))",
    "kernel_exec(size, type)": "__kernel_exec(size, type)",
    "__builtin_offsetof(type, member)": "((size_t)&((type *)0)->member)",
    "assert(condition)": "",
}  # fmt: skip


def macro_definitions(version: int) -> list[str]:
    """As they would follow -D."""
    macros: dict[str, object] = {"__OPENCL_VERSION__": version, "__OPENCL_C_VERSION__": version, **_MACROS}
    macros |= {f"CL_VERSION_{name[2]}_{name[4]}": number for name, number in VERSIONS.items()}
    macros |= {f"__ATOMIC_{name}": number for number, name in enumerate(ATOMIC_ORDERS)}
    macros |= {f"cl_khr_{name}": 1 for name in _EXTENSIONS.split()}
    macros |= {f"__opencl_c_{name}": 1 for name in _FEATURES.split() if version >= 200}
    for first, names in (0x10B0, _CHANNEL_ORDERS), (0x10D0, _CHANNEL_TYPES):
        macros |= {f"CLK_{name}": number for number, name in enumerate(names.split(), first)}
    for prefix, dtype, suffix, tag in (("FLT", "f4", "f", "_F"), ("DBL", "f8", "", ""), ("HALF", "f2", "h", "_H")):
        facts = np.finfo(dtype)
        sizes = {"MAX": facts.max, "MIN": facts.smallest_normal, "EPSILON": facts.eps}
        counts = {
            "DIG": facts.precision, "MANT_DIG": facts.nmant + 1, "RADIX": 2,
            "MAX_EXP": facts.maxexp, "MIN_EXP": facts.minexp + 1,
            "MAX_10_EXP": int(math.log10(facts.max)), "MIN_10_EXP": int(math.log10(facts.smallest_normal)),
        }  # fmt: skip
        macros |= {f"{prefix}_{name}": f"{float(value)!r}{suffix}" for name, value in sizes.items()}
        macros |= {f"{prefix}_{name}": f"({value})" for name, value in counts.items()}
        macros |= {f"M_{name}{tag}": f"{value!r}{suffix}" for name, value in _MATH_CONSTANTS.items()}
    return [f"{name}={body}" for name, body in macros.items()]
