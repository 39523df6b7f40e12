"""Fixes and baselines, while an editor or a second run writes the same files."""

import json
import os
from pathlib import Path

import pytest
from support.linting import check, lanelint
from support.samples import CLEAN, RACY, write

from lanelint.commands import check as command
from lanelint.project import runs, writing

SOURCE = '#include "size.h"\n' + RACY.replace("[64]", "[SIZE]")
FIXED = '#include "size.h"\n' + CLEAN.replace("[64]", "[SIZE]")
# The first check, the search for fixes, the recheck, and the moment before the draft takes the file's place.
MOMENTS = [(runs, "check_files", 1), (runs, "check_files", 2), (runs, "check_files", 3), (writing._Draft, "fill", 1)]


@pytest.fixture
def after(monkeypatch):
    """Does something once a function has returned so many times."""

    def arrange(owner, name, times, action):
        function, calls = getattr(owner, name), []

        def wrapper(*arguments, **options):
            result = function(*arguments, **options)
            calls.append(name)
            if len(calls) == times:
                action()
            return result

        monkeypatch.setattr(owner, name, wrapper)

    write("a.cl", SOURCE)
    write("size.h", "#define SIZE 64\n")
    return arrange


def save_unnoticed(name, text):
    """With the same size and time."""
    before = Path(name).stat()
    assert write(name, text).stat().st_size == before.st_size
    os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("moment", MOMENTS, ids=lambda each: f"{each[1]}-{each[2]}")
@pytest.mark.parametrize("name", ["a.cl", "size.h"])
def test_a_save_at_any_moment_stops_the_fix(after, moment, name):
    texts = {"a.cl": SOURCE, "size.h": "#define SIZE 64\n"}
    texts[name] = texts[name].replace("int i = get_local_id(0);", "int i =\nget_local_id(0);").replace("E 64", "E 96")
    after(*moment, lambda: save_unnoticed(name, texts[name]))
    done = check("a.cl", "--fix")
    assert {each: Path(each).read_text() for each in texts} == texts
    assert (done.status > 0, "changed during the check" in done.err) == (True, True)


def test_a_save_that_is_undone_stops_it_too(after):
    after(runs, "check_files", 1, lambda: write("a.cl", SOURCE.replace("    int i", "int i").replace("\n", "\n  ", 5)))
    after(runs, "check_files", 2, lambda: write("a.cl", SOURCE))
    assert (check("a.cl", "--fix").status, Path("a.cl").read_text()) == (1, SOURCE)


@pytest.mark.parametrize("times", [2, 3])
@pytest.mark.parametrize("flag", ["--fix", "--diff"])
def test_a_deleted_file_stays_deleted(after, times, flag):
    after(runs, "check_files", times, Path("a.cl").unlink)
    done = lanelint("check", "a.cl", "--jobs", 1, flag)
    assert (done.status, "+++" in done.out, Path("a.cl").exists()) == (2, False, False)


@pytest.mark.parametrize("times", [1, 2, 3])
def test_two_runs_fix_once(after, times):
    after(runs, "check_files", times, lambda: check("a.cl", "--fix"))
    check("a.cl", "--fix")
    assert Path("a.cl").read_text() == FIXED


def test_a_header_and_its_user_are_fixed_in_one_run():
    write("a.clh", RACY)
    write("b.cl", '#include "a.clh"\n' + RACY.replace("reverse", "other"))
    assert (check(".", "--fix").status, Path("a.clh").read_text()) == (0, CLEAN)


def test_an_update_keeps_what_another_has_added_since_it_began(after):
    flags = "--baseline", "known.json", "--update-baseline"
    after(command, "_baseline", 1, lambda: check(write("b.cl", RACY), *flags))
    assert check("a.cl", *flags).status == 0
    assert [each["file"] for each in json.loads(Path("known.json").read_text())["findings"]] == ["a.cl", "b.cl"]
