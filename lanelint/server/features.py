"""What the server does when the editor speaks. Diagnostics are only pushed: an editor may show pulled ones twice."""

from __future__ import annotations

import asyncio
import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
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
from lanelint.server.checker import Checker, prepare_workers
from lanelint.server.view import View

DEBOUNCE_SECONDS = 0.1
_SUFFIXES = {"opencl": ".cl", "cuda": ".cu", "cuda-cpp": ".cu", "hip": ".hip", "python": ".py"}  # of a nameless buffer


@dataclass
class _Buffer:
    """One version of a document."""

    check: asyncio.Task[tuple[View, Options]]
    searches: dict[object, asyncio.Task[Report]] = field(default_factory=dict)  # for fixes

    def cancel(self) -> None:
        for task in self.check, *self.searches.values():
            task.cancel()


class _Server(LanguageServer):
    def __init__(self) -> None:
        # pygls splits lines on form feeds too, which would misplace an incremental change.
        super().__init__("lanelint", __version__, types.TextDocumentSyncKind.Full)
        self.buffers: dict[str, _Buffer] = {}
        self.checker, self.fixer = Checker(), Checker()

    def forget(self, uri: str) -> None:
        if buffer := self.buffers.pop(uri, None):
            buffer.cancel()

    def schedule(self, uri: str, delay: float = 0) -> None:
        """Nothing is published before the delay is over. Only an edit in a burst waits that long to be checked."""
        is_in_burst = uri in self.buffers and not self.buffers[uri].check.done()
        self.forget(uri)
        self.buffers[uri] = _Buffer(asyncio.create_task(self._check(uri, delay, is_in_burst)))

    async def _check(self, uri: str, delay: float, is_in_burst: bool) -> tuple[View, Options]:
        due = time.monotonic() + delay
        await asyncio.sleep(delay * is_in_burst)
        document = self.workspace.get_text_document(uri)
        text, version = document.source, document.version
        file = relative(to_fs_path(uri) or f"untitled{_SUFFIXES.get(document.language_id or '', '')}")
        data, options, report = text.encode(errors="replace"), Options(configurations=limits.CONFIGURATIONS), Report()
        try:
            if holds_kernels(file, data) and not (settings := Settings()).excludes(file):
                options = settings.options_for(file, options)
                report = await self.checker.check(file, options, data)
                if baseline := settings.of_folder(Path(file).parent.resolve()).project.baseline:
                    Baseline(baseline).apply(report)
        except (UsageError, OSError) as error:
            report.errors.append(str(error))
        await asyncio.sleep(due - time.monotonic())
        view = View(uri, file, text, report, self.workspace.position_codec)
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, list(view.diagnostics()), version))
        return view, options

    async def checked(self, uri: str) -> tuple[_Buffer, View, Options] | None:
        """Waits for the check of the latest text."""
        while buffer := self.buffers.get(uri):
            await asyncio.wait([buffer.check])
            if not buffer.check.cancelled():
                return buffer, *buffer.check.result()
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
    """Headers, settings and baselines are read from disk, so other buffers may now differ."""
    uri = params.text_document.uri
    is_shared = is_header(uri) or uri.endswith(".cl") or is_data(uri)
    for each in [each for each in server.buffers if each != uri] * is_shared:
        server.schedule(each, DEBOUNCE_SECONDS)


@_server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def _files_changed(server: _Server, params: types.DidChangeWatchedFilesParams) -> None:
    for uri in list(server.buffers):
        server.schedule(uri, DEBOUNCE_SECONDS)


@_server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _close(server: _Server, params: types.DidCloseTextDocumentParams) -> None:
    server.forget(params.text_document.uri)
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
        _server.checker.end()
        _server.fixer.end()
