"""The dataflow engine finds the least solution, and runs no rule without cause."""

from operator import or_
from random import Random

import pytest

from lanelint.model.dataflow import Dataflow, reachable


def ancestors(edges, size):
    """For each node, a bit for each that leads to it; and how many rules ran."""
    flow, runs = Dataflow(0, or_), []
    for node in range(size):
        flow.add(node, 1 << node)

    def follow(edge):
        runs.append(edge)
        flow.add(edge[1], flow[edge[0]])

    flow.solve(edges, follow)
    return [flow[node] for node in range(size)], len(runs)


@pytest.mark.parametrize("seed", range(20))
def test_both_solvers_agree_on_graphs_with_cycles(seed):
    random, size = Random(seed), 12
    edges = [(random.randrange(size), random.randrange(size)) for _ in range(16)]
    masks, _ = ancestors(edges, size)
    for node in range(size):
        found = reachable([node], lambda at: (source for source, target in edges if target == at))
        assert masks[node] == sum(1 << each for each in found)


def test_facts_that_flow_in_order_take_one_sweep():
    masks, runs = ancestors([(node, node + 1) for node in range(99)], 100)
    assert (masks[-1], runs) == ((1 << 100) - 1, 99)


def test_a_rule_that_feeds_itself_runs_until_nothing_grows():
    flow = Dataflow(0, max)
    flow.solve(["count"], lambda key: flow.add(key, min(flow[key] + 1, 5)))
    assert flow["count"] == 5
