"""What the server does when the editor speaks. Diagnostics are only pushed: an editor may show pulled ones twice."""

from __future__ import annotations

import asyncio
import os
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from lanelint import __version__
from lanelint.config.options import Options
from lanelint.config.settings import Settings
from lanelint.frontend import limits
from lanelint.frontend.source.includers import is_header
from lanelint.frontend.source.paths import relative
from lanelint.model.findings import Report
from lanelint.model.spans import UsageError
from lanelint.project.baseline import Baseline
from lanelint.project.changes import is_data
from lanelint.project.files import holds_kernels
from lanelint.project.fixing import take_fixes, to_fix
from lanelint.server import headers
from lanelint.server.checker import Checker, prepare_workers
from lanelint.server.drafts import Draft
from lanelint.server.view import View

DEBOUNCE_SECONDS = 0.1
_GATHERING_SECONDS = 0.25  # results that come within this time are shown together
_MOST_INCLUDERS = 16
_DEFAULTS = Options(configurations=limits.CONFIGURATIONS)
_SUFFIXES = {"opencl": ".cl", "cuda": ".cu", "cuda-cpp": ".cu", "hip": ".hip", "python": ".py"}  # of a nameless buffer


@dataclass
class _Buffer:
    """One version of a document."""

    check: asyncio.Task[tuple[_Display, Options]]
    searches: dict[object, asyncio.Task[Report]] = field(default_factory=dict)  # for fixes
    includers: asyncio.Task[None] | None = None

    def cancel(self) -> None:
        for task in filter(None, (self.check, self.includers, *self.searches.values())):
            task.cancel()


class _Display:
    """The diagnostics of one version. Until its check ends, only changes to what the editor shows are sent."""

    def __init__(self, server: _Server, uri: str, draft: Draft, version: int | None, due: float) -> None:
        self.draft, self._server, self._uri, self._version, self._due = draft, server, uri, version, due
        self._shown, self._is_published = list(self.view().diagnostics()), False
        self._timer: asyncio.TimerHandle | None = None

    def view(self) -> View:
        return View(self._uri, self.draft, self._server.workspace.position_codec)

    def take(self, news: Report, baseline: Baseline | None, seconds: float = _GATHERING_SECONDS) -> None:
        if baseline:
            baseline.apply(news := replace(news, sources=self.draft.report.sources | news.sources))
        self.draft.take(news)
        if not self._timer:
            wait = max(seconds, self._due - time.monotonic())
            self._timer = asyncio.get_running_loop().call_later(wait, self.publish)

    def hold(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None

    def publish(self, *, is_final: bool = False) -> None:
        self.hold()
        self._server.drafts[self._uri] = self.draft
        diagnostics = list(self.view().diagnostics())
        if diagnostics != self._shown or (is_final and not self._is_published):
            self._shown, self._is_published = diagnostics, True
            params = types.PublishDiagnosticsParams(self._uri, diagnostics, self._version)
            self._server.text_document_publish_diagnostics(params)


def _baseline(file: str, settings: Settings) -> Baseline | None:
    path = settings.of_folder(Path(file).parent.resolve()).project.baseline
    return Baseline(path) if path else None


class _Server(LanguageServer):
    def __init__(self) -> None:
        # pygls splits lines on form feeds too, which would misplace an incremental change.
        super().__init__("lanelint", __version__, types.TextDocumentSyncKind.Full)
        self.buffers: dict[str, _Buffer] = {}
        self.drafts: dict[str, Draft] = {}  # as last shown
        self.checker, self.fixer, self.includer = Checker(), Checker(), Checker()
        self._displays: dict[str, _Display] = {}

    def forget(self, uri: str) -> None:
        if buffer := self.buffers.pop(uri, None):
            buffer.cancel()
        if display := self._displays.pop(uri, None):
            display.hold()

    def schedule(self, uri: str, delay: float = 0) -> None:
        """Nothing is published before the delay is over. Only an edit in a burst waits that long to be checked."""
        is_in_burst = uri in self.buffers and not self.buffers[uri].check.done()
        self.forget(uri)
        self.buffers[uri] = _Buffer(asyncio.create_task(self._check(uri, delay, is_in_burst)))

    async def _check(self, uri: str, delay: float, is_in_burst: bool) -> tuple[_Display, Options]:
        due = time.monotonic() + delay
        await asyncio.sleep(delay * is_in_burst)
        document = self.workspace.get_text_document(uri)
        text, data = document.source, document.source.encode(errors="replace")
        file = relative(to_fs_path(uri) or f"untitled{_SUFFIXES.get(document.language_id or '', '')}")
        draft = self.drafts[uri].after_edit(text) if uri in self.drafts else Draft(file, text)
        display = self._displays[uri] = _Display(self, uri, draft, document.version, due)
        options, report = _DEFAULTS, Report()
        try:
            if holds_kernels(file, data) and not (settings := Settings()).excludes(file):
                options = settings.options_for(file, options)
                report = await self._report(display, options, data, _baseline(file, settings))
        except (UsageError, OSError) as error:
            report.errors.append(str(error))
        display.hold()
        await asyncio.sleep(due - time.monotonic())
        draft.report = report
        display.publish(is_final=True)
        if headers.is_saved_header(file, data):
            self.buffers[uri].includers = asyncio.create_task(self._check_includers(display))
        return display, options

    async def _report(self, display: _Display, options: Options, data: bytes, baseline: Baseline | None) -> Report:
        """The kernels at the edit come first. The others must be lowered again to see if it bears on them."""
        file, edited = display.draft.file, display.draft.edited
        if edited:
            display.take(await self.checker.check(file, replace(options, kernels=edited), data), baseline, seconds=0)
        report = await self.checker.check(file, options, data, lambda news: display.take(news, baseline))
        if baseline:
            baseline.apply(report)
        return report

    async def _check_includers(self, display: _Display) -> None:
        draft, settings = display.draft, Settings()
        with suppress(UsageError, OSError):  # bad settings are reported in the files with kernels
            found = [] if settings.excludes(draft.file) else await self.includer.includers(draft.file)
            files = [each for each in found if not settings.excludes(each)][:_MOST_INCLUDERS]
            draft.of_includers = {each: draft.of_includers.get(each, []) for each in files}
            for file in files:
                report = await self.includer.check(file, settings.options_for(file, _DEFAULTS), None)
                if baseline := _baseline(file, settings):
                    baseline.apply(report)
                draft.of_includers[file] = headers.findings_in(draft.file, report)
                draft.report.sources |= report.sources
                display.publish()
        display.publish()

    async def checked(self, uri: str) -> tuple[_Buffer, View, Options] | None:
        """Waits for the check of the latest text."""
        while buffer := self.buffers.get(uri):
            await asyncio.wait([buffer.check])
            if not buffer.check.cancelled():
                display, options = buffer.check.result()
                return buffer, display.view(), options
        return None


_server = _Server()


@_server.feature(types.INITIALIZED)
def _start(server: _Server, params: types.InitializedParams) -> None:
    with suppress(OSError):  # outside git, the working folder stands in for the repository
        os.chdir(server.workspace.root_path or ".")


@_server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def _open(server: _Server, params: types.DidOpenTextDocumentParams) -> None:
    server.schedule(params.text_document.uri)


@_server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _change(server: _Server, params: types.DidChangeTextDocumentParams) -> None:
    server.schedule(params.text_document.uri, DEBOUNCE_SECONDS)


@_server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def _save(server: _Server, params: types.DidSaveTextDocumentParams) -> None:
    """Other buffers read headers, settings and baselines from disk, and a header reads the files that include it."""
    uri = params.text_document.uri
    is_shared = is_header(uri) or uri.endswith(".cl") or is_data(uri)
    for each in [each for each in server.buffers if is_header(each) or (is_shared and each != uri)]:
        server.schedule(each, DEBOUNCE_SECONDS)


@_server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def _files_changed(server: _Server, params: types.DidChangeWatchedFilesParams) -> None:
    for uri in list(server.buffers):
        server.schedule(uri, DEBOUNCE_SECONDS)


@_server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _close(server: _Server, params: types.DidCloseTextDocumentParams) -> None:
    server.forget(params.text_document.uri)
    server.drafts.pop(params.text_document.uri, None)
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))


