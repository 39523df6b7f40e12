"""Distinct indices

A list that steers a plain store has no repeats.

```c
out[idx[i]] = v[i];    // distinct(idx)
```

It never applies when the access is a read-modify-write, as in `out[idx[i]] += v[i]`. That is a warning, which
`--assume 'distinct(idx)'` settles. Nor does it when the kernel looks for repeats, by comparing two entries or by the
result of an atomic on the cell that the list picks. With any such atomic, no proof assumes it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lanelint.analysis.contract.clause import Clause
from lanelint.analysis.contract.orders import ordered
from lanelint.analysis.contract.suspect import Inputs, Suspect
from lanelint.analysis.contract.uses import Uses
from lanelint.analysis.proof.prover import Assumption
from lanelint.analysis.terms.nodes import Bool
from lanelint.model.launch import Fill


class DistinctIndices(Clause):
    rank = 5

    def about_buffers(self, uses: Uses, conditions: Sequence[Bool]) -> Iterator[Assumption]:
        for memory, loads in uses.loads_in(conditions).items():
            if memory in uses.caller.indices - uses.caller.labels - uses.caller.binned - uses.caller.repeating:
                yield ordered(memory, loads, 0)

    def inputs(self, suspect: Suspect) -> Iterator[Inputs]:
        if lists := suspect.lists:
            text = " and ".join(f"distinct({each.name})" for each in lists)
            yield Inputs(text, fills=dict.fromkeys(lists, Fill("rising", 1)))


CLAUSE = DistinctIndices()
