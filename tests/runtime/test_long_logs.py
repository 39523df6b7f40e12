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


@pytest.mark.parametrize(("guard", "expected"), [("1", []), ("get_group_id(0) != 2", ["local-race"])])
def test_a_barrier_of_some_groups_orders_nothing_in_the_others(guard, expected):
    source = f"""kernel void k(global int *out) {{
        local int tile[256];
        int id = get_local_id(0);
        for (int t = 0; t <= get_group_id(0); t++) {{
            tile[id] = t + id;
            if ({guard}) barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(0)] = tile[255 - id];
            barrier(CLK_LOCAL_MEM_FENCE);
        }}
    }}"""
    assert check_source(source, *LAUNCH).rules == expected
