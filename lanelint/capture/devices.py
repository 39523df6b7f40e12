"""Hardware models from what OpenCL devices say of themselves."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from lanelint.capture.driver import MissingOpenCL, all_devices, describe
from lanelint.capture.records import Device
from lanelint.frontend.builtins.predefined import macro_definitions
from lanelint.model.spans import UsageError
from lanelint.model.targets import Target, known_targets, target_called
from lanelint.model.targets.loading import FORMAT_VERSION, is_wave_size, model_from


def installed_devices() -> list[Device]:
    try:
        return list(map(describe, all_devices()))
    except MissingOpenCL as error:
        raise UsageError(str(error)) from None


def _name(device: Device) -> str:
    name = "-".join(re.findall("[a-z0-9]+", device.name.lower())) or "device"
    return f"detected-{name}" if target_called(name) else name


def _facts(device: Device) -> dict[str, Any]:
    """No query tells whether waves run in lockstep, so only a known architecture is taken to."""
    base = known_targets().get(device.architecture, known_targets()["portable"])
    facts: dict[str, Any] = {"base": base.name}
    if is_wave_size(device.wave_size):
        facts |= {"wave_size": device.wave_size, "wave_sizes": [device.wave_size]}
    limits = {"max_group": device.max_group, "local_per_group": device.local_bytes}
    facts |= {name: value for name, value in limits.items() if value} | {"compute_units": device.compute_units}
    assumed = [each.partition("=")[0] for each in macro_definitions(120) if each.startswith("cl_")]
    macros = [f"!{each}" for each in assumed if each not in device.extensions]
    macros += [each for each in device.extensions if each not in assumed and each.isidentifier()]
    macros += ["!__IMAGE_SUPPORT__"] * (not device.has_images)
    if version := re.match(r"OpenCL (\d)\.(\d)", device.version):
        macros.append(f"__OPENCL_VERSION__={version[1]}{version[2]}0")
    return facts | {"opencl_macros": [*base.opencl_macros, *macros]}


@cache
def target_of(device: Device) -> Target:
    return model_from(_name(device), _facts(device), known_targets())


def models_as_toml(devices: Sequence[Device]) -> str:
    lines = ["# Save this as a .toml file, and name that file after --target.", f"version = {FORMAT_VERSION}"]
    for name, device in {_name(each): each for each in reversed(devices)}.items():
        about = "".join(filter(str.isprintable, f"{device.name}, on {device.platform}"))
        lines[2:2] = ["", f"# {about}", f"[{name}]"] + [
            f"{fact} = {json.dumps(value)}" for fact, value in _facts(device).items()
        ]
    return "\n".join(lines) + "\n"
