"""One group

A kernel that never asks which group it is in runs as one group. So does one whose addresses follow only the local id,
and that uses the global id just to pick a work-item. Every other proof holds for any number of groups.

The same goes for one axis, if the groups lie along another. A guard on the global id along it has no rest to handle,
and lets everyone through.

It never applies when the host launches several.
"""

from __future__ import annotations

from collections.abc import Iterator

from lanelint.analysis.contract.caller import idle_axes
from lanelint.analysis.contract.clause import Clause
from lanelint.analysis.contract.launches import Questions
from lanelint.analysis.contract.uses import Uses
from lanelint.analysis.domains.dependence import Dependence
from lanelint.analysis.proof.prover import Assumption
from lanelint.analysis.symbolic.summary import Shape
from lanelint.model import ir
from lanelint.model.vocabulary import Vocabulary


class OneGroup(Clause):
    rank = 2

    def limits(self, uses: Uses) -> list[Assumption]:
        return uses.stated(each for bound in uses.idle_bounds for each in uses.letting_all_through(bound))


def axes_with_several_groups(questions: Questions, dependence: Dependence) -> list[int]:
    asks = {each.ask for each in dependence.of_addresses(dependence.statements) if isinstance(each, ir.Query)}
    follows_local_id = ir.Ask.LOCAL_ID in asks and asks.isdisjoint((ir.Ask.GLOBAL_ID, ir.Ask.GROUP_ID))
    if questions.may_be_one_group and follows_local_id:
        return []
    return sorted(set(questions.group_axes) - idle_axes(dependence))


def about_the_grid(shape: Shape, words: Vocabulary) -> Iterator[str]:
    counts = [each for each in shape.num_groups if each]
    if counts == [1, 1, 1]:
        yield f"there is one {words.group}"
    elif len(counts) == 3:
        yield f"there are {','.join(map(str, counts[: shape.dimensions]))} {words.group}s"
    else:
        flat = [axis for axis in range(3) if shape.num_groups[axis]]
        yield from (f"there is one {words.group} in dimension {axis}" for axis in flat if shape.local_size[axis] != 1)
        if unused := [str(axis) for axis in flat if shape.local_size[axis] == 1]:
            yield f"the launch has size 1 in dimension{'s' if len(unused) > 1 else ''} {' and '.join(unused)}"


CLAUSE = OneGroup()
