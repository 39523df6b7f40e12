"""Serve diagnostics, fixes and hover to an editor, on standard input and output."""

from __future__ import annotations

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="the only transport; some editors pass this")


def run(flags: argparse.Namespace) -> int:
    from lanelint.server.features import serve  # slow to import

    serve()
    return 0
