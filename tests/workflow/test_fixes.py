"""What --fix writes, and what it refuses to write."""

import codecs
import io
import os
import shutil
import stat
import subprocess
import sys
from contextlib import redirect_stdout

import pytest
from support.linting import check, lanelint
from support.samples import CLEAN, RACY, RACY_CUDA, write

from lanelint.cli import run
from lanelint.fix import search as searching

OPENCL = """// lanelint: --local-size 64 --num-groups 1
kernel void k(global int *g, global float *f, int n) {{
    local int t[64];
    int i = get_local_id(0);
    {}
}}
"""
CUDA = """// lanelint: --local-size 64 --num-groups 1
__global__ void k(int *g, float *f, int n) {{
    __shared__ int t[64];
    int i = threadIdx.x;
    {}
}}
"""
LOCAL = "barrier(CLK_LOCAL_MEM_FENCE);"


def fixed(source, *flags, name="a.cl"):
    path = write(name, source)
    done = check(name, "--fix", *flags)
    return done.status, path.read_bytes() if isinstance(source, bytes) else path.read_text()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("t[i] = i; mem_fence(CLK_LOCAL_MEM_FENCE); g[i] = t[63 - i];", f"t[i] = i; {LOCAL} g[i] = t[63 - i];"),
        ("t[i] = i; sub_group_barrier(CLK_LOCAL_MEM_FENCE); g[i] = t[63 - i];", f"t[i] = i; {LOCAL} g[i] = t[63 - i];"),
        ("t[i] = i; barrier(0); g[i] = t[63 - i];", f"t[i] = i; {LOCAL} g[i] = t[63 - i];"),
        (
            f"g[i] = i; {LOCAL} f[i] = g[63 - i];",
            "g[i] = i; barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); f[i] = g[63 - i];",
        ),
        ("if (i == 0) t[0] = n; g[i] = t[0];", f"if (i == 0) t[0] = n; {LOCAL} g[i] = t[0];"),
        (
            "for (int r = 0; r < n; r++) { t[i] = r + i; g[i] += t[63 - i]; }",
            f"for (int r = 0; r < n; r++) {{ t[i] = r + i; {LOCAL} g[i] += t[63 - i]; {LOCAL} }}",
        ),
        (
            f"t[i] = i; {LOCAL} for (int s = 32; s; s /= 2) if (i < s) t[i] += t[i + s];",
            f"t[i] = i; {LOCAL} for (int s = 32; s; s /= 2) {{ if (i < s) t[i] += t[i + s]; {LOCAL} }}",
        ),
        (
            "if (i < 40) { t[i] = i; g[i] = t[39 - i]; }",
            f"if (i < 40) {{ t[i] = i; }}\n    {LOCAL}\n    if (i < 40) {{ g[i] = t[39 - i]; }}",
        ),
        (
            f"t[i] = i; {LOCAL} t[i] = t[63 - i];",
            f"t[i] = i; {LOCAL} int t_read = t[63 - i]; {LOCAL} t[i] = t_read;",
        ),
        (f"if (i < 8) {{ g[i] = 1; {LOCAL} }}", f"if (i < 8) {{ g[i] = 1; }}\n    {LOCAL}"),
        ("g[0]++;", "atomic_inc(&g[0]);"),
        ("*g -= i * 2;", "atomic_sub(g, i * 2);"),
        ("g[i / 2] = g[i / 2] + n;", "atomic_add(&g[i / 2], n);"),
        ("g[0] = max(g[0], i);", "atomic_max(&g[0], i);"),
        ("if (i & 1) g[0] |= i; /* odd */", "if (i & 1) atomic_or(&g[0], i); /* odd */"),
    ],
)
def test_an_opencl_fix(before, after):
    assert fixed(OPENCL.format(before)) == (0, OPENCL.format(after))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("t[i] = i; g[i] = t[i ^ 1];", "t[i] = i; __syncwarp(); g[i] = t[i ^ 1];"),
        ("t[i] = i; __syncwarp(); g[i] = t[63 - i];", "t[i] = i; __syncthreads(); g[i] = t[63 - i];"),
        ("f[0] -= n + 1;", "atomicAdd(&f[0], -(float)(n + 1));"),
        ("g[0] += (int)f[i];", "atomicAdd(&g[0], (int)f[i]);"),
        ("unsigned u = i; g[0] += u;", "unsigned u = i; atomicAdd(&g[0], u);"),
        ("++g[0];", "atomicAdd(&g[0], 1);"),
    ],
)
def test_a_cuda_fix(before, after):
    assert fixed(CUDA.format(before), name="a.cu") == (0, CUDA.format(after))


