"""`lanelint check` on Python files."""

import subprocess
import sys
from pathlib import Path

import pytest
from support.linting import check, check_source, lanelint
from support.programs import LUCKY, MENDED, RACY_PLACE

from lanelint.check.file import check_file
from lanelint.config.options import Options

HEAD = "kernel void k(global int *x) { local int t[64]; int i = get_local_id(0); t[i] = i;"
TAIL = "x[i] = t[63 - i]; }"
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
CUDA = "__global__ void k(int *x) { __shared__ int t[64]; int i = threadIdx.x; t[i] = i; x[i] = t[63 - i]; }"


def check_python(text, *flags):
    return check_source("import pyopencl as cl\n" + text, *flags, name="app.py")


def marked_text(finding):
    """What the file holds from the finding's place on."""
    return Path(finding["file"]).read_text(encoding="utf-8").split("\n")[finding["line"] - 1][finding["column"] - 1 :]


@pytest.mark.parametrize(
    "text",
    [
        f'cl.Program(c, "{HEAD}{TAIL}")',
        f'cl.Program(c, "{HEAD}\\n\\t/* \\N{{BULLET}} \\x41 é */\\\n  {TAIL}")',
        f"cl.Program(c, r'''#define A \\\n 1\n{HEAD}\n{TAIL}''')",
        f'cl.Program(c, b"{HEAD}{TAIL}")',
        f'é = "é"; cl.Program(c, ("{HEAD}\\n"  # "why"\n  \'{TAIL}\'))',
        f'B = "{TAIL}"\nA = "{HEAD}"\ncl.Program(c, A + B)',
        f's = "{HEAD}"\ns += "{TAIL}"\ncl.Program(c, s)\ns = ""',
        f'def f():\n    cl.Program(c, S)\nS: str = "{HEAD}{TAIL}"',
        f'class A:\n    S = "{HEAD}{TAIL}"\n    def f(self):\n        cl.Program(c, self.S)',
        f'def build(c, s):\n    return cl.Program(c, s)\nbuild(c, s="{HEAD}{TAIL}")',
        f'def make(end):\n    return "{HEAD}" + end\ncl.Program(c, make("{TAIL}"))',
        f'lines = ["{HEAD}"]\nlines.append("{TAIL}")\ncl.Program(c, "\\n".join(lines))',
        f'from textwrap import dedent\ncl.Program(c, dedent("""\n    {HEAD}\n    {TAIL}\n""").strip())',
        f'cl.Program(c, "{HEAD.replace("64", "SIZE")}{TAIL}".replace("SIZE", str(8 * 8)))',
        f'cl.Program(c, "{HEAD.replace("64", "%(n)d")}{TAIL}" % dict(n=64))',
        f'cl.Program(c, "{HEAD.replace("{", "{{").replace("64", "{0}")}{TAIL}}}".format(64))',
        f'n = 64\ncl.Program(c, f"{HEAD.replace("{", "{{").replace("64", "{n:d}")}{TAIL}}}")',
        f'import string\ncl.Program(c, string.Template("{HEAD.replace("64", "${n}")}{TAIL}").substitute(n=64))',
        f's = "{HEAD}"\nif safe():\n    s += "{BARRIER}"\ncl.Program(c, s + "{TAIL}")',
        f'for s in ("{HEAD}{BARRIER}", "{HEAD}"):\n    cl.Program(c, s + "{TAIL}")',
        f'from pyopencl import Program as P\nP(c, "{HEAD}{TAIL}")',
        f'import cupy\ncupy.RawKernel(r\'extern "C" {CUDA}\', "k")',
        f'from cupy import RawModule\nRawModule(code="{CUDA}")',
        f'from pycuda.compiler import SourceModule\nSourceModule("{CUDA}")',
        f'from torch.utils import cpp_extension\ncpp_extension.load_inline("m", "", cuda_sources=["// a", "{CUDA}"])',
    ],
)
def test_a_race_is_reported_where_it_is_written(text):
    (finding,) = check_python(text).findings
    assert finding["rule"] == "local-race"
    assert marked_text(finding).startswith("t[63 - i]")
    assert marked_text(finding["related"][0]).startswith("t[i] = i")


