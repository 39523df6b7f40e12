"""What `pytest --lanelint` does: it fails the test whose launch has a fault."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import ExitStack

import pytest

from lanelint.capture.checker import Checker
from lanelint.capture.driver import MissingOpenCL
from lanelint.capture.recorder import Recorder, recording
from lanelint.config.options import Options, Project
from lanelint.config.settings import Settings
from lanelint.model.findings import Level, Report, Verdict
from lanelint.model.spans import UsageError
from lanelint.project.baseline import Baseline
from lanelint.reports import terminal
from lanelint.rules.describe import counted

# Its place and name, its verdict, and its reason if that is worth a line. Plain, to pass between workers.
_Kernel = tuple[str, str, str]


class Watcher:
    def __init__(self, config: pytest.Config) -> None:
        self._unreported: list[_Kernel] = []
        self._kernels: list[_Kernel] = []
        self._outside: list[str] = []  # faults in launches that belong to no test
        stack = ExitStack()
        config.add_cleanup(stack.close)
        try:
            settings = Settings()
            of_root = settings.of_folder(config.rootpath).project  # read in any case, so that wrong ones are refused
            path = settings.project(Project()).baseline or of_root.baseline
            self._checker = Checker(Options(), settings, Baseline(path) if path else None)
            self._recorder = Recorder(self._checker, every_launch=config.getoption("--lanelint-every-launch"))
            stack.enter_context(recording(self._recorder))
        except (MissingOpenCL, UsageError) as error:
            raise pytest.UsageError(f"--lanelint: {error}") from None

    def _faults(self) -> str:
        """In the launches since the last call."""
        self._recorder.finish()
        report = self._checker.finish()
        for each in report.kernels:
            # A kernel that was replayed whole needs no word.
            is_notable = each.verdict is Verdict.SKIPPED or (each.name, each.span) in self._checker.remarked
            reason = each.reason if is_notable and each.reason else ""
            self._unreported.append((f"{each.span.file}:{each.span.line}: {each.name}", each.verdict.value, reason))
        faulty = [each for each in report.kernels if any(found.level is not Level.NOTE for found in each.findings)]
        return "\n".join([*report.errors, *([terminal.full(Report(faulty, report.sources))] if faulty else [])])

    def _phase(self, item: pytest.Item, name: str) -> Generator[None]:
        try:
            yield
        except BaseException as error:
            if faults := self._faults():
                if isinstance(error, pytest.skip.Exception):  # whose report nobody would see
                    raise pytest.fail.Exception(faults, pytrace=False) from None
                item.add_report_section(name, "lanelint", faults)
            raise
        if faults := self._faults():
            pytest.fail(faults, pytrace=False)

    def pytest_collection_finish(self) -> None:
        self._outside += filter(None, [self._faults()])

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        """Its fixtures' launches count as its own."""
        return (yield from self._phase(item, "call"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None]:
        return (yield from self._phase(item, "teardown"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        vars(report)["lanelint"] = self._unreported, self._outside
        self._unreported = []
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        kernels, outside = getattr(report, "lanelint", ((), ()))
        self._kernels += map(tuple, kernels)
        self._outside = list(dict.fromkeys([*self._outside, *outside]))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._outside += filter(None, [self._faults()])
        if self._outside and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        kernels = list(dict.fromkeys(self._kernels + self._unreported))
        terminalreporter.section("lanelint")
        for faults in self._outside:
            terminalreporter.line(f"Launched outside any test:\n{faults}")
        for name, verdict, reason in kernels:
            if reason:
                terminalreporter.line(terminal.plain(f"{name}: {verdict}: {reason}"))
        names = [
            {name for name, verdict, _ in kernels if verdict == each} for each in (Verdict.FAULTY, Verdict.SKIPPED)
        ]
        total = counted(len({each[0] for each in kernels}), "kernel")
        terminalreporter.line(f"{total} launched: {len(names[0])} faulty, {len(names[1])} skipped.")