@pytest.mark.parametrize(
    "body",
    [
        "g[0] = i;",  # nothing says which writer should win
        "f[0] += 1.0f;",  # OpenCL has no such atomic
        "g[0] += 0.5f * i;",
        "g[0] += f[i];",  # the sum is rounded, not the operand
        "float a = 1, b = f[i]; g[0] -= b;",
        "long v = g[i + 1] * 5L; g[0] = max(g[0], v);",
        "g[0] += g[0] * i;",
        "g[0] = g[0] - i - n;",
        "g[0] = g[0] + i << 1;",
        "*g++ += i; *g++ += i;",
        "if (i < 40) { int v = g[i]; t[i] = v; g[i] = v + t[39 - i]; }",  # v would go out of scope
        "if (i < 40) { i += 20; t[i] = i; g[i] = t[79 - i]; }",  # the condition would change
        "for (int r = 0; r < i; r++) { t[i] = r; g[i] += t[63 - i]; }",  # no point is reached by all
    ],
)
def test_no_fix_is_better_than_a_wrong_one(body):
    assert fixed(OPENCL.format(body)) == (1, OPENCL.format(body))


@pytest.mark.parametrize(
    ("flags", "directive"),
    [(["--select", "local-race,fence-not-barrier"], ""), ([], "// lanelint-file: ignore[divergent-barrier]\n")],
)
def test_a_fix_cannot_bring_in_a_fault_that_is_silenced(flags, directive):
    body = "for (int r = 0; r <= i; r++) { t[i] = r; mem_fence(CLK_LOCAL_MEM_FENCE); g[i] += t[63 - i]; }"
    assert fixed(directive + OPENCL.format(body), *flags) == (1, directive + OPENCL.format(body))


HELPER = """void swap(local int *t, global int *g, int i, int other) { t[i] = i; g[i] = t[other]; }
kernel void racy(global int *g) { local int t[64]; swap(t, g, get_local_id(0), 63 - get_local_id(0)); }
"""
GUARDED = "kernel void few(global int *g) { local int t[64]; int i = get_local_id(0); if (i & 1) swap(t, g, i, i); }\n"


def test_a_helper_is_fixed_only_if_its_other_callers_stay_right():
    assert fixed(HELPER) == (0, HELPER.replace("= i; ", f"= i; {LOCAL} "))
    assert fixed(HELPER + GUARDED, "--kernel", "racy") == (1, HELPER + GUARDED)
    assert fixed(HELPER, name="a.clh") == (1, HELPER)


def test_a_global_wave_sync_count():
    source = "kernel void k(global uint *out) {{ __builtin_amdgcn_ds_gws_barrier({}, 0); out[get_global_id(0)] = 1; }}"
    launch = "--local-size", "256", "--num-groups", "88", "--target", "r9-290x"
    assert fixed(source.format("0x160u"), *launch) == (0, source.format("0x15fu"))
    assert fixed(source.format("get_num_groups(0) * 4"), *launch) == (0, source.format("get_num_groups(0) * 4 - 1"))
    assembly = "s_mov_b32 m0, 0\nv_mov_b32 v1, {} ; waves\nds_gws_barrier v1 gds\ns_waitcnt lgkmcnt(0)\ns_endpgm\n"
    assert fixed(assembly.format(352), *launch, name="a.s") == (0, assembly.format(351))


SAVED = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "bom, one line": lambda data: codecs.BOM_UTF8 + data.replace(b"\n   ", b"").replace(b"\n", b""),
    "latin-1": lambda data: data.replace(b"data[i];\n", b"data[i]; /* d\xe9j\xe0 \xe2\x82 */ // \xc3\xa9\n"),
    "tabs": lambda data: data.replace(b"    ", b"\t"),
    "no last newline": bytes.rstrip,
}


@pytest.mark.parametrize("form", SAVED)
def test_every_other_byte_stays(form):
    assert fixed(SAVED[form](RACY.encode()), name="é d/a b.cl") == (0, SAVED[form](CLEAN.encode()))


def test_a_kernel_in_a_raw_string():
    host = 'const char *source = R"(\n{})";\nint main() {{ return 0; }}\n'
    assert fixed(host.format(RACY), name="a.cpp") == (0, host.format(CLEAN))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_kernel_in_a_python_string(newline):
    host = 'import pyopencl as cl\nSOURCE = """\n{}"""\ncl.Program(context, SOURCE)  # it\'s (built\n'
    before, after = (host.format(each).replace("\n", newline).encode() for each in (RACY, CLEAN))
    assert fixed(before, name="a.py") == (0, after)


