"""The headers of the prelude that are read on demand. LANELINT_UPDATE=1 refreshes their index."""

import json
import os
import re
from pathlib import PurePosixPath

import pytest

from lanelint.frontend.cuda.parsing import Parser
from lanelint.frontend.cuda.prelude_parts import INDEX, on_demand, prelude
from lanelint.frontend.source.options import SourceOptions


def tree_with(parts, *, is_hip=False):
    parser = Parser("empty.cu", "", SourceOptions(), is_hip=is_hip)
    parser.sources.parts |= set(parts)
    return parser.parse().tree


def declared_in(node, scopes=()):
    """Each with its header and its namespaces."""
    for each in node.children:
        header = PurePosixPath(each.file).name
        if each.kind in ("NAMESPACE", "LINKAGE_SPEC"):
            yield from declared_in(each, (*scopes, each.name) if each.kind == "NAMESPACE" else scopes)
        elif each.kind in ("NAMESPACE_ALIAS", "USING_DIRECTIVE"):
            yield header, (*scopes, each.name), ""
        else:
            named = [each, *(each.children if each.kind == "ENUM_DECL" else ())]
            yield from ((header, scopes, one.name) for one in named if one.name.isidentifier())


def derived_index():
    found = {each for is_hip in (False, True) for each in declared_in(tree_with(on_demand(), is_hip=is_hip).root)}
    for path, text in prelude().items():
        found |= {(PurePosixPath(path).name, (), each) for each in re.findall(r"^#define (\w+)", text, re.MULTILINE)}
    always = {(scopes, name) for header, scopes, name in found if header not in on_demand()}
    index = {}
    for part in (name for name, headers in sorted(on_demand().items()) if not headers):
        own = {(scopes, name) for header, scopes, name in found if header == part} - always
        fields = {
            "names": {name for scopes, name in own if not scopes},
            "namespaces": {scopes[0] for scopes, _ in own if scopes},
            "members": {name for scopes, name in own if scopes},
        }
        index[part] = {field: " ".join(sorted(filter(None, names))) for field, names in fields.items()}
    return index


def test_the_index_lists_what_each_header_declares():
    if os.environ.get("LANELINT_UPDATE"):
        INDEX.write_text(json.dumps(derived_index(), indent=1) + "\n")
    assert json.loads(INDEX.read_text()) == derived_index()


@pytest.mark.parametrize("part", sorted(on_demand()))
def test_a_header_brings_in_those_that_it_needs(part):
    assert tree_with([part]).problems == []


@pytest.mark.parametrize(
    ("code", "parts"),
    [
        ("int at, tuple; // remquo", set()),
        ("long f(float x) { return lrint(x); }", {"more_math.h"}),
        ("#define ROUND(x) lr##int(x)\n__device__ long f(float x) { return ROUND(x); }", {"more_math.h"}),
        ("using namespace nvcuda;\nwmma::layout_t layout;", {"matrices.h"}),
    ],
)
def test_a_program_gets_the_headers_that_it_names(code, parts):
    parser = Parser("kernel.cu", code, SourceOptions(), is_hip=False)
    assert (parser.parse_and_mend().tree.problems, parser.sources.parts) == ([], parts)
