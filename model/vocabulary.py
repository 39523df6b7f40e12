"""The words that a kernel's author knows. Whatever writes for the user asks here, by the kernel's language.

Each noun makes its plural with an `s`, and takes `a`. Rule names, flags and JSON fields are the same in every language.
"""

from __future__ import annotations

from typing import NamedTuple

from lanelint.model.ir import Ask, Space


class Vocabulary(NamedTuple):
    item: str
    group: str
    wave: str  # the lanes that the hardware runs together
    sub_group: str  # the same, where the language lets a kernel address them
    local: str  # as in `local memory` and `local array`
    private: str
    local_size: str
    compute_unit: str
    is_cuda: bool
    group_barrier: str = ""  # if one call orders all memory

    def space(self, space: Space) -> str:
        """As in `shared memory`."""
        return {Space.LOCAL: self.local, Space.PRIVATE: self.private}.get(space, space.value)

    def barrier(self, space: Space = Space.LOCAL) -> str:
        """The call that makes a group wait, and orders this memory."""
        return self.group_barrier or f"barrier(CLK_{space.name}_MEM_FENCE)"

    def query(self, ask: Ask, axis: int) -> str:
        """How a kernel asks for an id or a size, such as `threadIdx.x`."""
        if self.is_cuda and ask in _CUDA_QUERIES:
            return _CUDA_QUERIES[ask].format(axis="xyz"[axis])
        return f"get_{ask.value}({axis})"


_CUDA_QUERIES = {
    Ask.LOCAL_ID: "threadIdx.{axis}",
    Ask.GROUP_ID: "blockIdx.{axis}",
    Ask.LOCAL_SIZE: "blockDim.{axis}",
    Ask.NUM_GROUPS: "gridDim.{axis}",
}

OPENCL = Vocabulary(
    item="work-item",
    group="group",
    wave="wave",
    sub_group="sub-group",
    local="local",
    private="private",
    local_size="local size",
    compute_unit="compute unit",
    is_cuda=False,
)
CUDA = Vocabulary(
    item="thread",
    group="block",
    wave="warp",
    sub_group="warp",
    local="shared",
    private="per-thread",
    local_size="block size",
    compute_unit="multiprocessor",
    is_cuda=True,
    group_barrier="__syncthreads()",
)
IL = OPENCL._replace(item="thread", compute_unit="SIMD", group_barrier="fence_threads_lds")


def vocabulary_of(language: str) -> Vocabulary:
    """HIP and SASS have CUDA's words, and AMD's assembly has OpenCL's."""
    return CUDA if language in ("cuda", "hip", "sass") else IL if language == "il" else OPENCL
