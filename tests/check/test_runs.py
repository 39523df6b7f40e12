"""The cache, and workers that crash, hang or are interrupted."""

import enum
import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.linting import lanelint

from lanelint.project import runs
from lanelint.project.cache import _sealed
from lanelint.project.workers import Lost, run_apart

KERNEL = '#include "step.h"\nkernel void k(global int *x) { x[get_local_id(0) * STEP] = get_local_id(0); }\n'
COMMAND = sys.executable, "-m", "lanelint", "check", "--output-format", "json"
needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="workers must inherit the test's changes")


@pytest.fixture
def checked(monkeypatch):
    """The files that were checked and not taken from the cache."""
    Path("k.cl").write_text(KERNEL)
    Path("include").mkdir()
    Path("include/step.h").write_text("#define STEP 1\n")
    files, report_on = [], runs._report

    def counted(file, options, *rest):
        files.extend([] if options.to_fix else [file])
        return report_on(file, options, *rest)

    monkeypatch.setattr(runs, "_report", counted)
    return files


def cached_check(*flags):
    return lanelint("check", "--output-format", "json", "--jobs", 1, *flags)


def entries():
    return [each for each in Path(".lanelint_cache").iterdir() if each.name != ".gitignore"]


def test_the_cache_works_where_python_pickles_enums_by_name(checked, monkeypatch):
    monkeypatch.setattr(enum.Enum, "__reduce_ex__", lambda member, _: (getattr, (type(member), member.name)))
    assert cached_check() == cached_check()
    assert checked == ["k.cl"]


@pytest.mark.parametrize("step", [0, 1])
def test_an_unchanged_file_gives_the_same_report_unchecked(checked, step):
    Path("include/step.h").write_text(f"#define STEP {step}\n")
    assert lanelint("check", "--jobs", 1) == lanelint("check", "--jobs", 1)
    assert checked == ["k.cl"]


@pytest.mark.parametrize(
    ("path", "text"),
    [("k.cl", KERNEL.replace("STEP", "0")), ("include/step.h", "#define STEP 0\n"), ("step.h", "#define STEP 0\n")],
)
def test_a_change_to_the_file_or_its_headers_is_seen(checked, path, text):
    assert cached_check().verdicts == ["proved"]
    Path(path).write_text(text)
    assert cached_check().verdicts == ["faulty"]


def test_a_definition_that_appears_in_the_repository_is_seen(checked):
    Path("include/step.h").write_text("")
    assert cached_check().verdicts == ["proved"]
    Path("common.cl").write_text("#define STEP 0\n")
    assert cached_check("k.cl").verdicts == ["faulty"]


def test_other_settings_do_not_share_an_entry(checked):
    assert cached_check().verdicts == ["proved"]
    assert cached_check("--num-groups", "2", "--assume", "get_num_groups(0) > 1").kernels != cached_check().kernels
    assert checked == ["k.cl"] * 2


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: b"", lambda data: data.replace(b"proved", b"faulty")]
)
def test_a_damaged_entry_is_ignored(checked, damage):
    expected = cached_check()
    for entry in entries():
        entry.write_bytes(damage(entry.read_bytes()))
    assert (cached_check(), len(checked)) == (expected, 2)


def test_an_entry_cannot_run_code(checked):
    class Touch:
        def __reduce__(self):
            return os.mkdir, ("made",)

    expected, data = cached_check(), pickle.dumps(Touch())
    for entry in entries():
        entry.write_bytes(_sealed(data))
    assert (cached_check(), Path("made").exists()) == (expected, False)


def test_a_cache_that_cannot_be_written_is_left_alone(checked):
    Path(".lanelint_cache").write_text("a file")
    assert cached_check().verdicts == ["proved"]


def test_a_result_that_the_clock_cut_short_is_not_kept(checked, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", iter(range(0, 1 << 30, 100)).__next__)
        assert cached_check().verdicts == ["skipped"]
    assert cached_check().verdicts == ["proved"]


def test_runs_may_share_the_cache(checked):
    with ThreadPoolExecutor(3) as pool:
        outputs = set(pool.map(lambda _: subprocess.check_output(COMMAND, text=True), range(3)))
    assert outputs == {cached_check().out}
    assert not checked


def test_sharing_out_kernels_changes_nothing():
    kernels = (
        f"kernel void k{at}(global int *x) {{ x[get_local_id(0) * {at % 2}] = get_local_id(0); }}" for at in range(14)
    )
    Path("k.cl").write_text("\n".join(kernels))
    assert cached_check("--no-cache") == cached_check("--no-cache", "--jobs", 2)


@needs_fork
def test_a_crash_costs_one_file(checked, monkeypatch):
    Path("a.cl").write_text(KERNEL)
    report_on = runs._report
    monkeypatch.setattr(
        runs,
        "_report",
        lambda file, *rest: os.kill(os.getpid(), signal.SIGKILL) if file == "a.cl" else report_on(file, *rest),
    )
    report = cached_check("--jobs", 2)
    assert [(each["file"], each["verdict"]) for each in report.kernels] == [("a.cl", "skipped"), ("k.cl", "proved")]
    assert len(entries()) == 1


def test_a_worker_that_hangs_is_ended():
    assert dict(run_apart(time.sleep, [3600], 1, 0.2)) == {0: Lost(is_late=True)}


@needs_fork
def test_an_interrupt_ends_the_workers():
    script = """
import os, signal, sys, time
from lanelint import cli
from lanelint.project import runs
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs start with it ignored
runs._report = lambda *_: (print(os.getpid(), flush=True), time.sleep(3600))
sys.argv[1:] = ["check", "k.cl"]
sys.exit(cli.main())"""
    Path("k.cl").write_text(KERNEL)
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, env=os.environ | {"LANELINT_DEBUG": ""}
    ) as parent:
        worker = int(parent.stdout.readline())
        parent.send_signal(signal.SIGINT)
        assert parent.wait() == 130
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)