def test_a_constant_from_another_module_is_reported_there():
    Path("kernels.py").write_text(f'\n\nSOURCE = "{HEAD}{TAIL}"\n')
    for text in "from kernels import SOURCE\ncl.Program(c, SOURCE)", "import kernels\ncl.Program(c, kernels.SOURCE)":
        (finding,) = check_python(text).findings
        assert (finding["file"], marked_text(finding)[:9]) == ("kernels.py", "t[63 - i]")


def test_holes_become_unknown_names():
    text = '''def build(n, real, index):
    cl.Program(c, f"""
    #define n {n}
    kernel void k(global {real} *x, global int *y) {{
        local {real} t[{n}];
        int i = get_local_id(0);
        t[i] = x[get_global_id(0)] * {scale["a"]}.0f;
        %s
        x[get_global_id(0)] = t[(i + 1) %% n];
        y[{index}] = i;
    }}""")'''
    (finding,) = check_python(text % "").findings
    assert (finding["level"], marked_text(finding)) == ("warning", "t[(i + 1) % n];")
    assert check_python(text % BARRIER).verdicts == ["tested"]


def test_a_hole_for_a_statement_may_be_a_barrier_and_prevents_a_proof():
    (kernel,) = check_python(f'cl.Program(c, """\n{HEAD}\n%s\n{TAIL}""" % sync)').kernels
    assert kernel["verdict"] == "tested"
    assert "`SYNC_` on line 4" in str(kernel)


def test_a_name_that_is_set_under_a_condition_has_its_value():
    text = f'def build():\n    cl.Program(c, S)\nif __name__ == "__main__":\n    S = "{HEAD}{BARRIER}{TAIL}"'
    assert check_python(text).verdicts == ["proved"]


@pytest.mark.parametrize(
    ("change", "verdict"), [("", "faulty"), ("given['step'] = 1", "proved"), ("given.update(step=1)", "proved")]
)
def test_a_value_that_is_changed_later_is_not_known(change, verdict):
    source = "kernel void k(global int *x) { x[get_global_id(0) * %(step)d] += 1; }"
    assert check_python(f"given = dict(step=0)\n{change}\ncl.Program(c, '{source}' % given)").verdicts == [verdict]


OWN, SHARED = '"get_global_id(0)"', '"0"'
STORE = 'cl.Program(c, "kernel void k(global int *x) { x[%%s] = get_global_id(0); }" %% %s)'
METHOD = "class A:\n    I = OWN\n    def f(self):\n        " + STORE % "self.I"


def verdicts_of(text, shared):
    return set(check_python(text.replace("OWN", OWN).replace("OTHER", shared)).verdicts)


@pytest.mark.parametrize(
    "text",
    [
        f"{METHOD}\nclass B(A):\n    I = OTHER",
        f"class Z:\n    I = OTHER\nclass A(Z):\n    def f(self):\n        {STORE % 'self.I'}",
        f"I = OTHER\ndef f():\n    {STORE % 'I'}\nf()\nI = OWN\nf()",
        f"def f():\n    {STORE % 'I'}\ndef g():\n    f()\nI = OTHER\ng()\nI = OWN\ng()",
        f"I = OTHER\ntry:\n    import fast\n    I = OWN\nexcept ImportError:\n    pass\n{STORE % 'I'}",
        f"I = OWN\nfor _ in range(2):\n    {STORE % 'I'}\n    I = OTHER",
        f"def f(i):\n    while more():\n        {STORE % 'i'}\n        i = OTHER\nf(OWN)",
        f"def i():\n    try:\n        g()\n        return OWN\n    except E:\n        return OTHER\n{STORE % 'i()'}",
        f"A = dict(i=OTHER)\nB = {{'i': OWN, **A}}\n{STORE % 'B[name]'}",
        f"[{STORE % 'i'} for i in (OWN, OTHER)]",
        f"""L = [(OTHER if n > 1 else OWN) for n in range(3)]\n{STORE % "L[2]"}""",
        f"L = [OWN]\ndef f():\n    {STORE % 'L[-1]'}\nL.append(OTHER)\nf()",
    ],
)
def test_every_value_that_may_reach_the_call_is_checked(text):
    assert "faulty" in verdicts_of(text, SHARED)
    assert verdicts_of(text, OWN) == {"proved"}


