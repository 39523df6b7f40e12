"""The cache writes only its own files, and never files a report under text that it was not made from."""

import os
from pathlib import Path

import pytest
from support.linting import lanelint
from support.samples import write

from lanelint.project import runs

KERNEL = '#include "step.h"\nkernel void k(global int *x) { x[get_local_id(0) * STEP] = get_local_id(0); }\n'
CACHE = Path(".lanelint_cache")


@pytest.fixture(autouse=True)
def project(scratch_folder, monkeypatch):
    monkeypatch.delenv("LANELINT_CACHE_DIR", raising=False)
    write("outside/notes.txt", "mine")
    Path("checkout/.git").mkdir(parents=True)
    monkeypatch.chdir("checkout")
    write("k.cl", KERNEL)
    write("step.h", "#define STEP 1\n")


def cached_check(file="k.cl"):
    return lanelint("check", file, "--output-format", "json", "--jobs", 1)


def outside():
    return {each.name: each.read_bytes() for each in Path("../outside").iterdir()}


TRAPS = {
    "link": lambda path: path.symlink_to(Path("../outside/notes.txt").resolve()),
    "link to nothing": lambda path: path.symlink_to(Path("../outside/new.txt").resolve()),
    "link to a folder": lambda path: path.symlink_to(Path("../outside").resolve()),
    "hard link": lambda path: path.hardlink_to("../outside/notes.txt"),
    "pipe": os.mkfifo,
}


@pytest.mark.parametrize("trap", TRAPS)
def test_what_stands_in_the_place_of_its_files_is_not_written_through(trap):
    expected = cached_check()
    for path in list(CACHE.iterdir()):
        path.unlink()
        TRAPS[trap](path)
    assert (cached_check(), outside()) == (expected, {"notes.txt": b"mine"})


@pytest.mark.parametrize("trap", TRAPS)
def test_nor_is_what_stands_in_the_place_of_its_folder(trap):
    TRAPS[trap](CACHE)
    assert (cached_check().verdicts, outside()) == (["proved"], {"notes.txt": b"mine"})


def test_a_link_on_the_way_is_followed_only_outside_the_checkout(monkeypatch):
    for link in "build", "../elsewhere":
        TRAPS["link to a folder"](Path(link))
    monkeypatch.setenv("LANELINT_CACHE_DIR", "build/cache")
    assert ("build is a link" in cached_check().err, outside()) == (True, {"notes.txt": b"mine"})
    monkeypatch.setenv("LANELINT_CACHE_DIR", "../elsewhere/cache")
    assert (cached_check().err, len(list(Path("../outside/cache").iterdir()))) == ("", 2)


@pytest.mark.parametrize("name", ["main.c", ".gitignore"])
def test_a_folder_of_the_users_is_not_hidden_from_git(name, monkeypatch):
    write(f"build/{name}", "mine")
    monkeypatch.setenv("LANELINT_CACHE_DIR", "build")
    cached_check()
    assert [each.name for each in Path("build").iterdir() if len(each.name) != 64] == [name]
    assert Path("build", name).read_text() == "mine"


@pytest.mark.parametrize("name", ["k.cl", "step.h"])
def test_a_save_during_the_check_is_seen_by_the_next(name, monkeypatch):
    def check_and_save(*task):
        report = report_on(*task)
        write(name, Path(name).read_text().replace("* STEP", "* 0").replace("STEP 1", "STEP 0"))
        return report

    report_on = runs._report
    with monkeypatch.context() as patch:
        patch.setattr(runs, "_report", check_and_save)
        assert cached_check().verdicts == ["proved"]
    assert cached_check().verdicts == ["faulty"]


def test_a_header_that_a_macro_names_counts_too():
    kernel = "__global__ void k(int *x) { x[threadIdx.x * STEP] = threadIdx.x; }"
    write("k.cu", f'#define STEP_H "step.txt"\n#include STEP_H\n{kernel}')
    for step, verdict in (1, "proved"), (0, "faulty"):
        write("step.txt", f"#define STEP {step}\n")
        assert cached_check("k.cu").verdicts == [verdict]