def test_a_directive_and_a_pragma_stay_with_their_statement():
    loop = "// lanelint: ignore[out-of-bounds]\n    #pragma unroll\n    for (int r = 0; r < 2; r++) g[i] += t[63 - i];"
    assert fixed(OPENCL.format(f"t[i] = i;\n    {loop}")) == (0, OPENCL.format(f"t[i] = i;\n    {LOCAL}\n    {loop}"))


def test_a_clean_file_is_not_written_and_a_fixed_one_keeps_its_mode_and_links():
    clean, racy = write("clean.cl", CLEAN), write("real/racy.txt", RACY)
    racy.chmod(0o750)
    (link := clean.with_name("link.cl")).symlink_to(racy)
    before = clean.stat()
    assert check(".", "--fix").status == 0
    assert (clean.stat().st_ino, clean.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert (link.is_symlink(), racy.read_text(), stat.S_IMODE(racy.stat().st_mode)) == (True, CLEAN, 0o750)


def command(*words, **options):
    return subprocess.run([sys.executable, "-m", "lanelint", "check", *words], capture_output=True, **options)


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
@pytest.mark.parametrize("form", ["crlf", "latin-1", "no last newline"])
def test_the_diff_applies(form):
    path = write('d/a "b".cl', SAVED[form](RACY.encode()))
    done = command("--diff")
    assert (done.returncode, path.read_bytes()) == (1, SAVED[form](RACY.encode()))
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=done.stdout, check=True)
    assert path.read_bytes() == SAVED[form](CLEAN.encode())


def test_standard_input_is_fixed_to_standard_output():
    done = command("--fix", "--stdin-filename", "a.cl", input=RACY.encode())
    assert (done.returncode, done.stdout) == (0, CLEAN.encode())


def test_the_report_offers_the_fix_also_from_the_cache():
    write("a.cu", RACY_CUDA)
    first, second = (lanelint("check", "--timeout", 3600).out for _ in range(2))
    assert "= fix: use __syncthreads() on line 4 (rechecked: the kernel is then proved)" in first
    assert second == first


def test_a_maximum_keeps_its_signedness():
    source = CUDA.format("unsigned u = g[i + 1]; g[0] = max(g[0], u);")
    assert fixed(source, name="a.cu") == (1, source)


@pytest.mark.parametrize("name", ["real.cl", "real.txt"])
def test_a_linked_file_is_patched_once_under_its_real_name(name):
    path = write(name, RACY)
    path.with_name("link.cl").symlink_to(name)
    assert [each for each in command("--diff").stdout.decode().splitlines() if "+++" in each] == [f"+++ b/{name}"]
    assert (check("--fix").status, path.read_text()) == (0, CLEAN)


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="only root may give a file away")
def test_a_fix_by_root_keeps_the_owner():
    os.chown(path := write("a.cl", RACY), 1234, 1235)
    assert check("--fix").status == 0
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 1235)


@pytest.mark.parametrize(("alias", "change"), [("int *p = &i;", "*p += 8;"), ("int &r = i;", "r += 8;")])
def test_a_branch_is_not_parted_if_an_alias_changes_its_condition(alias, change):
    source = CUDA.format(f"{alias} if (i < 40) {{ t[i] = 1; {change} __syncthreads(); g[i] = t[0]; }}")
    assert fixed(source, name="a.cu") == (1, source)


def test_a_terminal_gets_the_findings_before_the_search_for_fixes(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    def search(*task):
        shown.append(screen.getvalue())
        return check_and_fix(*task)

    screen, shown, check_and_fix = Terminal(), [], searching.check_and_fix
    monkeypatch.setattr(searching, "check_and_fix", search)
    monkeypatch.setenv("LANELINT_DEBUG", "1")  # so that it runs in this process
    with redirect_stdout(screen):
        assert run(["check", str(write("a.cl", RACY)), "--no-cache", "--jobs", "1"]) == 1
    assert shown[0].endswith("1 kernel: 1 faulty. 1 error.\n")
    fix, count = screen.getvalue().removeprefix(shown[0]).splitlines()
    assert (fix.startswith("a.cl:5:"), "then proved" in fix, count) == (True, True, "--fix mends 1.")
