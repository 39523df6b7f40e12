"""How much sooner an edit to one kernel of 50 is answered than the whole file is checked, in the editor and the hook.

Each edit takes a barrier out of a kernel, and the time runs until that race is reported.
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lsprotocol import types
from pygls.lsp.client import LanguageClient

KERNELS = 50
EDITED = 7, 26, 48  # a reduction, a scan and a transpose
SHAPES = (
    """KERNEL transpose{n}(GLOBAL float *out, GLOBAL const float *in, int width, int height) {{
    SHARED float tile[16][17];
    int x = GROUP(0) * 16 + LOCAL(0), y = GROUP(1) * 16 + LOCAL(1);
    if (x < width && y < height) tile[LOCAL(1)][LOCAL(0)] = in[y * width + x] * {n};
    {wait}
    x = GROUP(1) * 16 + LOCAL(0), y = GROUP(0) * 16 + LOCAL(1);
    if (x < height && y < width) out[y * height + x] = tile[LOCAL(0)][LOCAL(1)];
}}
""",
    """KERNEL sum{n}(GLOBAL float *sums, GLOBAL const float *in, int count) {{
    SHARED float part[256];
    int id = LOCAL(0);
    float sum = {n};
    for (int at = id; at < count; at += 256) sum += in[GROUP(0) * count + at];
    part[id] = sum;
    for (int step = 128; step; step /= 2) {{
        {wait}
        if (id < step) part[id] += part[id + step];
    }}
    if (id == 0) sums[GROUP(0)] = part[0];
}}
""",
    """KERNEL scan{n}(GLOBAL int *data) {{
    SHARED int part[256];
    int id = LOCAL(0);
    part[id] = data[GROUP(0) * 256 + id] + {n};
    for (int step = 1; step < 256; step *= 2) {{
        WAIT;
        int before = id >= step ? part[id - step] : 0;
        {wait}
        part[id] += before;
    }}
    data[GROUP(0) * 256 + id] = part[id];
}}
""",
)
WORDS = {
    ".cl": {"KERNEL": "kernel void", "GLOBAL": "global", "SHARED": "local", "WAIT": "barrier(CLK_LOCAL_MEM_FENCE)"}
    | {"GROUP": "get_group_id", "LOCAL": "get_local_id"},
    ".cu": {"KERNEL": "__global__ void", "GLOBAL ": "", "SHARED": "__shared__", "WAIT": "__syncthreads()"}
    | {"GROUP(0)": "blockIdx.x", "GROUP(1)": "blockIdx.y", "LOCAL(0)": "threadIdx.x", "LOCAL(1)": "threadIdx.y"},
}


def source(suffix, broken=(), kernels=KERNELS):
    """A broken kernel is a line shorter, so those below it move."""
    text = "".join(SHAPES[n % 3].format(n=n, wait="GONE" if n in broken else "WAIT;") for n in range(kernels))
    text = "".join(each for each in text.splitlines(keepends=True) if "GONE" not in each)
    for word, spelling in reversed(WORDS[suffix].items()):
        text = text.replace(word, spelling)
    return text


async def in_the_editor(path):
    client, published = LanguageClient("benchmark", "1"), asyncio.Queue()

    @client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    def receive(params):
        published.put_nowait(params)

    async def settled(uri):
        """A hover is answered once the whole file is checked."""
        await client.text_document_hover_async(
            types.HoverParams(types.TextDocumentIdentifier(uri), types.Position(0, 0))
        )

    async def opened(uri, text):
        client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "", 0, text)))
        await settled(uri)

    await client.start_io(sys.executable, "-m", "lanelint", "server")
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities(), root_uri=path.parent.as_uri()))
    client.initialized(types.InitializedParams())
    await opened(path.with_stem("warm").as_uri(), source(path.suffix, kernels=3))  # so that start-up is not counted
    uri, start, edits = path.as_uri(), time.perf_counter(), []
    await opened(uri, source(path.suffix))
    whole = time.perf_counter() - start
    for version in range(1, len(EDITED) + 1):
        change = types.TextDocumentContentChangeWholeDocument(source(path.suffix, EDITED[:version]))
        start = time.perf_counter()
        client.text_document_did_change(
            types.DidChangeTextDocumentParams(types.VersionedTextDocumentIdentifier(version, uri), [change])
        )
        while (latest := await published.get()).version != version:
            pass
        edits.append(time.perf_counter() - start)
        assert len(latest.diagnostics) == version, "the answer is not for this edit"
        await settled(uri)
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return whole, edits


def in_the_hook(path):
    times = []
    for edits in range(len(EDITED) + 1):
        path.write_text(source(path.suffix, EDITED[:edits]), encoding="ascii")
        command = sys.executable, "-m", "lanelint", "check", "--changed", "--jobs", "1", "--output-format", "concise"
        start = time.perf_counter()
        done = subprocess.run([*command, path.name], cwd=path.parent, capture_output=True, text=True, check=False)
        times.append(time.perf_counter() - start)
        assert done.stdout.count("[local-race]") == edits, done.stdout + done.stderr
    return times[0], times[1:]


def show(title, whole, edits):
    edit = statistics.median(edits)
    listed = ", ".join(f"{each:.2f}" for each in edits)
    print(f"{title:12} the file {whole:.2f} s, the edits {listed} s: {whole / edit:.1f} times sooner at the median")


if __name__ == "__main__":
    os.environ.pop("LANELINT_CACHE_DIR", None)
    for ending in WORDS:
        with tempfile.TemporaryDirectory() as folder:
            show(f"{ending} editor", *asyncio.run(in_the_editor(Path(folder, f"kernels{ending}"))))
            show(f"{ending} hook", *in_the_hook(Path(folder, f"kernels{ending}")))
    print(f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} processors")
