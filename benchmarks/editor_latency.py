"""The time from an edit to its diagnostics, through a real `lanelint server`, on each of the examples."""

import asyncio
import os
import statistics
import sys
import time
from pathlib import Path

from lsprotocol import types
from pygls.lsp.client import LanguageClient

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
EDITS = 11


async def main() -> None:
    client, published = LanguageClient("benchmark", "1"), asyncio.Queue()

    @client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    def receive(params: types.PublishDiagnosticsParams) -> None:
        published.put_nowait(params)

    await client.start_io(sys.executable, "-m", "lanelint", "server")
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities(), root_uri=EXAMPLES.as_uri()))
    client.initialized(types.InitializedParams())
    every = []
    for path in sorted(each for each in EXAMPLES.iterdir() if each.suffix in (".cl", ".cu", ".hip", ".py")):
        uri, text, times = path.as_uri(), path.read_text(encoding="utf-8"), []
        start = time.perf_counter()
        client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "", 0, text)))
        first, opening = await published.get(), time.perf_counter() - start
        for version in range(1, EDITS + 1):
            change = types.TextDocumentContentChangeWholeDocument("\n" * version + text)
            start = time.perf_counter()
            client.text_document_did_change(
                types.DidChangeTextDocumentParams(types.VersionedTextDocumentIdentifier(version, uri), [change])
            )
            latest = await published.get()
            times.append(time.perf_counter() - start)
            moved = [each.range.start.line - version for each in latest.diagnostics]
            assert moved == [each.range.start.line for each in first.diagnostics], "the answer is not for this edit"
        every += times
        print(f"{path.name:16} opening {opening:.2f} s, median edit {statistics.median(times):.2f} s")
    print(f"median of {len(every)} edits {statistics.median(every):.2f} s, slowest {max(every):.2f} s")
    print(f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} processors")
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()


if __name__ == "__main__":
    asyncio.run(main())