@pytest.mark.parametrize(
    "text",
    [
        f"{METHOD}\na = A()\na.I = OTHER",
        f"{METHOD}\nA.I = OTHER",
        f"def f(i=OWN):\n    {STORE % 'i'}\nf()\nlist(map(f, [OTHER]))",
        f"class A:\n    def f(self, i):\n        {STORE % 'i'}\n    def g(self):\n        self.f(OWN)\nA().f(OTHER)",
        f"class A:\n    def __init__(self, i):\n        {STORE % 'i'}\nclass B(A): pass\nA(OWN)\nB(OTHER)",
        f"class A:\n    L = [OWN]\n    def f(self):\n        self.L[0] = OTHER\n        {STORE % 'self.L[0]'}",
        f"I = OTHER\ndef f():\n    {STORE % 'I'}\nrun(f)\nI = OWN",
        f"I = OWN\nfrom settings import I\n{STORE % 'I'}",
        f"L = [OWN]\ndef g():\n    L.append(OTHER)\ng()\n{STORE % 'L[-1]'}",
        f"def f(given):\n    given[0] = OTHER\n    {STORE % 'given[0]'}\nf([OWN])",
        f"B = {{'i': OWN, **overrides}}\n{STORE % 'B[name]'}",
        f"import kernels\nkernels.I = OTHER\n{STORE % 'kernels.I'}",
        f"import kernels\n{STORE % 'kernels.L[0]'}",
    ],
)
def test_a_value_that_may_be_replaced_unseen_gives_no_proof(text):
    Path("kernels.py").write_text(f"I = {OWN}\nL = [I]\nL[0] = {SHARED}")
    assert "tested" in verdicts_of(text, SHARED)


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"N, MODE = 64, 'safe'\n{STORE % f'(OWN if {test} else OTHER)'}"
            for test in ("N > 32", "MODE", "MODE in ('safe', 'slow')", "N >= 2 and MODE != 'fast'", "N or unknown")
        ),
        f"I = OTHER\nI = OWN\ndef f():\n    {STORE % 'I'}\nf()",
        f"I = OTHER\ntry:\n    I = OWN\n    {STORE % 'I'}\nexcept E:\n    pass",
        f"for _ in range(2):\n    I = OWN\n    {STORE % 'I'}\n    I = OTHER",
        f"{METHOD}\nclass Unrelated:\n    def f(self):\n        self.I = OTHER",
        f"class A:\n    def build(self, i):\n        {STORE % 'i'}.build()\n    def g(self):\n        self.build(OWN)",
    ],
)
def test_a_value_that_cannot_reach_the_call_is_not_checked(text):
    assert verdicts_of(text, SHARED) == {"proved"}


def test_one_condition_goes_one_way_throughout():
    text = f's = "{HEAD}"\nif far:\n    s += "{BARRIER}"\ncl.Program(c, s + ("{TAIL}" if far else "x[i] = t[i]; }}"))'
    assert check_python(text).verdicts == ["proved"]


@pytest.mark.parametrize("options", ['"-D STEP=%d"', '["-D", "STEP=%d"]', 'options=[f"-DSTEP={%d}"]'])
def test_build_options_are_followed(options):
    text = (
        f'p = cl.Program(c, "kernel void k(global int *x) {{ x[get_global_id(0) * STEP] += 1; }}")\np.build({options})'
    )
    assert [check_python(text % step).verdicts for step in (0, 1)] == [["faulty"], ["proved"]]


