"""The preprocessor's tokens against those of `cpp`, and the places that it gives them."""

import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.properties import seeded
from support.replaying import lower

from lanelint.frontend.preprocessor.directives import Preprocessor
from lanelint.frontend.preprocessor.tokens import tokenize
from lanelint.model import ir
from lanelint.model.spans import SourceError


def cpp(text):
    """None if `cpp` rejects the text."""
    done = subprocess.run(["cpp", "-P", "-undef", "-w", "-"], input=text, capture_output=True, text=True)
    return None if done.returncode else [token.text for token in tokenize("cpp", done.stdout)]


def ours(text):
    return [token.text for token in Preprocessor().run("test.cl", text)]


CASES = {
    "self reference": "#define a a + b\n#define b a * b\na b",
    "rescanning": "#define f(a) a * g\n#define g(a) f(a)\nf(2)(9) f(f(1))",
    "late brackets": "#define f(x) [x]\n#define g f\n#define open (\ng(1) g open 2) f\n(3) f + f",
    "nested arguments": "#define f(a, b) b a\nf((1, 2), f(3, 4)) f(,) f([5, 6])",
    "stringizing": '#define s(x) #x\n#define t(x) s(x)\n#define N 4\ns(N) t(N) s( a  +\tb ) s("q\\n" \'"\') s() t(-N)',
    "pasting": "#define c(a, b) a ## b\n#define xy 7\n#define x 1\nc(x, y) c(, x) c(x,) c(,) c(1, e) c(<, <=) c(1, .5f)",
    "pasting three": "#define t(a, b, c) a ## b ## c\nt(1, 2, 3) t(, 4, 5) t(6, , 7) t(, , 8) t(, ,) t(a b, c d, e f)",
    "pasted hashes": "#define hh # ## #\n#define s(a) #a\n#define t(a) s(a)\n#define j(c, d) t(c hh d)\nj(x, y)",
    "variadic": "#define v(a, ...) a(__VA_ARGS__) #__VA_ARGS__\n#define n(r...) <r>\nv(f) v(f, 1,2, 3) n() n(1, 2)",
    "optional comma": "#define p(f, ...) g(f, ## __VA_ARGS__)\np(1) p(1,) p(1, 2, 3)",
    "optional tokens": "#define E\n#define o(...) f(0 __VA_OPT__(,) __VA_ARGS__)\no() o(1) o(E)",
    "no parameters": "#define z() 1\n#define y () 2\nz() z( ) z y",
    "redefinition": "#define a 1\na\n#undef a\na\n#define a 2\na",
    "splices": "#def\\\nine a 1 \\\n + 2\na b\\\nc // gone \\\n too\nd",
    "comments": "#define a /* one\ntwo */ 1\n/* x */ # /**/ define b a/**/a\nb '//' \"/*\"",
    "numbers": "#define e 5\n#define x 6\n1e+e 0x1p-x 1.x 1+e",
    "skipped text": "#if 0\n#bogus\n#if 1 +\n#else\na\n#endif\nit's\n#elif 1\nb\n#elif 1 / 0\n#else\nc\n#endif",
    "defined": "#define A 0\n#define B defined(A)\n#if defined A && !defined(C) && B && !C\nyes\n#endif",
    "directives in arguments": "#define f(x) x x\nf(\n#ifdef f\n1\n#else\n2\n#endif\n)",
    "dynamic": "#define L __LINE__\n__LINE__\n\nL __COUNTER__ __COUNTER__",
    "null directive": "#\n# /* nothing */\na",
    "the standard's example": (
        "#define x 3\n#define f(a) f(x * (a))\n#undef x\n#define x 2\n#define g f\n#define z z[0]\n"
        "#define h g(~\n#define m(a) a(w)\n#define w 0,1\n#define t(a) a\n"
        "f(y+1) + f(f(z)) % t(t(g)(0) + t)(1);\ng(x+(3,4)-w) | h 5) & m\n(f)^m(m);"
    ),
}
# ruff: noqa: E501 (one case a line)


@pytest.mark.parametrize("name", CASES)
def test_same_tokens_as_cpp(name):
    assert ours(CASES[name]) == cpp(CASES[name])


def _joined(parts):
    return st.tuples(*parts).map(" ".join)


