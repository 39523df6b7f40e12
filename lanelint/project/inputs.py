"""What a run has read: whether it is still the same, and that no output takes its place."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from lanelint.config.builds import DATABASE_NAME
from lanelint.config.options import Options
from lanelint.frontend.source.embedded import PYTHON_SUFFIXES
from lanelint.frontend.source.paths import LANGUAGES
from lanelint.frontend.source.repository import SOURCE_SUFFIXES, Repository
from lanelint.frontend.source.text import Consulted, consult, present_digest
from lanelint.model.spans import UsageError

# Any search may read these, whether or not this run's does. Settings and hardware models are TOML.
_INPUT_SUFFIXES = {*SOURCE_SUFFIXES, *LANGUAGES, *PYTHON_SUFFIXES, ".toml"}
_INPUT_NAMES = DATABASE_NAME, ".gitignore"


def files_named_in(options: Options) -> Iterator[str]:
    launches = options.launches
    for facts in options.facts, launches.of_file, *(each for _, each in launches.of_kernels):
        yield from (value for value in facts.arguments.values() if value.endswith(".npy"))
        yield from (target.file for target in facts.targets if target.file)
    yield from options.source.forced_includes


def consult_files_named_in(options: Options) -> None:
    for file in files_named_in(options):
        consult("file", file)


def changed_files(consulted: Iterable[Consulted]) -> list[str]:
    """Those that differ from what was read, at any of the times that they were."""
    return sorted({each.path for each in consulted if each.digest and each.digest != present_digest(each.path)})


def is_of_one_moment(consulted: Iterable[Consulted]) -> bool:
    """Whether every read of each file found the same."""
    versions = {(each.path, each.digest) for each in consulted if each.digest}
    return len(versions) == len({path for path, _ in versions})


def refuse_to_overwrite(output: Path, what: str, consulted: Iterable[Consulted]) -> None:
    """Under any spelling, and through any link. A file that was only looked for counts too."""
    real = Path(os.path.realpath(output))
    if os.path.exists(real) and not os.path.isfile(real):  # noqa: PTH110, PTH113 (pathlib raises on a long name)
        return
    if any(each.suffix.lower() in _INPUT_SUFFIXES or each.name in _INPUT_NAMES for each in (output, real)):
        raise UsageError(f"{output} is named like source or settings, which {what} would overwrite")
    if any(_is_same_file(real, each) for each in _paths(consulted, real)):
        raise UsageError(f"{output} is an input of this run, which {what} would overwrite")


def _paths(consulted: Iterable[Consulted], output: Path) -> Iterator[str | Path]:
    for kind, path in {each[:2] for each in consulted}:
        if kind == "file":
            yield path
        elif os.path.lexists(output):
            yield from Repository(Path(path)).files


def _is_same_file(first: str | Path, second: str | Path) -> bool:
    with suppress(ValueError):  # a NUL in a name from the source
        with suppress(OSError):
            return Path(first).samefile(second)
        return os.path.realpath(first) == os.path.realpath(second)
    return False
