"""A long log is sampled, and that hides neither a race nor the one store that differs."""

import pytest
from support.linting import check_source

LAUNCH = "--local-size", "256", "--num-groups", "4"


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rules(body):
    source = (
        f"kernel void k(global int *out) {{ int id = get_global_id(0); for (int t = 0; t < 400; t++) {{ {body} }} }}"
    )
    return check_source(source, *LAUNCH).rules


def test_a_race_on_every_cell_is_found():
    assert rules("out[(id + t * 300) % 4096] = id;") == ["global-race"]


def test_stores_of_one_value_are_no_fault():
    assert rules("out[(id + t * 300) % 4096] = 7;") == []


def test_one_store_that_differs_is_found_among_those_that_agree():
    assert rules("out[(id + t * 300) % 4096] = 7 + (t == 211 && id == 613);") == ["global-race"]