def _conditions(inner):
    binary = st.sampled_from(["+", "-", "*", "&", "|", "^", "<", "<=", ">", ">=", "==", "!=", "&&", "||"])
    return st.one_of(
        _joined([inner, binary, inner]),
        _joined([st.sampled_from("-~!+"), inner]),
        st.builds("(({}) {})".format, inner, st.sampled_from(["/ 3", "% -7", ">> 2", "<< 5u", "/ 2u"])),
        st.builds("({} ? {} : {})".format, inner, inner, inner),
    )


LITERALS = [
    "0",
    "1",
    "7u",
    "010",
    "0xffffffff",
    "0xffffffffffffffff",
    "4294967296",
    "'a'",
    "'u'",
    "name",
    "9L",
]


@seeded(20)
@given(st.lists(st.recursive(st.sampled_from(LITERALS), _conditions, max_leaves=6), min_size=15, max_size=15))
def test_generated_conditions(conditions):
    tests = [test for condition in conditions for test in (condition, f"({condition}) < 0")]
    text = "".join(f"#if {test}\nyes\n#else\nno\n#endif\n" for test in tests)
    assert ours(text) == cpp(text)


WORDS = st.sampled_from(["A", "B", "F", "G", "x", "y", "1", "F(x)", "G(x, A)", "F(F)", "G(,B)", "(x)", "F(G)"])
BODIES = st.lists(WORDS, max_size=4).map(" ".join)


@seeded(100)
@given(st.lists(BODIES, min_size=5, max_size=5))
def test_generated_macros(bodies):
    text = "#define A {}\n#define B {}\n#define F(x) {}\n#define G(x, y) {}\n{}".format(*bodies)
    try:
        tokens = ours(text)
    except SourceError:
        tokens = None
    assert tokens == cpp(text)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sub").mkdir()
    return tmp_path


def test_includes(folder):
    Path("sub/a.h").write_text('#pragma once\n#include "b.h"\na')
    Path("sub/b.h").write_text("#ifndef B\n#define B\nb\n#endif\n")
    text = '#define H "sub/a.h"\n#include H\n#include "sub/a.h"\n#include "sub/b.h"\n'
    text += '#if __has_include("sub/b.h") && !__has_include("none.h")\nc\n#endif'
    assert ours(text) == cpp(text) == ["b", "a", "c"]


def test_an_access_is_located_through_macros_calls_and_includes(folder):
    Path("sub/put.h").write_text("#define AT(i) p[i]\n#define PUT(i) AT(i) = 1\nvoid f(global int *p) {\n  PUT(2);\n}")
    kernel = lower(
        "#include <put.h>\nkernel void k(global int *p) {\n\tf(p);\n  p[\\\n3] = 0;\n}",
        include_folders=("sub",),
    )
    inner, outer = (each.access.site for each in kernel.body if isinstance(each, ir.Store))
    assert inner.span == ("sub/put.h", 4, 3, 4, 9)
    assert [(frame.name, str(frame.span)) for frame in inner.calls] == [("f", "test.cl:3:2")]
    assert [(frame.name, frame.span.line) for frame in inner.macros] == [("PUT", 2), ("AT", 1)]
    assert outer == (("test.cl", 4, 3, 5, 3), (), ())


def test_a_macro_that_supplies_only_an_index_is_not_where_the_access_is():
    (store,) = lower("#define N 3\nkernel void k(global int *p) { p[N] = 0; }").body
    assert store.access.site == (("test.cl", 2, 32, 2, 36), (), ())


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("a\n#if 1\n", 2, "no `#endif`"),
        ("#endif", 1, "no `#if`"),
        ("\n\n#error pick a size", 3, "pick a size"),
        ("#define f(a) a\nf(1, 2)", 2, "takes 1 arguments"),
        ("#define f(a) a\nf(1", 2, "never closed"),
        ("\n/* open", 2, "never closed"),
        ("#if 1.5\n#endif", 1, "not an integer"),
        ("#inclde <a>", 1, "not a preprocessor directive"),
    ],
)
def test_errors_name_their_line(text, line, words):
    assert cpp(text) is None
    with pytest.raises(SourceError, match=words) as raised:
        ours(text)
    assert raised.value.span.line == line
