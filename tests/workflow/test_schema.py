"""A setting means the same as a flag, in a directive and in a settings file."""

import shlex
from pathlib import Path

import pytest
from support.samples import write

from lanelint.commands import check
from lanelint.commands.common import options_from
from lanelint.config.flags import FlagParser, facts_in, read_flags
from lanelint.config.options import SECTIONS, Choices, Facts, Project
from lanelint.config.schema import settings_of
from lanelint.config.settings import Settings
from lanelint.config.settings_file import read_settings

SPELLINGS = {
    "local-size = [16, 4]": "--local-size 8 --local-size 16,4",
    "num-groups = '3,2'": "--num-groups 3,2",
    "global-size = 640": "--global-size 640",
    "args = { n = 4, b = true, v = [6, 0.5], x = 'x.npy' }": "--arg n=4 --arg b=1 --arg v=6,0.5 --arg x=x.npy",
    "assume = ['n % 4 == 0', 'distinct(idx)']": "--assume 'n % 4 == 0' --assume 'distinct(idx)'",
    "aliases = { a = 'b' }": "--alias a=b",
    "targets = ['gfx906,h200', 'gfx906']": "--target gfx906 --target h200",
    "instances = ['sum<float, 8>', '2']": "--instance 'sum<float, 8>' --instance 2",
    "cluster-size = [2, 1]": "--cluster-size 2,1",
    "dynamic-shared = 0": "--dynamic-shared 0",
    "wave-size = 32": "--wave-size 32",
    "compute-units = 40": "--compute-units 40",
    "registers = '64'": "--registers 64",
    "defines = ['A', 'F(x)=x']": "-DA -D 'F(x)=x'",
    "includes = 'inc'": "-I ./inc",
    "forced-includes = ['first.h']": "--include first.h",
    "language = 'hip'": "--language hip",
    "cl-std = 2.0": "--cl-std cl2.0",
    "select = ['local-race', 'lost-update']": "--select local-race,lost-update",
    "ignore = 'local-race, lost-update'": "--ignore local-race --ignore lost-update",
    "notes = true": "--notes",
    "strict = true": "--strict",
    "timeout = 5": "--timeout 5",
    "fail-on = 'error'": "--fail-on error",
    "error-on-skipped = true": "--error-on-skipped",
    "baseline = 'known.json'": "--baseline known.json",
    "error-on-lost-proof = true": "--error-on-lost-proof",
}  # fmt: skip
SETTINGS = [each for section in SECTIONS for each in settings_of(section).values()]


def parsed(words):
    check.configure(parser := FlagParser())
    return parser.parse_args(shlex.split(words))


@pytest.mark.parametrize(("line", "words"), SPELLINGS.items())
def test_a_key_means_what_its_flag_does(line, words):
    write("first.h", "")
    file = read_settings(write("lanelint.toml", line).absolute())
    sections = file.facts, file.choices, file.project
    assert sections == tuple(read_flags(each, parsed(words)) for each in (Facts, Choices, Project))
    assert sections != (Facts(), Choices(), Project())
    if file.facts != Facts():
        assert facts_in(shlex.split(words), Path()) == file.facts


def test_every_setting_is_tested_and_documented():
    assert {line.split()[0] for line in SPELLINGS} == {each.key for each in SETTINGS if each.flag}
    settings, usage = ((Path(__file__).parents[2] / "docs" / name).read_text() for name in ("settings.md", "usage.md"))
    assert [each.key for each in SETTINGS if f"`{each.key}`" not in settings] == []
    assert [each.flag for each in SETTINGS if each.flag and f"`{each.flag}" not in usage] == []


def test_how_flags_overrides_and_the_top_merge():
    write(
        "lanelint.toml",
        """defines = ["A=1"]
        includes = ["top"]
        ignore = ["local-race"]
        strict = true
        cl-std = "CL2.0"
        num-groups = 4
        targets = ["h200"]
        args = { n = 1, m = 2 }
        [[overrides]]
        paths = "a.cl"
        defines = ["A=2"]
        includes = ["own"]
        ignore = ["lost-update"]
        strict = false
        global-size = 64
        targets = ["gfx906"]
        args = { n = 3 }
        """,
    )
    options = Settings().options_for("a.cl", options_from(parsed("-D A=1 -I flag --cl-std 1.2 --ignore global-race")))
    assert options.source[:4] == (("A=1", "A=2", "A=1"), ("flag", "top", "own"), (), 120)
    assert (options.ignored, options.strict) == ({"local-race", "lost-update", "global-race"}, False)
    facts = options.launches.of_file
    assert (facts.num_groups, facts.global_size, facts.arguments) == (None, (64,), {"n": "3", "m": "2"})
    assert [each.name for each in facts.targets] == ["gfx906"]
    assert "local-race" not in Settings().options_for("a.cl", options_from(parsed("--select local-race"))).ignored
