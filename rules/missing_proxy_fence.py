"""A bulk copy or a tensor core reads what threads wrote, with no fence between the two.

## What it does
Reports shared memory that is written by ordinary stores or `cp.async`, and then read by a bulk copy, `wgmma` or
`tcgen05`, with no `fence.proxy.async` in between. Also reports a `wgmma.mma_async` before any `wgmma.fence`, and a
`tcgen05` operation that follows another through a barrier, with no `tcgen05.fence::after_thread_sync` after the wait.

## Why it matters
Those units reach memory by another path, which `__syncthreads()` does not order. They can read what was there before.

## Example
```cuda
#include <cuda/ptx>
namespace ptx = cuda::ptx;
__global__ void fill(int *out) {
    __shared__ alignas(16) int tile[64];
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    if (threadIdx.x == 0) {
        ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, out, tile, sizeof tile);
        ptx::cp_async_bulk_commit_group();
        ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
    }
}
void run(int *out) { fill<<<1, 64>>>(out); }
```

## Use instead
```cuda
#include <cuda/ptx>
namespace ptx = cuda::ptx;
__global__ void fill(int *out) {
    __shared__ alignas(16) int tile[64];
    tile[threadIdx.x] = threadIdx.x;
    ptx::fence_proxy_async(ptx::space_shared);
    __syncthreads();
    if (threadIdx.x == 0) {
        ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, out, tile, sizeof tile);
        ptx::cp_async_bulk_commit_group();
        ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
    }
}
void run(int *out) { fill<<<1, 64>>>(out); }
```
"""

from __future__ import annotations

from lanelint.model import ir
from lanelint.model.findings import Finding, Label, Level
from lanelint.model.hazards import MissingProxyFence
from lanelint.rules.describe import Setting, access_witness, action, trail

NAME = "missing-proxy-fence"


def cause_of(hazard: MissingProxyFence) -> tuple[bool, ir.Queue | None]:
    """Which of the fences it lacks. In tensor memory, each kind of operation is handed over at a wait of its own."""
    first = hazard.first
    return first is None, first.access.queue if first and hazard.object.is_tensor_memory else None


def finding(hazard: MissingProxyFence, setting: Setting) -> Finding:
    memory, first, site = hazard.object, hazard.first, hazard.second.access.site
    witness = access_witness(memory, hazard.offset, filter(None, (hazard.second, first)), setting.launch)
    if first is None:
        return Finding(
            NAME,
            Level.ERROR,
            "this wgmma has no `wgmma.fence` before it",
            Label(site.span, "it may read its accumulators before they are written"),
            tuple(trail(site)),
            advice="put wgmma.fence.sync.aligned before the first wgmma.mma_async",
            witness=witness,
        )
    message = f"`{memory.name}` is read through the async proxy with no fence after its stores"
    explanation = "barriers order the threads, but not their stores with this unit's reads"
    advice = "put fence.proxy.async after the stores, before the barrier"
    if memory.is_tensor_memory:
        message = "tensor memory is used with no `tcgen05.fence::after_thread_sync` after the wait"
        explanation = "the operation is asynchronous, so it may start before the wait has ended"
        advice = "put tcgen05.fence::after_thread_sync between the wait and this operation"
    return Finding(
        NAME,
        Level.ERROR,
        message,
        Label(site.span, action(hazard.second, memory.element_name(hazard.offset), setting)),
        (Label(first.access.site.span, action(first, "it", setting)), *trail(site, first.access.site)),
        explanation,
        advice,
        witness=witness,
    )
