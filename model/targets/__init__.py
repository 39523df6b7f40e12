"""Hardware models, loaded from the TOML files beside this one."""

from __future__ import annotations

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lanelint.model.spans import unknown_name


class Target(NamedTuple):
    name: str
    wave_size: int
    lockstep: bool  # whether the lanes of a wave run each statement together


@cache
def known_targets() -> dict[str, Target]:
    return {
        name: Target(name, **facts)
        for path in sorted(Path(__file__).parent.glob("*.toml"), reverse=True)
        for name, facts in tomllib.loads(path.read_text(encoding="utf-8")).items()
    }


def find_target(name: str) -> Target:
    if target := known_targets().get(name.lower()):
        return target
    raise unknown_name("target", name, known_targets(), "`lanelint targets` lists them")
