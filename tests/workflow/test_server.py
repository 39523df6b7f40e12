"""The language server, through a real client."""

import asyncio
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import pytest_lsp
from lsprotocol import types
from support.linting import check
from support.samples import CLEAN, RACY, RACY_CUDA, write

from lanelint.check.file import check_file
from lanelint.config.options import Options
from lanelint.server.drafts import Draft

COMMAND = [sys.executable, "-m", "lanelint", "server"]
PATIENCE = 300  # seconds; only so that a broken server cannot hang the tests


@pytest_lsp.fixture(config=pytest_lsp.ClientServerConfig(server_command=COMMAND))
async def client(lsp_client: pytest_lsp.LanguageClient, tmp_path):
    capabilities = pytest_lsp.client_capabilities("visual-studio-code")
    await lsp_client.initialize_session(types.InitializeParams(capabilities, root_uri=tmp_path.as_uri()))
    yield
    await lsp_client.shutdown_session()


class Buffer:
    """One that is never saved."""

    def __init__(self, client, name):
        self.client, self.uri, self.version = client, Path(name).absolute().as_uri(), 0
        self.document = types.TextDocumentIdentifier(self.uri)

    def type(self, text):
        self.version += 1
        if self.version == 1:
            item = types.TextDocumentItem(self.uri, "plaintext", self.version, text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        else:
            versioned = types.VersionedTextDocumentIdentifier(self.version, self.uri)
            changes = [types.TextDocumentContentChangeWholeDocument(text)]
            self.client.text_document_did_change(types.DidChangeTextDocumentParams(versioned, changes))

    async def published(self):
        arrival = self.client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        params = await asyncio.wait_for(arrival, PATIENCE)
        assert (params.uri, params.version) in ((self.uri, self.version), (self.uri, None))
        return list(params.diagnostics)

    async def diagnostics(self, text):
        self.type(text)
        return await self.published()

    async def hover(self, line):
        hover = await self.client.text_document_hover_async(types.HoverParams(self.document, types.Position(line, 14)))
        return hover and hover.contents.value


async def test_diagnostics_follow_the_unsaved_text(client):
    buffer = Buffer(client, "a é.cl")
    (race,) = await buffer.diagnostics(RACY.replace("    data[i] =", "/*\f😀*/data[i] ="))
    assert (race.code, race.severity) == ("local-race", types.DiagnosticSeverity.Error)
    assert race.range == types.Range(types.Position(4, 17), types.Position(4, 29))  # in UTF-16
    assert [(each.location.uri, each.location.range.start.line) for each in race.related_information] == [
        (buffer.uri, 3)
    ]
    assert "## Why it matters" in await buffer.hover(4) and "**faulty**" in await buffer.hover(4)
    assert await buffer.diagnostics(CLEAN) == []
    assert "`reverse` is **proved**" in await buffer.hover(0)
    assert await buffer.hover(2) is None
    await buffer.diagnostics(RACY)
    client.text_document_did_close(types.DidCloseTextDocumentParams(buffer.document))
    assert await buffer.published() == []


async def test_a_quick_fix(client):
    buffer = Buffer(client, "a.cl")
    (race,) = await buffer.diagnostics(RACY.replace("\n", "\r\n"))
    asked = types.CodeActionParams(buffer.document, race.range, types.CodeActionContext([race]))
    (action,) = await client.text_document_code_action_async(asked)
    (edit,) = action.edit.changes[buffer.uri]
    assert edit == types.TextEdit(types.Range(*[types.Position(3, 22)] * 2), "\r\n    barrier(CLK_LOCAL_MEM_FENCE);")
    (versioned,) = action.edit.document_changes
    assert (versioned.text_document.version, list(versioned.edits)) == (buffer.version, [edit])
    assert action.kind == types.CodeActionKind.QuickFix


async def test_only_the_last_of_many_edits_is_answered(client):
    buffer = Buffer(client, "a.cl")
    buffer.type("".join(RACY.replace("reverse", f"k{each}") for each in range(2000)))
    await asyncio.sleep(0.5)
    for _ in range(20):
        buffer.type(RACY)
    assert await buffer.diagnostics(CLEAN) == []


@pytest.mark.parametrize(
    ("name", "source", "rule"), [("a.cl", RACY, "local-race"), ("a.cu", RACY_CUDA, "fence-not-barrier")]
)
async def test_half_typed_code(client, name, source, rule):
    buffer = Buffer(client, name)
    for text in [*(source[:end] for end in range(0, len(source), 19)), "\0", "/*", "#if", "(" * 5000]:
        assert "usage" not in [each.code for each in await buffer.diagnostics(text)]
    assert [each.code for each in await buffer.diagnostics(source)] == [rule]


async def test_files_with_no_kernel_get_nothing(client):
    for name, text in {"a.py": "def f(:", "a.h": "int f(", "a.cpp": "class {", "a.s": "mov rax", "a.md": RACY}.items():
        assert await Buffer(client, name).diagnostics(text) == []
    (race,) = await Buffer(client, "a.hpp").diagnostics(RACY_CUDA)
    assert race.code == "fence-not-barrier"


async def test_a_kernel_in_a_python_string(client):
    (race,) = await Buffer(client, "a.py").diagnostics(f'import pyopencl as cl\ncl.Program(context, """\n{RACY}""")\n')
    assert (race.code, race.range.start) == ("local-race", types.Position(6, 14))


async def test_settings_and_the_baseline_apply(client):
    write("a.cl", RACY)
    write("lanelint.toml", 'baseline = "known.json"\n')
    check("--update-baseline")
    buffer = Buffer(client, "a.cl")
    assert await buffer.diagnostics("\n" + RACY) == []
    write("lanelint.toml", "target = 1\n")
    (error,) = await buffer.diagnostics(RACY)
    assert "did you mean `targets`?" in error.message


async def test_saving_a_header_rechecks_open_buffers(client):
    header, buffer = write("wait.h", "#define WAIT\n"), Buffer(client, "a.cl")
    assert await buffer.diagnostics('#include "wait.h"\n' + CLEAN.replace("barrier(CLK_LOCAL_MEM_FENCE)", "WAIT"))
    write(header, "#define WAIT barrier(CLK_LOCAL_MEM_FENCE)\n")
    client.text_document_did_save(types.DidSaveTextDocumentParams(Buffer(client, header).document))
    assert await buffer.published() == []


def many(*texts):
    return "".join(each.replace("reverse", f"k{at}") for at, each in enumerate(texts))


def lines(diagnostics):
    return [each.range.start.line for each in diagnostics]


async def test_an_edit_in_one_kernel_still_reaches_the_others(client):
    """The edit also changes a macro, and so mends the last kernel."""
    last = CLEAN.replace("barrier(CLK_LOCAL_MEM_FENCE)", "WAIT")
    before = many(CLEAN, CLEAN + "#define WAIT\n", CLEAN, last)
    after = many(CLEAN, RACY + "#define WAIT barrier(CLK_LOCAL_MEM_FENCE)\n", CLEAN, last)
    buffer = Buffer(client, "a.cl")
    (old,) = lines(await buffer.diagnostics(before))
    assert await buffer.hover(0)  # which waits for the end of the check
    buffer.type(after)
    assert await buffer.hover(0)
    assert lines(client.diagnostics[buffer.uri]) == [CLEAN.count("\n") + 4] != [old]


async def test_results_are_shown_as_they_come(client):
    buffer = Buffer(client, "a.cl")
    assert 0 < len(await buffer.diagnostics(many(*[RACY] * 200))) < 200


def test_a_draft_moves_old_results_and_knows_the_edited_kernel():
    text = many(CLEAN, CLEAN, RACY, CLEAN)
    report = check_file("a.cl", Options(), text.encode())
    draft = Draft("a.cl", text, report).after_edit(many(CLEAN, CLEAN.replace(";", ";\n\n", 1), RACY, CLEAN))
    assert (draft.edited, draft.report.findings[0].span.line) == (("k1",), report.findings[0].span.line + 2)
    draft.take(check_file("a.cl", Options(kernels=("k1",)), many(CLEAN, RACY).encode()))
    assert [each.verdict for each in draft.report.kernels] == ["proved", "faulty", "faulty", "proved"]


async def test_a_header_shows_the_findings_of_the_kernels_that_include_it(client):
    helper = "void put(global int *x) {\n    x[0] = get_global_id(0);\n}\n"
    for name in "ab":
        write(f"src/{name}.cl", f'#include "../put.h"\nkernel void {name}(global int *x) {{ put(x); }}\n')
    header = Buffer(client, write("put.h", helper))
    found = await header.diagnostics(helper)
    while not found or "kernels a and b" not in found[0].message:
        found = await header.published()
    assert ([each.code for each in found], lines(found)) == (["global-race"], [1])
    assert "## Why it matters" in await header.hover(1)
    mended = "\n" + helper.replace("[0]", "[get_global_id(0)]")
    assert lines(await header.diagnostics("\n" + helper)) == [2]
    write("put.h", mended)
    header.type(mended)
    client.text_document_did_save(types.DidSaveTextDocumentParams(header.document))
    while await header.published():
        pass


def has_neovim():
    command = "nvim", "--clean", "--headless", "-c", "echo has('nvim-0.11')", "-c", "quit"
    return shutil.which("nvim") and subprocess.run(command, capture_output=True, text=True).stderr.strip() == "1"


@pytest.mark.skipif(not has_neovim(), reason="Neovim 0.11 is not installed")
def test_neovim_shows_the_race_and_applies_the_fix():
    """With the set-up that the docs give."""
    manual = (Path(__file__).parents[2] / "docs" / "integrations.md").read_text(encoding="utf-8")
    setup = manual.partition("```lua\n")[2].partition("```")[0]
    words = ", ".join(map(json.dumps, COMMAND))
    script = (
        setup.replace('"lanelint", "server"', words)
        + f"""
        vim.cmd("filetype on | edit a.cl")
        assert(vim.wait({PATIENCE}000, function() return #vim.diagnostic.get(0) > 0 end))
        local found = vim.diagnostic.get(0)
        io.stdout:write(#found, " ", found[1].code, " ", found[1].lnum, " ", found[1].col)
        vim.api.nvim_win_set_cursor(0, {{ 5, 0 }})
        vim.lsp.buf.code_action({{ apply = true }})
        assert(vim.wait({PATIENCE}000, function() return vim.bo.modified and #vim.diagnostic.get(0) == 0 end))
        vim.cmd("write")
    """
    )
    path = write("a.cl", RACY.replace("    data[i] =", "/*é*/data[i] ="))
    done = subprocess.run(
        ["nvim", "--clean", "--headless", "-l", write("try.lua", script)], capture_output=True, text=True
    )
    assert done.stdout == "1 local-race 4 16", done.stderr
    assert path.read_text(encoding="utf-8").count("barrier(CLK_LOCAL_MEM_FENCE);") == 1
