"""List the hardware models."""

from __future__ import annotations

import argparse
from collections.abc import Callable

from lanelint.model.spans import UsageError
from lanelint.model.targets import Target, find_targets, known_targets
from lanelint.reports.terminal import plain


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these targets, or those in a .toml file")
    parser.add_argument(
        "--detect", action="store_true", help="print models of this machine's OpenCL devices, as a .toml file"
    )


def _plainly(value: object) -> str:
    return {"None": "-", "True": "yes", "False": "no"}.get(str(value), str(value))


def _kibibytes(size: int | None) -> str:
    return f"{size / 1024:g}" if size else "-"


def _waves(target: Target) -> str:
    return _plainly(target.waves_per_unit) + f" for {target.wave_pool}" * (target.wave_pool > 1)


# Each heading, with the fact that it shows and how.
_COLUMNS: dict[str, tuple[str, Callable[[Target], object]]] = {
    "target": ("name", lambda each: each.name),
    "wave": ("wave_size", lambda each: "/".join(map(str, each.wave_sizes or (each.wave_size,)))),
    "lockstep": ("lockstep", lambda each: each.lockstep),
    "group": ("max_group", lambda each: each.max_group),
    "KiB/group": ("local_per_group", lambda each: _kibibytes(each.local_per_group)),
    "opt-in": ("local_opt_in", lambda each: _kibibytes(each.local_opt_in)),
    "KiB/unit": ("local_per_unit", lambda each: _kibibytes(each.local_per_unit)),
    "waves/unit": ("waves_per_unit", _waves),
    "groups/unit": ("groups_per_unit", lambda each: each.groups_per_unit),
    "atomics": ("local_atomics", lambda each: each.local_atomics),
    "GWS": ("gws", lambda each: each.gws),
    "CUs": ("compute_units", lambda each: each.compute_units),
    "products": ("products", lambda each: ", ".join(each.products)),
}


def _detect(flags: argparse.Namespace) -> int:
    from lanelint.capture.devices import installed_devices, models_as_toml

    if flags.names:
        raise UsageError("--detect takes no names")
    print(models_as_toml(installed_devices()), end="")
    return 0


def run(flags: argparse.Namespace) -> int:
    if flags.detect:
        return _detect(flags)
    targets = [each for name in flags.names for each in find_targets(name)] or list(known_targets().values())
    rows = [list(_COLUMNS)] + [
        [_plainly(show(each)) + "?" * (fact in each.unconfirmed) for fact, show in _COLUMNS.values()]
        for each in targets
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(plain("  ".join(map(str.ljust, row, widths)).rstrip()))
    print("\nKiB and atomics are of local memory. A unit is an SM, a CU, or a pair of CUs from gfx1030 on.")
    print("? marks a fact that is unconfirmed. No error rests on one.")
    return 0