@_server.feature(types.TEXT_DOCUMENT_HOVER)
async def _hover(server: _Server, params: types.HoverParams) -> types.Hover | None:
    checked = await server.checked(params.text_document.uri)
    return checked[1].hover(params.position) if checked else None


@_server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))
async def _fixes(server: _Server, params: types.CodeActionParams) -> list[types.CodeAction]:
    """Fixes are sought only when asked for, and in a worker of their own, so that they never delay diagnostics."""
    if not (checked := await server.checked(params.text_document.uri)):
        return []
    buffer, view, options = checked
    asked = view.findings_in(params.range)
    for file, wanted in to_fix(view.report, {view.file: options}, asked).items():
        if wanted.to_fix not in buffer.searches:
            search = server.fixer.check(file, wanted, view.text.encode(errors="replace"))
            buffer.searches[wanted.to_fix] = asyncio.create_task(search)
        await asyncio.wait([task := buffer.searches[wanted.to_fix]])
        if not task.cancelled() and server.buffers.get(view.uri) is buffer:
            take_fixes(view.report, task.result())
            offered = {each.fix.edits: (each, each.fix) for each in view.findings_in(params.range) if each.fix}
            workspace = server.client_capabilities.workspace
            takes_versions = workspace and workspace.workspace_edit and workspace.workspace_edit.document_changes
            version = server.workspace.get_text_document(view.uri).version if takes_versions else None
            return [view.action(*each, version) for each in offered.values()]
    return []


def serve() -> None:
    prepare_workers()
    # The protocol gets the real standard output to itself, so that nothing that a library prints can break it.
    protocol = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    try:
        _server.start_io(stdout=protocol)
    finally:
        for checker in _server.checker, _server.fixer, _server.includer:
            checker.end()
