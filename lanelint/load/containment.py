"""Keeps a failure to the one kernel, or the one file, that was being worked on."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from lanelint.load.jobs import skipped
from lanelint.model.findings import Report
from lanelint.model.spans import Span, UsageError


@contextmanager
def contained(report: Report, name: str | None, span: Span) -> Iterator[None]:
    """What fails inside is reported as skipped. An internal failure is also an error of the run."""
    try:
        yield
    except (RecursionError, MemoryError) as error:
        limit = "nesting" if isinstance(error, RecursionError) else "memory"
        report.kernels.append(skipped(name, span, f"the code is past the limit on {limit}"))
    except UsageError as error:
        report.kernels.append(skipped(name, span, str(error)))
        report.errors.append(f"{span}: {error}")
    except Exception as error:
        if os.environ.get("LANELINT_DEBUG"):
            raise
        report.kernels.append(skipped(name, span, f"lanelint failed: {error!r}"))
        report.errors.append(f"{span}: internal failure, please report it: {error!r}")
