"""Code that cannot be read stops only the kernels that reach it, and raises nothing but SourceError."""

import random
from pathlib import Path

import pytest
from support.replaying import lower

from lanelint.frontend.opencl.lowering import lower_kernel
from lanelint.frontend.opencl.unit import parse_unit
from lanelint.frontend.preprocessor.tokens import Source, lines
from lanelint.frontend.source.options import SourceOptions
from lanelint.load.recursion import deep_recursion
from lanelint.model.printer import format_kernel
from lanelint.model.spans import SourceError


def errors_by_kernel(source):
    errors = {}
    with deep_recursion():
        unit = parse_unit("test.cl", source, SourceOptions())
        for kernel in unit.kernels:
            try:
                format_kernel(lower_kernel(unit, kernel))
                errors[kernel.name] = None
            except SourceError as error:
                errors[kernel.name] = error
    return errors


@pytest.mark.parametrize(
    ("declaration", "use", "words"),
    [
        ("int f(int x) { return f(x); }", "f(1);", "recursive"),
        ("void f(void) { { again:; } goto again; }", "f();", "jumps into a block"),
        ('void f(void) { asm volatile("nop"); }', "f();", "inline assembly"),
        ("void f(void) { int x = ; }", "f();", "syntax error"),
        ("int f(void) { return get_nothing(); }", "f();", "pass -D get_nothing"),
        ("void f(int x) { switch (x) { case 0: do { case 1:; } while (x); } }", "f(*p);", "case label"),
        ("void f(int n) { int a[n]; }", "f(*p);", "integer constant"),
        ("struct s { int bits : 3; };", "struct s v;", "bit-fields"),
        ("struct s { struct s inner; };", "struct s v;", "not defined"),
        ("typedef int (*f)(void);", "f g;", "function pointers"),
        ("void f(global int *p) { elsewhere(p); }", "f(p);", "can reach memory"),
    ],
)
def test_only_the_kernel_that_reaches_it_is_skipped(declaration, use, words):
    kernels = {"before": "*p = 1;", "user": use, "again": use, "after": "*p = 2;"}
    errors = errors_by_kernel(
        declaration + "".join(f"\nkernel void {name}(global int *p) {{ {body} }}" for name, body in kernels.items())
    )
    assert (errors["before"], errors["after"]) == (None, None)
    for name in "user", "again":
        assert words in errors[name].message
        assert errors[name].span.line == 1


def test_a_kernel_with_an_unclosed_brace_leaves_the_next_readable():
    errors = errors_by_kernel("kernel void broken() { if (1) {\n}\nkernel void fine() {}")
    assert "syntax error" in errors["broken"].message
    assert errors["fine"] is None


def test_a_branch_that_is_never_taken_may_be_unsupported():
    assert lower('kernel void k() { if (sizeof(int) == 2) asm("nop"); }').body == []


def test_an_undefined_name_mentions_the_missing_header():
    with pytest.raises(SourceError, match=r"`nowhere\.h` was not found"):
        lower('#include "nowhere.h"\nkernel void k() { barrier(CLK_NEW_FENCE); }')


SAMPLES = sorted(Path(__file__).with_name("samples").glob("*.cl"))
ODD_TOKENS = [
    "void",
    "struct",
    "0",
    "-1",
    "1e99",
    "1L << 62",
    "NAN",
    '"s"',
    "{}",
    "()",
    "[]",
    "...",
    "#",
    "sizeof",
]


def mutated(rows, choices):
    """One or two tokens are dropped, repeated, swapped or replaced, most often by one of their own kind."""
    texts = [[token.text for token in row] for row in rows]
    tokens = [(row, at, token) for row, line in enumerate(rows) for at, token in enumerate(line)]
    for _ in range(choices.randint(1, 2)):
        row, at, token = choices.choice(tokens)
        alike = choices.choice([other for _, _, other in tokens if other.kind == token.kind]).text
        other = choices.choice(tokens)[2].text
        texts[row][at] = choices.choice(["", f"{token.text} {other}", other, choices.choice(ODD_TOKENS), *[alike] * 4])
    return "\n".join(
        "".join(" " * token.spaced + text for token, text in zip(row, line, strict=True))
        for row, line in zip(rows, texts, strict=True)
    )


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_mutated_source_raises_only_source_errors(path, mutants=150):
    assert errors_by_kernel(path.read_text()) == {"k": None}
    rows, choices, readable = list(lines(Source(path.name, path.read_text()))), random.Random(path.name), 0
    for _ in range(mutants):
        source = mutated(rows, choices)
        try:
            readable += errors_by_kernel(source) == {"k": None}
        except SourceError:
            pass
        except Exception as error:
            error.add_note(source)
            raise
    assert 0 < readable < mutants
