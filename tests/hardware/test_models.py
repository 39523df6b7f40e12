"""The hardware models, their names, and files of a user's own."""

import csv
from pathlib import Path

import pytest
from support.linting import check, check_source, lanelint

from lanelint.model.targets import find_target
from lanelint.model.targets.occupancy import residency

_LINES = Path(__file__).with_name("h200-occupancy.tsv").read_text(encoding="utf-8").splitlines()
MEASURED = [tuple(map(int, row)) for row in csv.reader(_LINES[2:], delimiter="\t")]
SPIN = """__global__ void spin(unsigned *arrived) {
    __syncthreads();
    if (threadIdx.x == 0) {
        atomicAdd(arrived, 1);
        while (atomicAdd(arrived, 0) < gridDim.x) {}
    }
    __syncthreads();
}"""
PLAIN = "kernel void k(global int *data) { data[get_global_id(0)] = 0; }"


def test_occupancy_is_what_an_h200_answers():
    def blocks(threads, registers, shared):
        return residency(find_target("h200").refined(None, None, registers), threads, shared).per_unit

    assert len(MEASURED) == 120
    assert [(*row[:3], blocks(*row[:3])) for row in MEASURED] == MEASURED


@pytest.mark.parametrize(
    ("threads", "shared", "passes"), [(1024, 0, 264), (256, 0, 1056), (96, 0, 2772), (32, 0, 4224), (128, 40_000, 660)]
)
def test_a_spinning_barrier_is_reported_where_an_h200_stalls(threads, shared, passes):
    flags = "--language", "cuda", "--target", "h200", "--registers", 14, "--select", "grid-residency"
    flags += "--local-size", threads, "--dynamic-shared", shared
    assert check_source(SPIN, *flags, "--num-groups", passes).findings == []
    (finding,) = check_source(SPIN, *flags, "--num-groups", passes + 1).findings
    assert finding["level"] == "error"
    assert f"holds {passes}:" in finding["message"]


@pytest.mark.parametrize(
    ("name", "wave_size", "registers", "group_size", "local_bytes", "groups"),
    [
        ("gfx701", None, None, 64, 0, 44 * 40),  # a lone wave needs no barrier slot
        ("gfx701", None, None, 128, 0, 44 * 16),
        ("gfx701", None, None, 64, 1537, 44 * 32),  # rounded up to 2 KiB
        ("gfx906", None, 85, 256, 0, 60 * 2),  # rounded up to 88
        ("mi6", None, None, 256, 0, 36 * 8),
        ("gfx90a", None, 129, 256, 0, 104 * 3),
        ("gfx1030", None, None, 256, 0, 40 * 8),
        ("gfx1030", 64, None, 256, 0, 40 * 16),
        ("gfx1030", None, None, 256, 65536, 40 * 2),
        ("gfx1100", None, 97, 128, 0, 48 * 12),  # rounded up to 120
        ("gfx1100", 64, 97, 256, 0, 48 * 7),  # rounded up to 108
        ("rv770", None, None, 256, 0, 62),  # 248 waves on the chip
        ("cypress", None, None, 256, 0, 124),
        ("sm_11", None, 17, 256, 0, 16),
        ("sm_86", None, None, 32, 0, 82 * 16),
        ("sm_80", None, None, 32, 20_000, 108 * 7),  # each group costs 1 KiB more
    ],
)
def test_residency(name, wave_size, registers, group_size, local_bytes, groups):
    assert residency(find_target(name).refined(wave_size, None, registers), group_size, local_bytes).groups == groups


@pytest.mark.parametrize(
    ("name", "architecture"),
    [
        ("Radeon R9 290X", "gfx701"),
        ("r9-290x", "gfx701"),
        ("GTS250", "sm_11"),
        ("H100", "sm_90"),
        ("hd_5870", "cypress"),
    ],
)
def test_a_product_names_its_architecture(name, architecture):
    assert find_target(name).architecture == architecture


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--target", "gfx9066"), "did you mean `gfx906`"),
        (("--target", "rtx-4080"), "did you mean `rtx-4090`"),
        (("--target", "sm_90", "--wave-size", 64), "sm_90 cannot run waves of 64"),
        (("--wave-size", 48), "a power of two"),
        (("--compute-units", 0), "a number from 1"),
        (("--target", "absent.toml"), "absent.toml: cannot read"),
    ],
)
def test_a_wrong_flag_is_explained(flags, words):
    done = check_source(PLAIN, *flags)
    assert done.status == 2
    assert words in done.err


