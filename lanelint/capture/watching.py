"""Notices, inside a program that `lanelint run` starts, whether it reads the file that the report is to replace."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

_MARK = "report-was-read"


def watch(file: str, folder: str) -> None:
    """Leaves a mark in the folder. Only what Python itself opens is seen."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | bytes | os.PathLike) and not arguments[2] & os.O_WRONLY:
            with suppress(OSError, ValueError):
                if Path(file).samefile(os.fsdecode(arguments[0])):
                    Path(folder, _MARK).touch()

    sys.addaudithook(hook)


def was_read(folder: Path) -> bool:
    return (folder / _MARK).exists()
