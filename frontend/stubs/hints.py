"""Every hint that is taken from the spelling of an undefined name. It only breaks a tie that the name's uses leave.

This file holds data alone. A pattern is sought in the name's words: `tileSize_X` has those of `tile size x`.
"""

from __future__ import annotations

from typing import NamedTuple


class Spelling(NamedTuple):
    opencl: str
    cuda: str


WAVE_SIZES = (32, 32, 64)
GROUP_SIZES = (256, 128, 64, 32)
# The likeliest value comes first.
SIZES = (
    (r"(warp|wave(front)?|simd|sub ?group|sg) ?(size|width)|^lanes$", WAVE_SIZES),
    (r"per (thread|item|lane)|\b(vec|vector|unroll|ilp|pack|vw\w?|wpt\w?|items)\b", (4, 2, 1, 8)),
    (r"\b(n? ?warps|waves)\b", (4, 8, 2, 1)),
    (r"\b(stages|buffers|pad|padding|radius|halo)\b", (2, 1, 4)),
    (r"^(block |b|tile )m$", (128, 64, 32, 16)),
    (r"\b(block|group|local|wg) (size |dim )?[xyzmn]$", (32, 16, 64, 8)),
    (r"^tile$|\b(tile|chunk) (size|dim|width|height|len\w*|[xyzmnkwh])\b|^b[mnk]$", (32, 16, 64, 8)),
    (r"threads?\b|\b(block|group|local|wg|workgroup|cta) ?(size|dim)\b|^(nt|tpb|wgs ?\d?|bs)$", GROUP_SIZES),
    (r"\bhead\b|^d(k|v|kq)?$", (128, 64, 32)),
    (r"\b(bits|shift|log\d?|order|level)\b", (4, 8, 2, 1)),
)
COUNTS_THREADS = r"thread"

INTEGER_TYPES = (
    (r"\b(ulong|u(int)?64)\b", "ulong"),
    (r"\b(long|i(nt)?64)\b", "long"),
    (r"\b(uchar|byte|u(int)?8)\b", "uchar"),
    (r"\b(ushort|u(int)?16)\b", "ushort"),
    (r"\b(schar|i(nt)?8)\b", "signed char"),
    (r"\b(short|i(nt)?16)\b", "short"),
    (r"\b(uint|unsigned|u(int)?32|flags?|mask)\b", "uint"),
    (r"\b(int(32)?|index|idx|size|count|offset)\b", "int"),
)
INTEGER_NAMES = r"[us]char|u(short|int|long)|u?int(8|16|32|64)|[uis](8|16|32|64)|byte"  # as they are written
VECTOR_WIDTH = r"(?<=[a-z])(?<!\b[iu])(8|16)$(?<!int8)(?<!int16)|(?<=[a-z])[234]$"

# For a word in the declaration of a variable or parameter.
ADDRESS_SPACES = (
    (r"\bglobal\b", Spelling("global", "")),
    (r"\blocal (arg|ptr)\b", Spelling("local", "")),
    (r"\b(local|shared|sh?mem|lds)\b", Spelling("local", "__shared__")),
    (r"\bconstant\b", Spelling("constant", "")),
    (r"\bdevice\b", Spelling("", "__device__")),
)
# For a word in front of a function.
KERNEL = r"\b(kernel|global|entry)\b"
HELPER = r"device|inline|static|func"
HOST = r"\b(host|api|export\w*|dll\w*)\b(?!.*dev)"

# For a macro that conditionals ask about.
BUILDS_CUDA = r"^(?!.*\b(no|not|non|without|disabled?|skip|debug|cpu)\b).+ cuda$|^cuda (enabled|found|available)$"
BUILDS_HIP = r"^(?!.*\b(no|not|non|without|disabled?|skip|debug|cpu)\b).+ (hip|rocm)$"
BUILDS_GPU = r"\bgpu$"

QUERIES = (
    (r"^(local id|tid|lid|thread idx?)$", Spelling("get_local_id(0)", "threadIdx.x")),
    (r"^(gid|global id)$", Spelling("get_global_id(0)", "(blockIdx.x * blockDim.x + threadIdx.x)")),
    (r"^(block|group) id$", Spelling("get_group_id(0)", "blockIdx.x")),
    (r"^lane id$", Spelling("get_sub_group_local_id()", "(threadIdx.x % warpSize)")),
    (r"^(warp|wave) id$", Spelling("get_sub_group_id()", "(threadIdx.x / warpSize)")),
    (r"^local size$", Spelling("get_local_size(0)", "blockDim.x")),
    (r"^num groups$", Spelling("get_num_groups(0)", "gridDim.x")),
    (r"^global size$", Spelling("get_global_size(0)", "(gridDim.x * blockDim.x)")),
)

DIVIDES_UP = r"^(ceil ?div(ide)?|(i ?)?div(ide)? ?(round )?(up|ceil)|cdiv)$"

# For a statement.
HARMLESS = r"\b(unused|maybe unused|print\w*|log|debug|trace|unroll|pragma|nounroll|static assert)\b"
ASSERTION = r"\b(assert|assume)\b"
ASSIGNS = r"^(set|assign|clear|negate|add|sub(tract)?|mul(tiply)?|div(ide)?|scale|copy)\b(?!.*(atomic|reduce|sync))"
SYNCHRONISES = r"sync|barrier|fence|wait"
SPANS_A_WAVE = r"\b(warps?|waves?|wavefronts?|simd|sub ?groups?)\b"
