"""The pytest plugin. Every pytest run imports it, so it imports the rest only under `--lanelint`."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    flags = parser.getgroup("lanelint")
    flags.addoption("--lanelint", action="store_true", help="fail each test whose pyopencl launches have a fault")
    flags.addoption(
        "--lanelint-every-launch", action="store_true", help="also replay launches that repeat one in the same test"
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("--lanelint"):
        from lanelint.capture.testing import Watcher

        config.pluginmanager.register(Watcher(config), "lanelint-watcher")
