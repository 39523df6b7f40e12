"""The same C++ is lowered and replayed, and compiled for the host by g++. The results must agree."""

from functools import cache
from pathlib import Path

import pytest
from support.gcc import Comparison, case_names

FILES = sorted(Path(__file__).with_name("cpp").glob("*.cu"))


@pytest.fixture(scope="module")
def compare(tmp_path_factory):
    return cache(lambda file: Comparison(file.read_text(), tmp_path_factory.mktemp(file.stem)))


@pytest.mark.parametrize(
    ("file", "name"), [pytest.param(file, name, id=name) for file in FILES for name in case_names(file.read_text())]
)
def test_the_replay_computes_what_gcc_does(file, name, compare):
    assert compare(file).replayed(name) == compare(file).compiled(name)


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_clang_finds_no_fault_in_the_prelude(file, compare):
    assert compare(file).unit.tree.problems == []
