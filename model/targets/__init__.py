"""Hardware models: those in the TOML files beside this one, and those in a user's own file."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

from lanelint.model.spans import unknown_name
from lanelint.model.targets.facts import Target
from lanelint.model.targets.loading import read_models

__all__ = ["Target", "find_target", "find_targets", "known_targets", "target_called"]


@cache
def known_targets() -> dict[str, Target]:
    models = dict(_portable())
    for name in "nvidia", "amd", "others":
        models |= read_models(Path(__file__).with_name(f"{name}.toml"), models)
    return models


@cache
def _portable() -> dict[str, Target]:
    """The default for OpenCL, which needs no other file read."""
    return read_models(Path(__file__).with_name("portable.toml"), {})


def _by_any_name() -> dict[str, Target]:
    products = {name: each._replace(name=name) for each in known_targets().values() for name in each.products}
    return known_targets() | products


def target_called(name: str) -> Target | None:
    """Case, punctuation and brands do not matter, so `Radeon R9 290X` is `r9-290x`."""
    if name in _portable():
        return _portable()[name]
    wanted = _letters(name)
    return next((target for known, target in _by_any_name().items() if _letters(known) == wanted), None)


def _letters(name: str) -> str:
    return re.sub(r"[\s_-]|nvidia|geforce|tesla|amd|radeon|instinct", "", name.lower())


def find_target(name: str) -> Target:
    if target := target_called(name):
        return target
    raise unknown_name("target", name.lower(), _by_any_name(), "`lanelint targets` lists them")


def find_targets(text: str, folder: Path = Path()) -> list[Target]:
    """What follows `--target`: names joined by commas, or a file of models that is sought from `folder`."""
    if not text.lower().endswith(".toml"):
        return [find_target(name) for name in text.split(",")]
    path = folder / text
    return [each._replace(file=path.as_posix()) for each in read_models(path, _by_any_name()).values()]
