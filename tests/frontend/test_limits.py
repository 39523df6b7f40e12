"""Large input either works or names the limit that it passed."""

from pathlib import Path

import numpy as np
import pytest
from support.replaying import lower, replay_source

from lanelint.frontend import limits
from lanelint.frontend.source.text import decode
from lanelint.model.spans import SourceError

MANY = 10_000


def kernel(body, before=""):
    return f"{before}\nkernel void k(global int *out) {{ int x = get_global_id(0); {body} }}"


def doubling(form, first, levels=40):
    return "\n".join([first, *(form.format(level + 1, level) for level in range(levels))])


def deep_helpers(count, depth):
    return doubling("void f{0}(int x) {{" + "if (x) " * depth + "f{1}(x); }}", "void f0(int x) {}", count)


TOO_MUCH = {
    "brackets": kernel("x = " + "(" * MANY + "1" + ")" * MANY + ";"),
    "braces": kernel("{" * MANY + "}" * MANY),
    "initialiser braces": kernel("int y = " + "{" * MANY + "1" + "}" * MANY + ";"),
    "declarator brackets": kernel("int " + "(" * MANY + "y" + ")" * MANY + ";"),
    "stars": kernel("int " + "*" * 2000 + "y;"),
    "negations": kernel("x = " + "!" * MANY + "x;"),
    "increments": kernel("++" * MANY + "x;"),
    "members": kernel("int2 v; v" + ".xy" * 2000 + " = 1;"),
    "assignments": kernel("x = " * MANY + "1;"),
    "choices": kernel("x = " + "x ? 1 : " * MANY + "2;"),
    "else if": kernel("if (x) x++; else " * 3000 + ";"),
    "cases": kernel("switch (x) {" + "".join(f"case {n}: x++;" for n in range(2000)) + "}"),
    "brackets in a condition": "#if " + "(" * MANY + "1" + ")" * MANY + "\n#endif",
    "macro calls": "#define f(x) x\n" + "f(" * MANY + ")" * MANY,
    "macro chain": doubling("#define m{0} m{1}", "", 1000) + "\nm1000",
    "exponential macro": doubling("#define m{0} m{1} m{1}", "") + "\nm40",
    "exponential arguments": "#define d(x) x x\n" + "d(" * 40 + "1" + ")" * 40,
    "exponential pasting": "#define p(x) x ## x\n#define d(x) p(x)\n" + "d(" * 28 + "a" + ")" * 28,
    "exponential calls": kernel("f40();", doubling("void f{0}() {{ f{1}(); f{1}(); }}", "void f0() {}")),
    "deep calls": kernel("f300(x);", deep_helpers(300, 0)),
    "deep branches in deep calls": kernel("f12(x);", deep_helpers(12, 500)),
    "huge array": kernel("local int a[1L << 50];"),
    "huge value": kernel("struct { int a[100000]; } s, t; s = t;"),
    "huge initialiser": kernel("out[0] = a[x];", "constant int a[] = {[1 << 28] = 1};"),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_past_a_limit(name, monkeypatch):
    monkeypatch.setattr(limits, "MACRO_TOKENS", 20_000)
    monkeypatch.setattr(limits, "KERNEL_STATEMENTS", 10_000)
    with pytest.raises(SourceError, match="past the limit"):
        lower(TOO_MUCH[name])


def test_a_file_that_includes_itself(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("loop.h").write_text('#include "loop.h"')
    with pytest.raises(SourceError, match="includes nest past the limit"):
        lower('#include "loop.h"')


def test_includes_that_double_at_each_level(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(limits, "INCLUDES", 500)
    for level in range(40):
        Path(f"{level}.h").write_text(f'#include "{level + 1}.h"\n' * 2)
    with pytest.raises(SourceError, match="past the limit of 500 includes"):
        lower('#include "0.h"')


@pytest.mark.parametrize(
    ("data", "words"),
    [(b" " * (limits.FILE_BYTES + 1), "limit"), ("k".encode("utf-16") * 2, "UTF-16")],
    ids=["large", "binary"],
)
def test_files_that_are_not_source(data, words):
    with pytest.raises(SourceError, match=words):
        decode(data, "test.cl")


LONG = {
    "sum": ("out[x] = x" + " + x" * 4999 + ";", [0, 5000]),
    "conjunction": ("out[x] = x" + " && x" * 3000 + ";", [0, 1]),
    "else if": ("".join(f"if (x == {n}) out[x] = {n + 5}; else " for n in range(900, -1, -1)) + ";", [5, 6]),
    "switch": ("switch (x) {" + "".join(f"case {n}: out[x]++;" for n in range(400)) + "}", [400, 399]),
    "brackets": ("out[x] = " + "(" * 190 + "x" + ")" * 190 + ";", [0, 1]),
    "empty structs": (
        "struct { struct {} none[1L << 40]; int a; } s, t; t.a = x; s = t; out[x] = s.a;",
        [0, 1],
    ),
}


@pytest.mark.parametrize("name", LONG)
def test_long_code_within_the_limits_runs(name):
    body, expected = LONG[name]
    assert replay_source(kernel(body), (2,), (2,), {"out": np.zeros(2, "i4")}).buffers["out"].tolist() == expected
