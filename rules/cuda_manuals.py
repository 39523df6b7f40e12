"""The manuals that editors and code scanning show beside CUDA and HIP. A rule with none here shows its own."""

CUDA_MANUALS = {
    "fence-not-barrier": """\
A memory fence stands where a barrier is needed.

## What it does
Reports two threads that access one location, at least one of them writing, with only a fence between the accesses.

## Why it matters
`__threadfence()` and `__threadfence_block()` order the caller's own accesses and wait for nobody. `__syncthreads()`
waits for the block. A fence does order two threads as part of a handshake: the writer fences, then makes an atomic
update, and the reader observes that update.
""",
    "barrier-scope": """\
A barrier lies between two racing accesses, but does not order them.

## What it does
Reports a race across a barrier that spans only a warp, a tile or the lanes in its mask, when one of the two threads
is outside it.

## Why it matters
`__syncwarp()` waits only for the lanes that it names. Threads of different warps need `__syncthreads()`.
""",
    "lost-update": """\
Two threads update one location with plain read-modify-writes.

## What it does
Reports `+=`, `++`, `x = x + y` and the like on a location that another thread updates at the same time.

## Why it matters
Both can read the old value before either writes, and one update is then lost, even within a warp. `atomicAdd` and
its kin lose none.
""",
    "lockstep-assumption": """\
Code is right only if the lanes of a warp run in lockstep.

## What it does
Reports a race in which every racing pair of threads shares a warp.

## Why it matters
Older GPUs ran each statement for a whole warp at once, and code such as the tail of a reduction left out its
barriers. NVIDIA's GPUs from sm_70 on need `__syncwarp()` there. On a lockstep target such accesses are accepted if
they are volatile or have a fence between them.
""",
    "local-race": """\
Two threads access one location in shared memory with nothing to order them.

## What it does
Reports two accesses to the same bytes of shared memory, at least one a write and not both atomic, with no barrier
between them. Two plain stores of the same value are only a note.

## Why it matters
The result depends on which thread runs first. A common form is a loop that fills a tile, waits at `__syncthreads()`
and reads it, but refills it without waiting for the readers.
""",
    "global-race": """\
Two threads access one location in global memory with nothing to order them.

## What it does
Reports two accesses to the same bytes of a buffer, at least one a write and not both atomic, that no barrier or
handshake orders. Two plain stores of the same value are only a note.

## Why it matters
Blocks run in any order and `__syncthreads()` does not span them, so a kernel must not read what another block
writes in the same launch, unless a handshake passes it over.
""",
    "divergent-barrier": """\
Not every thread of a block reaches a barrier.

## What it does
Reports a barrier or collective that only some threads of a block reach, or that they reach in different trips of a
loop, or with different arguments.

## Why it matters
The kernel may hang, or pair this barrier with a later one and go on with stale data. A thread that has returned
counts as arrived, which is a note except under `--strict`.
""",
    "out-of-bounds": """\
An access lies outside an array of known size.

## What it does
Reports an access before the start or past the end of a shared, per-thread or constant array, or of a buffer whose
size was given.

## Why it matters
GPUs rarely trap such an access. It lands in a neighbouring array, and corrupts or leaks its contents.
""",
    "uninitialized-read": """\
A value from unwritten shared memory is used.

## What it does
Reports a read of shared memory that no thread has written, once the value reaches a store to global memory, a
branch, an address or `printf`.

## Why it matters
Shared memory starts with whatever an earlier block left there. It is often zero in a test and not in production.
""",
    "gws-count": """\
A global wave sync operand is not the number of arriving warps minus one.

## What it does
Counts the warps that arrive at `ds_gws_barrier`, and compares each operand with the round that it sizes. An init
sizes the first round, and a barrier the next one.

## Why it matters
N warps need N - 1. With more, the kernel hangs until the driver resets the card. With fewer, warps go on early.
""",
    "gws-init": """\
A global wave sync counter is initialised by several warps, or too late.

## What it does
Reports a `ds_gws_init` that more than one warp runs, and one that does not come before every warp's arrival at the
same resource.

## Why it matters
An init overwrites the counter. Warps that have already arrived are forgotten, and the barrier never opens.
""",
    "grid-residency": """\
A grid barrier needs more blocks resident than the device holds.

## What it does
Reports a launch in which more blocks wait together than the target holds at once: at a cooperative `grid.sync()`,
at a global wave sync, or in a loop that spins on global memory.

## Why it matters
A waiting block keeps its place, so the blocks that have yet to start never do. The kernel hangs, or a cooperative
launch is refused.
""",
    "launch-size": """\
The declared launch cannot start.

## What it does
Reports a block that contradicts the kernel's `__launch_bounds__`, and a block or grid that is larger than the
target allows. A block that is no multiple of the warp gets a note.

## Why it matters
The launch fails, and the kernel does not run.
""",
    "resource-limit": """\
A block needs more shared memory or registers than the target has.

## What it does
Adds up a kernel's static and dynamic shared memory, and compares the sum with what the target gives one block. With
`--registers`, it also reports a thread or a block whose registers do not fit.

## Why it matters
The kernel does not compile for that GPU, or its launch fails. From sm_70 on, dynamic shared memory may go past 48
KiB if the host opts in, which gets a note.
""",
    "occupancy-cliff": """\
A little less shared memory, or a few registers fewer, would fit another block on a multiprocessor.

## What it does
With a target and a known block size, notes a kernel that is within a tenth of its shared memory, or within eight
registers, of fitting one more block. Also notes one whose block has barriers and fills a whole multiprocessor.

## Why it matters
A multiprocessor hides waits by running other warps. While its only block waits at a barrier, it has none. More warps
are not always faster, so this is only a note.
""",
    "unsupported-atomic": """\
The target lacks an atomic or global wave sync operation that the kernel uses.

## What it does
Reports atomics on shared memory, and global wave sync, for targets that have none.

## Why it matters
The kernel does not compile for that GPU. A plain update is no substitute, even within one warp: see `lost-update`.
""",
    "needless-atomic": """\
An atomic on shared memory is never contended, so a plain update would do.

## What it does
Notes atomics on shared memory that are proved never to meet an access by another thread between the same two
barriers.

## Why it matters
Atomics are a common way to hide a missing `__syncthreads()`. Once it is there they only cost time.
""",
    "unused-ignore": """\
An `ignore[...]` directive silences nothing.

## What it does
Notes each rule in an `ignore[...]` directive that has no finding on the directive's line.

## Why it matters
The fault that it excused is gone or has moved, and the directive would hide the next one on that line.
""",
}