@pytest.mark.parametrize(
    ("flags", "level"),
    [
        (("--target", "sm_52", "--local-size", 2048), "warning"),
        (("--target", "sm_61", "--local-size", 2048), "error"),
        (("--target", "a100", "--local-size", 1024, "--num-groups", 217), "warning"),
        (("--target", "a100", "--local-size", 1024, "--num-groups", 217, "--compute-units", 108), "error"),
    ],
)
def test_no_error_rests_on_an_unconfirmed_fact(flags, level):
    (finding,) = check_source(SPIN, "--language", "cuda", *flags).findings
    assert (finding["level"], "unconfirmed" in finding["message"]) == (level, level == "warning")


def test_the_table_marks_what_is_unconfirmed():
    _, measured, listed, *_ = lanelint("targets", "h200", "sm_90").out.splitlines()
    assert (measured.split()[11], listed.split()[11]) == ("132", "132?")


OWN = '# Café\nversion = 1\n\n[small]\nbase = "mi50"\nmax_group = 128\n'


@pytest.mark.parametrize(
    "data",
    [OWN.encode(), OWN.encode("utf-8-sig"), OWN.encode("latin-1"), OWN.replace("\n", "\r\n").strip().encode()],
)
def test_a_directive_finds_a_model_beside_its_file(data):
    folder = Path("my kernéls")
    folder.mkdir()
    (folder / "own.toml").write_bytes(data)
    (folder / "k.cl").write_text(f"// lanelint: --target own.toml --local-size 256\n{PLAIN}", encoding="utf-8")
    (finding,) = check(folder).findings
    assert (finding["rule"], finding["targets"]) == ("launch-size", ["small"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[a]\nbase = 'sm_90'", "own.toml:1: this release reads models that start with `version = 1`"),
        ("\nversion = 2\n[a]", "own.toml:2: this release"),
        ("version = 1", "there is no model"),
        ("version = 1\n[a\n", "line 2"),
        ("version = 1\nwave_size = 32", "own.toml:2: `wave_size` belongs under a model's name"),
        ("version = 1\n[a]\nwave_size = 32", "own.toml:2: `a` needs `lockstep`"),
        ("version = 1\n[a]\nbase = 'sm_91'", "own.toml:3: unknown base `sm_91`; did you mean"),
        ("version = 1\n[a]\nbase = 't4'\n[b]\nbase = 'a'\nwave_size = 48", "own.toml:6: `wave_size` must be a power"),
        ("version = 1\n[a]\nbase = 't4'\nwavesize = 32", "own.toml:4: unknown fact `wavesize`; did you mean"),
        ("version = 1\n[a]\nbase = 't4'\nlocal_granule = 0", "own.toml:4: `local_granule` must be a whole number"),
        ("version = 1\n[a]\nbase = 't4'\nmax_grid_axes = [1, 2]", "own.toml:4: `max_grid_axes` must be a list of"),
        ("version = 1\n[a]\nbase = 't4'\nmax_group = true", "own.toml:4: `max_group` must be"),
        ("version = 1\n[a]\nbase = 't4'\nwave_sizes = [64]", "own.toml:4: `wave_sizes` must include"),
        ("version = 1\n[a]\nbase = 't4'\nmacros = ['-x']", "own.toml:4: `macros` must be"),
        ("version = 1\n[sm_90]\nbase = 't4'", "own.toml:2: `sm_90` is built in"),
    ],
)
def test_a_bad_model_is_explained_with_its_line(text, words):
    Path("own.toml").write_text(text, encoding="utf-8")
    done = lanelint("targets", "own.toml")
    assert done.status == 2
    assert words in done.err
