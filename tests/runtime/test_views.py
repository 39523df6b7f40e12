"""Views that share their logs behave as plain dictionaries would."""

import random

import pytest

from lanelint.runtime.checkers.races.views import Views


@pytest.mark.parametrize("seed", range(10))
def test_joins_agree_with_dictionaries(seed):
    chance, views = random.Random(seed), Views()
    models = [(0, {})]
    for step in range(1, 600):
        times = {chance.randrange(60): chance.randint(1, step) for _ in range(chance.randrange(3))}
        fresh = views.new(times), times
        # Recent views are favoured, so that logs fork deeply.
        (left, first), (right, second) = (
            chance.choice(models[-3:]),
            chance.choice([fresh, fresh, chance.choice(models)]),
        )
        joined = {key: max(first.get(key, 0), second.get(key, 0)) for key in first | second}
        models.append((views.join(left, right), joined))
    for view, model in models:
        assert [views.time(view, key) for key in range(60)] == [model.get(key, 0) for key in range(60)]
