"""Made-up caller

A CUDA or HIP device function that synchronises or has shared memory, and that no kernel in its file calls, is checked
as if it were a kernel. Every thread of a block calls it once, with the same arguments.

```c
__device__ float total(float v) { __shared__ float part[32]; ... }
```

A real caller may give each thread other arguments. So only a fault is reported that is in the function's own shared
memory or barriers, and whose addresses and guards owe nothing to an argument. Where a value that it is handed bears
on a barrier or an access, the function is not proved. One that cannot be read is not listed.
"""

from __future__ import annotations

from lanelint.analysis.contract.caller import Caller
from lanelint.analysis.contract.clause import Clause
from lanelint.analysis.contract.suspect import Suspect
from lanelint.model import ir
from lanelint.model.faults import Kind


class MadeUpCaller(Clause):
    rank = 80
    holds_under_strict = True

    def doubt(self, suspect: Suspect) -> str | None:
        caller, fault = suspect.caller, suspect.fault
        if not caller.kernel.is_helper:
            return None
        if fault.kind is Kind.UNWRITTEN or (fault.object and fault.object.space is not ir.Space.LOCAL):
            return "it is in memory that a caller may prepare or divide"
        steering = suspect.placing | (caller.dependence.influences(suspect.guards) & caller.inputs)
        return "it depends on arguments that may differ from thread to thread" if steering else None


def steering_arguments(caller: Caller) -> list[str]:
    """Those of a helper for which a proof would need the same value in every thread."""
    if not caller.kernel.is_helper:
        return []
    dependence = caller.dependence
    barriers = (each for each in dependence.statements if isinstance(each, ir.Barrier | ir.Collective))
    accesses = list(dependence.owners.values())
    guards = {guard for each in (*barriers, *accesses) for guard in dependence.guards[each]}
    origins = dependence.of_addresses(accesses) | dependence.influences(guards)
    handed: list[ir.Argument | ir.MemoryObject] = [*caller.numbers, *caller.buffers]
    return [each.name for each in handed if each in origins]


CLAUSE = MadeUpCaller()