def test_cupys_name_expressions_choose_the_instance():
    source = "template <int N> __global__ void k(int *x) { x[threadIdx.x / N] = threadIdx.x; }"
    text = f'import cupy as cp\ncp.RawModule(code="{source}", name_expressions=["k<%d>"])'
    assert [check_python(text % each).verdicts for each in (1, 2)] == [["proved"], ["faulty"]]


def test_name_expressions_may_come_from_a_comprehension():
    source = "template <int N> __global__ void k(int *x) { x[threadIdx.x / N] = threadIdx.x; }"
    text = f'import cupy as cp\ncp.RawModule(code="{source}", name_expressions=[f"k<{{n}}>" for n in range(1, %d)])'
    assert ["faulty" in check_python(text % each).verdicts for each in (2, 3)] == [False, True]


def test_directives_and_unchecked_lines_keep_their_places():
    text = (
        f'cl.Program(c, """\n{HEAD}\n// lanelint: ignore[local-race]\n{TAIL[:-1]}\n#if 1 > 2\nx[0]++;\n#endif\n}}""")'
    )
    assert check_python(text).findings == []
    assert check_python(text.replace("lanelint", "note")).rules == ["local-race"]


@pytest.mark.parametrize(
    ("text", "line", "reason"),
    [
        ("\ncl.Program(c, open('k.cl').read())", 3, "known only when the program runs"),
        ("cl.Program(c, '''\nkernel void k() {\n 1 +; }''')", 3, "line 4: syntax error"),
        ("cl.Program(c, 'a')\n\ndef f(:\n", 4, "not valid Python"),
        (f"s = '{'x' * 3000}'\ns = s.replace('x', s)\ncl.Program(c, s)", 4, "past the limit"),
    ],
)
def test_what_cannot_be_read_is_listed(text, line, reason):
    done = check_python(text)
    (kernel,) = done.kernels
    assert (done.status, kernel["verdict"], kernel["line"]) == (0, "skipped", line)
    assert reason in kernel["reason"]


def test_other_strings_and_other_programs_are_left_alone():
    assert (
        check_python(f'"""{HEAD}{TAIL}"""\nimport gl\ngl.Program(a, b)\ncl.Program(c, devices, binaries)').kernels == []
    )


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.rstrip().encode("utf-8-sig"),
        lambda text: text.replace("import numpy as np", "# coding: latin-1").replace("barrier", "é").encode("latin-1"),
    ],
)
def test_a_file_may_be_saved_in_any_usual_way(save):
    Path("mon été.py").write_bytes(save(LUCKY))
    assert [(each["line"], each["column"]) for each in check("mon été.py").findings] == [RACY_PLACE]


def test_unsaved_contents_are_checked_and_nothing_is_run():
    Path("app.py").write_text(MENDED)
    report = check_file("app.py", Options(), (LUCKY + "open('ran', 'w')").encode())
    assert [each.span[1:3] for each in report.findings] == [RACY_PLACE]
    assert report.sources["app.py"].startswith(LUCKY)
    assert not Path("ran").exists()


def test_the_command_that_reproduces_a_finding_works():
    (finding,) = check_source(LUCKY, name="app.py").findings
    again = lanelint(*finding["witness"]["command"].split()[1:], "--output-format", "json")
    assert [(each["line"], each["column"]) for each in again.findings] == [RACY_PLACE]


def test_a_folder_is_searched_but_not_its_environments():
    Path("env").mkdir()
    for name, text in {"app.py": LUCKY, "env/app.py": LUCKY, "env/pyvenv.cfg": "", "broken.py": "def ("}.items():
        Path(name).write_text(text)
    assert [each["file"] for each in check(".").kernels] == ["app.py"]


def test_a_file_without_kernels_is_not_parsed():
    Path("plain.py").write_text("import pyopencl\n")
    code = (
        "import sys; from lanelint.check.file import check_file, Options; check_file('plain.py', Options());"
        "print('lanelint.load.python.modules' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
