"""One match

Where a search guards a plain store, one work-item matches. A search compares the caller's data with a key, or with
other data.

```c
if (keys[i] == key) *where = i;
```

It never applies when the access is a read-modify-write, as in `*hits += 1`, when the other store is not
guarded by data, or when the guard reads a buffer that the kernel stores to. It excuses a race but supports no proof, so
such a kernel is `tested`.
"""

from __future__ import annotations

from collections.abc import Iterator

from lanelint.analysis.contract.clause import Clause
from lanelint.analysis.contract.suspect import Inputs, Suspect
from lanelint.model import ir
from lanelint.model.launch import Fill
from lanelint.model.vocabulary import vocabulary_of

_KEY = 17  # far enough from both ends of sorted data that a one-sided comparison has many matches


class OneMatch(Clause):
    rank = 60

    def inputs(self, suspect: Suspect) -> Iterator[Inputs]:
        caller, dependence, accesses = suspect.caller, suspect.caller.dependence, suspect.fault.accesses
        if not suspect.fault.kind.is_race or any(each.is_update or each.mode is not ir.Mode.WRITE for each in accesses):
            return
        guarding = (dependence.influences(dependence.choices([each])) for each in suspect.statements)
        # Any match may meet a store that no search guards.
        if any(each.isdisjoint(caller.buffers) for each in guarding):
            return
        origins = dependence.influences(dependence.choices(suspect.statements)) - suspect.placing - suspect.edges
        buffers = [each for each in caller.buffers if each in origins and each not in caller.written]
        stored = {memory for each in dependence.owners if each.mode is ir.Mode.WRITE for memory in each.objects}
        if not origins.isdisjoint(stored.intersection(caller.buffers)):  # many may beat the best so far in turn
            return
        keys = {each: _KEY + 0.5 if each.type.is_float else _KEY for each in caller.numbers if each in origins}
        if not buffers or len([each for each in origins if not isinstance(each, ir.Query)]) < 2:
            return
        text = f"one {vocabulary_of(caller.kernel.language).item} matches"
        sorted_data = dict.fromkeys(buffers, Fill("rising", 1))
        yield Inputs(text, keys, sorted_data, needs_crowd=False)
        compared = dependence.of_inputs(*dependence.choices(suspect.statements))
        loads = (each for each in dependence.owners if not compared.isdisjoint(each.objects))
        rows = {origin for each in loads for origin in dependence.of_address(each)}
        searched = [each for each in buffers if each in compared - rows]
        if searched and searched != buffers:  # the rows in which it searches stay as they are
            yield Inputs(text, keys, {each: sorted_data[each] for each in searched}, needs_crowd=False)
        for holder in buffers if len(buffers) > 1 else ():  # the key may itself be in a buffer
            yield Inputs(text, keys, sorted_data | {holder: Fill("constant", _KEY)}, needs_crowd=False)


CLAUSE = OneMatch()
