"""List the hardware models."""

from __future__ import annotations

import argparse

from lanelint.model.targets import known_targets


def configure(parser: argparse.ArgumentParser) -> None:
    """It has no flags."""


def run(flags: argparse.Namespace) -> int:
    print("target    wave  lockstep")
    for target in known_targets().values():
        print(f"{target.name:10}{target.wave_size:4}  {'yes' if target.lockstep else 'no'}")
    return 0
