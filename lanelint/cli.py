"""The `lanelint` command."""

from __future__ import annotations

import gc
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence

from lanelint import __version__

_INTERRUPTED = 130


def main() -> int:
    # No BLAS routine is used, and its idle threads cost more than a small check.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and lowering make many objects and few cycles.
    gc.set_threshold(1_000_000, 2)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 2
    gc.freeze()  # spares the collection at exit
    return status


def run(arguments: Sequence[str]) -> int:
    from lanelint import commands
    from lanelint.commands.common import tell
    from lanelint.config.flags import FlagParser
    from lanelint.model.spans import UsageError

    parser = FlagParser(prog="lanelint", description="A linter and race detector for GPU kernels.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"lanelint {__version__}")
    subcommands = parser.add_subparsers(metavar="COMMAND")
    names = [each.name for each in pkgutil.iter_modules(commands.__path__)]
    if arguments and arguments[0] in names:  # the other commands would only slow its start
        names = [arguments[0]]
    for name in names:
        if not hasattr(module := importlib.import_module(f"lanelint.commands.{name}"), "configure"):
            continue
        subcommand = subcommands.add_parser(name, help=module.__doc__, description=module.__doc__, allow_abbrev=False)
        module.configure(subcommand)
        subcommand.set_defaults(run=module.run)
    try:
        flags = parser.parse_args(arguments)
        if "run" in flags:
            return int(flags.run(flags))
        parser.print_help(sys.stderr)
    except BrokenPipeError:
        raise
    except (UsageError, OSError) as error:
        tell("error", str(error))
    except (RecursionError, MemoryError) as error:
        tell(
            "error",
            f"the input is past the limit on {'memory' if isinstance(error, MemoryError) else 'nesting'}",
        )
    except Exception as error:
        if os.environ.get("LANELINT_DEBUG"):
            raise
        tell("error", f"internal failure, please report it: {error!r}")
    return 2
