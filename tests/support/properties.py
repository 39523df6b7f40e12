"""Hypothesis settings that give the same examples on every run."""

from hypothesis import HealthCheck, Phase, settings


def seeded(examples, *, shrink=True):
    phases = [Phase.generate, *[Phase.shrink] * shrink]
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        phases=phases,
        suppress_health_check=list(HealthCheck),
    )
