"""Reads a TOML file of hardware models, and says where it is wrong."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from lanelint.model.spans import UsageError, unknown_name
from lanelint.model.targets.facts import WIDEST_WAVE, Target

FORMAT_VERSION = 1
_FILE_BYTES = 1 << 20
_LARGEST = 1 << 32
_MACRO = re.compile(r"![A-Za-z_]\w*|[A-Za-z_][\w{}]*(=[^\n\0]*)?", re.ASCII)


class _Kind(NamedTuple):
    description: str
    accepts: Callable[[Any], object]


def _number(lowest: int) -> _Kind:
    return _Kind(
        f"a whole number from {lowest} to {_LARGEST:,}",
        lambda value: type(value) is int and lowest <= value <= _LARGEST,
    )


def _list_of(plural: str, accepts: Callable[[Any], object]) -> _Kind:
    return _Kind(f"a list of {plural}", lambda value: isinstance(value, list) and all(map(accepts, value)))


def is_wave_size(value: object) -> bool:
    return type(value) is int and 0 < value <= WIDEST_WAVE and value.bit_count() == 1


_TEXT = _Kind("a string", lambda value: isinstance(value, str))
_AXES = _Kind(
    f"a list of three whole numbers from 1 to {_LARGEST:,}",
    lambda value: isinstance(value, list) and len(value) == 3 and all(map(_number(1).accepts, value)),
)
_COUNTS = """max_group local_per_group local_opt_in local_per_unit local_granule local_banks compute_units unit_width
    waves_per_unit wave_pool cooperative_waves groups_per_unit max_registers registers_per_unit register_granule
    register_files"""
_KINDS: dict[str, _Kind] = {
    "base": _TEXT,
    "architecture": _Kind("a name such as gfx906", lambda value: isinstance(value, str) and value.isidentifier()),
    "generation": _number(0),
    "local_reserved": _number(0),
    "gws_init_offset": _Kind("-1 or 0", lambda value: type(value) is int and value in (-1, 0)),
    "wave_size": _Kind(f"a power of two up to {WIDEST_WAVE}", is_wave_size),
    "wave_sizes": _list_of(f"powers of two up to {WIDEST_WAVE}", is_wave_size),
    "max_group_axes": _AXES,
    "max_grid_axes": _AXES,
    "products": _list_of("strings", _TEXT.accepts),
    "unconfirmed": _list_of("names of facts", lambda value: isinstance(value, str) and value in _KINDS),
    **dict.fromkeys(_COUNTS.split(), _number(1)),
    **dict.fromkeys(
        ("lockstep", "local_atomics", "lone_waves_count", "registers_by_group", "gws"),
        _Kind("true or false", lambda value: isinstance(value, bool)),
    ),
    **dict.fromkeys(
        ("macros", "opencl_macros", "cuda_macros", "hip_macros"),
        _list_of('"NAME", "NAME=VALUE" or "!NAME"', lambda value: isinstance(value, str) and _MACRO.fullmatch(value)),
    ),
}


class _Wrong(Exception):
    def __init__(self, message: object, model: str = "", key: str = "") -> None:
        super().__init__(str(message))
        self.model, self.key = model, key


def read_models(path: Path, known: Mapping[str, Target]) -> dict[str, Target]:
    """A model may be based on a `known` one, or on an earlier one in the file."""
    try:
        with path.open("rb") as file:
            data = file.read(_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        raise UsageError(f"{path}: cannot read the file: {getattr(error, 'strerror', error)}") from None
    if len(data) > _FILE_BYTES:
        raise UsageError(f"{path}: the file is past the limit of {_FILE_BYTES >> 20} MiB")
    if b"\0" in data:
        raise UsageError(f"{path}: the file has NUL bytes, so it is binary or UTF-16; save it as UTF-8")
    text = re.sub("\r\n?", "\n", data.decode("utf-8-sig", errors="replace"))
    try:
        return _models(tomllib.loads(text), known)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path}: not valid TOML: {error}") from None
    except _Wrong as wrong:
        raise UsageError(f"{path}:{_line_of(text, wrong.model, wrong.key)}: {wrong}") from None


def model_from(name: str, facts: Mapping[str, Any], known: Mapping[str, Target]) -> Target:
    """As if the facts stood in a file."""
    try:
        return _model(name, dict(facts), known)
    except _Wrong as wrong:
        raise UsageError(f"{name}: {wrong}") from None


def _line_of(text: str, model: str, key: str) -> int:
    """tomllib keeps no positions."""
    at = 0
    for name in filter(None, (model, key)):
        found = re.compile(rf"""^[ \t\[]*["']?{re.escape(name)}["']?[ \t]*[].=]""", re.MULTILINE).search(text, at)
        at = found.start() if found else at
    return text.count("\n", 0, at) + 1


def _models(document: dict[str, Any], known: Mapping[str, Target]) -> dict[str, Target]:
    version = document.pop("version", None)
    if type(version) is not int or version != FORMAT_VERSION:
        raise _Wrong(f"this release reads models that start with `version = {FORMAT_VERSION}`", key="version")
    if not document:
        raise _Wrong("there is no model; start one with a line such as [my-gpu]")
    models: dict[str, Target] = {}
    for name, facts in document.items():
        if not isinstance(facts, dict):
            raise _Wrong(f"`{name}` belongs under a model's name, such as [my-gpu]", name)
        if name in known:
            raise _Wrong(f'`{name}` is built in; choose another name, and write base = "{name}"', name)
        models[name] = _model(name, facts, {**known, **models})
    return models


def _model(name: str, stated: dict[str, Any], known: Mapping[str, Target]) -> Target:
    for key, value in stated.items():
        if key not in _KINDS:
            raise _Wrong(unknown_name("fact", key, _KINDS, "the manual's page on hardware lists them"), name, key)
        if not _KINDS[key].accepts(value):
            raise _Wrong(f"`{key}` must be {_KINDS[key].description}", name, key)
    facts: dict[str, Any] = {key: tuple(value) if isinstance(value, list) else value for key, value in stated.items()}
    if (base_name := facts.pop("base", None)) is None:
        if missing := [key for key in ("wave_size", "lockstep") if key not in facts]:
            raise _Wrong(f"`{name}` needs `{missing[0]}`, or a `base` to take it from", name)
        base = Target(name, facts["wave_size"], facts["lockstep"], re.sub(r"\W", "_", name))
    elif base_name in known:
        base = known[base_name]
    else:
        raise _Wrong(unknown_name("base", base_name, known, "`lanelint targets` lists them"), name, "base")
    if "wave_size" in facts and facts["wave_size"] not in base.wave_sizes:
        facts.setdefault("wave_sizes", (facts["wave_size"],))
    if facts.get("max_group", 0) > (base.max_group or _LARGEST):  # the base's axes would undo the larger limit
        facts.setdefault("max_group_axes", ())
    # A fact that is stated afresh is confirmed, unless the model says otherwise.
    doubts = (*(each for each in base.unconfirmed if each not in facts), *facts.pop("unconfirmed", ()))
    target = base._replace(name=name, products=(), unconfirmed=doubts)._replace(**facts)
    if not target.can_run(target.wave_size):
        raise _Wrong(f"`wave_sizes` must include the wave size, {target.wave_size}", name, "wave_sizes")
    return target
