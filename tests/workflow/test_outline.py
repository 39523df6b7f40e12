"""The outline of statements, and the bookkeeping of changes, on any text at all."""

from hypothesis import given
from hypothesis import strategies as st
from support.properties import seeded

from lanelint.fix.patches import Patched, edited
from lanelint.frontend.source.text import decode
from lanelint.model.findings import Edit
from lanelint.rules.fixes.outline import Change, Outline

WORDS = [*"(){}[];:\n x", "if ", "else ", "for ", "do ", "case ", "/*", "*/", "//", '"', "#if ", "\\\n", "f(){"]
BYTES = [b"a", b" ", b"\n", b"\r\n", b"\xe9 ", "é".encode(), "😀".encode(), b"\xe2\x82 "]


@seeded(300)
@given(st.lists(st.sampled_from(WORDS), max_size=40))
def test_a_statement_holds_its_place_however_broken_the_code(words):
    text = "void f() {" + "".join(words) + "}"
    outline = Outline("a.cl", text, text, "opencl")
    for at in range(len(text)):
        statement = outline.statement_at(outline.span(at, at))
        assert all(each.start <= at < each.end for each in statement.lineage()) if statement else True


@seeded(300)
@given(st.lists(st.sampled_from(BYTES), max_size=20), st.data())
def test_joined_changes_give_the_same_text_in_the_file_s_bytes(pieces, draws):
    data = b"".join(pieces)
    patched = Patched.of(text := decode(data, "a.cl"))
    for _ in range(3):
        start, end = sorted(draws.draw(st.integers(0, len(patched.text))) for _ in range(2))
        patched = patched.changed([Change(start, end, draws.draw(st.sampled_from(["", "x", "y\nz"])))])
    outline = Outline("a.cl", text, text, "opencl")
    edits = [Edit(outline.span(start, end), new) for start, end, new in patched.changes()]
    assert decode(edited(data, edits), "a.cl") == patched.text
