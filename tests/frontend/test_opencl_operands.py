"""The OpenCL front end evaluates what C evaluates, and refuses what it cannot."""

import numpy as np
import pytest
from support.pocl import assert_same_as_pocl
from support.replaying import lower, replay_source

from lanelint.model.hazards import Race, UninitializedRead
from lanelint.model.spans import SourceError


def races(statement):
    source = f"""kernel void k(global int *g) {{
        local int t[4];
        int i = get_local_id(0);
        t[i] = i;
        {statement.replace("OTHER", "t[3 - i]")};
    }}"""
    return bool(replay_source(source, (4,), (4,)).hazards(Race))


@pytest.mark.parametrize(
    "statement",
    [
        "OTHER",
        "(void)OTHER",
        'printf("%d", OTHER)',
        "prefetch(g, OTHER)",
        "get_global_offset(OTHER)",
        "__builtin_expect(i, OTHER)",
        "__builtin_amdgcn_s_sleep_var(OTHER)",
        '__asm volatile("s_nop 0" :: "v"(OTHER))',
        "i = undefined_function(OTHER)",
        "int2 v = (int2)((OTHER, 1))",
        "int2 v = (int2)(-1) ? (int2)(1) : (int2)(OTHER)",
    ],
)
def test_an_operand_is_read_though_its_value_is_not_needed(statement):
    assert races(statement)


@pytest.mark.parametrize(
    "statement", ["i = sizeof(OTHER)", "i = vec_step(OTHER)", "typeof(OTHER) j", "i = 0 && OTHER", "i = 1 ? 2 : OTHER"]
)
def test_an_unevaluated_operand_is_not_read(statement):
    assert not races(statement)


@pytest.mark.parametrize(
    "statement",
    [
        "int a[3] = {++i, ++i, i = 9}; out[0] = a[0] * 100 + a[1] * 10 + a[2]",
        "int2 v = (int2)(({ i++; i; }), ({ i++; i; })); out[0] = v.x * 10 + v.y",
        "int2 v = (int2)((i++, 7)); out[0] = v.x * 10 + v.y",
        "out[0] = ({ i; }) + ({ i += 5; i; })",
        "out[0] = min(i, ({ i += 5; i; }))",
        "out[0] = __builtin_expect(out[0], i++)",
        "typedef short four __attribute__((vector_size(8))); four v = {1, 2, 3, 4}; out[0] = sizeof v + v[i]",
        "int __attribute__((vector_size(16))) v = {1, 2, 3, 4}; out[0] = sizeof v",
        "struct { char c; _Alignas(16) int n; } s; out[0] = sizeof s",
    ],
)
def test_effects_and_types_are_those_of_a_compiler(statement):
    source = f"kernel void k(global int *out) {{ int i = out[1]; {statement}; out[1] = i; }}"
    assert_same_as_pocl(source, (1,), (1,), {"out": np.array([0, 2], np.int32)})


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("switch (*g) { case 0: if (0) { case 1: g[1] = 1; } }", "a case label inside a nested statement"),
        ("int a[(g[0]++, 2)]", "must be an integer constant"),
        ("int x __attribute__((cleanup(done))) = 1", "`cleanup`"),
        ("typedef int wide __attribute__((mode(DI)))", "`mode`"),
        ('__asm("bar.sync 0;")', "inline assembly is not supported"),
        ('__asm("s_and_saveexec_b64 s[0:1], vcc")', "`s_and_saveexec_b64`"),
        ('__asm("v_cmp_eq_u32 exec, 0, v0")', "setting `exec`"),
        ("__builtin_amdgcn_ds_append(g)", "`__builtin_amdgcn_ds_append`"),
    ],
)
def test_what_is_not_understood_is_refused(statement, reason):
    with pytest.raises(SourceError, match=reason):
        lower(f"void done(int *p) {{}} kernel void k(global int *g) {{ {statement}; }}")


def test_every_call_shares_a_static_variable():
    source = """int next(void) { static global int n; return n++; }
    kernel void k(global int *out) { out[0] = next(); out[1] = next(); }"""
    assert replay_source(source, (1,), (1,), {"out": np.zeros(2, np.int32)}).buffers["out"].tolist() == [0, 1]


def test_printing_is_a_use_of_unwritten_memory():
    source = 'kernel void k() { local int t[4]; t[0] = 1; printf("%d", t[1]); }'
    assert [each.used_as for each in replay_source(source, (1,), (1,)).hazards(UninitializedRead)] == ["print"]
