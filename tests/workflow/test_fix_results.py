"""A fix has the types that the compiler sees, compiles, and computes what the kernel was meant to."""

import pytest
from support.linting import check
from support.samples import write

from lanelint.config.options import Options
from lanelint.fix.comparison import keeps_results
from lanelint.fix.reading import Reading

LAUNCH = "// lanelint: --local-size 64 --num-groups 1\n"
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"


def opencl(body, before=""):
    parameters = "global int *g, global float *f, global long *w, global int4 *v, int n, float scale"
    return f"{before}\n{LAUNCH}kernel void k({parameters}) {{\n    int i = get_local_id(0);\n    {body}\n}}\n"


def cuda(body, before=""):
    parameters = "int *g, float *f, unsigned *u"
    return f"{before}\n{LAUNCH}__global__ void k({parameters}) {{\n    int i = threadIdx.x;\n    {body}\n}}\n"


def fixed(source, name):
    path = write(name, source)
    done = check(name, "--fix")
    assert done.status == (path.read_text() == source)
    return path.read_text()


def reading(source):
    return Reading("a.cu" if "__global__" in source else "a.cl", source, Options())


def type_of(expression, source):
    """As a fix would name it at its last mention."""
    found = reading(source).types(None)
    lines = source[: source.rindex(expression)].split("\n")
    start = len(lines), len(lines[-1]) + 1
    places = (at for each in found.readings for at in each.type_names)
    return found.name_at(next(at for at in places if at[1:3] == start and at.end_column == start[1] + len(expression)))


@pytest.mark.parametrize(
    ("before", "declaration", "name"),
    [
        ("", "local long int t[64];", "long int"),
        ("", "local unsigned volatile short s[2], t[64];", "unsigned short"),
        ("void other(local int *t) { t[0] = 1; }", "local float4 t[64]; { char t[2]; }", "float4"),
        ("struct S { int t; };", "local struct S t[64];", "struct S"),
        ("typedef struct { float w; } Item;", "local Item t[64];", "Item"),
        ("typedef float real; typedef real row[64];", "local row t;", "real"),
        ("#define VEC(type, n) type##n", "local VEC(float, 2) t[64];", "VEC(float, 2)"),
        ("#define TILE(type, name) local type name[64]", "TILE(double, t);", "double"),
        ("", "local FROM_THE_HOST t[64];", "FROM_THE_HOST"),
        ("#define LOCAL_REAL local float", "LOCAL_REAL t[64];", None),
    ],
)
def test_an_opencl_type_is_named_as_its_declaration_names_it(before, declaration, name):
    assert type_of("t[i]", opencl(f"{declaration} t[0] = t[i];", before)) == name


@pytest.mark.parametrize(
    ("before", "declaration", "name"),
    [
        ("", "__shared__ volatile unsigned long long s[2],\n t[64];", "unsigned long long"),
        ("using real = float;", "__shared__ real t[64];", "real"),
        ("#define REAL float", "__shared__ REAL t[64];", None),
        ("", "auto *t = f;", None),
    ],
)
def test_a_cuda_type_is_named_as_its_declaration_names_it(before, declaration, name):
    assert type_of("t[i]", cuda(f"{declaration} t[0] = t[i];", before)) == name


TEMPLATE = """template <class T, class U> __global__ void k(T *out, U *x) {{
    __shared__ T t[64];
    int i = threadIdx.x;
    {}
}}
void host(int *i, float *f) {{ {} }}
"""
TWO_LAUNCHES = "k<int, int><<<1, 64>>>(i, i); k<float, int><<<1, 64>>>(f, i);"


def test_a_temporary_follows_the_instance():
    source = TEMPLATE.format("t[i] = out[i]; __syncthreads(); t[i] += t[63 - i]; out[i] = t[i];", TWO_LAUNCHES)
    assert "T t_read = t[63 - i];" in fixed(source, "a.cu")


@pytest.mark.parametrize("launches", ["k<int, int><<<1, 64>>>(i, i); k<int, float><<<1, 64>>>(i, f);", ""])
def test_an_atomic_must_suit_every_instance(launches):
    source = TEMPLATE.format("out[0] += x[i];", launches)
    assert fixed(source, "a.cu") == source


def test_a_count_through_a_loaded_index_becomes_atomic():
    assert fixed(opencl("g[f[i] > 0] = g[f[i] > 0] + 1;"), "a.cl") == opencl("atomic_add(&g[f[i] > 0], 1);")


def test_an_operand_is_converted_before_it_is_negated():
    assert fixed(cuda("f[0] -= u[i];"), "a.cu") == cuda("atomicAdd(&f[0], -(float)(u[i]));")


@pytest.mark.parametrize(
    ("before", "body"),
    [
        ("typedef float real;", "real x = f[i]; g[0] -= x;"),
        ("", "g[0] += i * UNDEFINED_SCALE;"),
        ("", "v[0].x += i;"),  # a component has no address
        ("#define BOTH i + n", "g[0] = g[0] - BOTH;"),
        ("struct __attribute__((packed)) P { char c; int n; }; ", "((global struct P *)g)->n += i;"),
    ],
)
def test_an_update_with_no_faithful_atomic_stays(before, body):
    assert fixed(opencl(body, before), "a.cl") == opencl(body, before)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("switch (n) { case 0: STATEMENT break; }", "switch (n) { case 0: { STEPS } break; }"),
        ("if (n > 3) goto end; STATEMENT end:;", "if (n > 3) goto end; { STEPS } end:;"),
        ("if (n > 3) g[i] = 0; else STATEMENT", "if (n > 3) g[i] = 0; else { STEPS }"),
    ],
)
def test_a_temporary_gets_a_block_where_it_cannot_be_declared(before, after):
    start = f"local int t[64]; t[i] = g[i]; {BARRIER} "
    source = opencl(start + before.replace("STATEMENT", "t[i] = t[63 - i];"))
    steps = f"int t_read = t[63 - i]; {BARRIER} t[i] = t_read;"
    assert fixed(source, "a.cl") == opencl(start + after.replace("STEPS", steps))


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        (opencl("switch (n) { case 0: g[i] = 1; }"), "g[i] = 1;", "int x = 1; g[i] = x;"),
        (opencl("if (n) { g[i] = 1; }"), "g[i] = 1;", "local int x; g[i] = 1;"),
        (opencl("const int x = 1; g[i] = x;"), "x = 1;", "x = 0; x = 1;"),
        (opencl("int x = 0; x += i;"), "x += i;", "atomic_add(&x, i);"),
        (opencl("if (n) { int x = 1; g[i] = x; }"), "g[i] = x;", "} { g[i] = x;"),
        (cuda("if (i) goto end; g[i] = 1; end:;"), "g[i] = 1;", "int x = 1; g[i] = x;"),
        (cuda("add(g);", "__host__ __device__ void add(int *p) { *p += 1; }"), "*p += 1;", "atomicAdd(p, 1);"),
    ],
)
def test_a_new_compile_error_is_seen(source, old, new):
    original = reading(source)
    assert reading(f"\n{source}").compiles_like(original)
    assert not reading(source.replace(old, new)).compiles_like(original)


def agree(before, after, *, one_at_a_time=False):
    ((old, new),) = reading(before).paired_with(reading(after), None)
    return keeps_results(old, new, {}, lambda place: one_at_a_time)


def reversals(buffer, type_, narrower):
    """In one statement, and through a variable of each type."""
    split = (f"{each} x = t[63 - i]; {BARRIER} t[i] = x;" for each in (type_, narrower))
    load, store = f"local {type_} t[64]; t[i] = {buffer}[i]; {BARRIER}", f"{buffer}[i] = t[i];"
    return [f"{load} {steps} {store}" for steps in ("t[i] = t[63 - i];", *split)]


LONG_LOOP = "for (int r = 0; r < 1000000; r++) {{ {} x = f[r]; f[i] += x; }}"


@pytest.mark.parametrize(
    ("before", "right", "wrong"),
    [
        reversals("w", "long", "int"),
        reversals("f", "float", "int"),
        reversals("g", "int", "ushort"),
        ("f[i] = scale;", "float x = scale; f[i] = x;", "int x = scale; f[i] = x;"),
        ("if (g[i] < 0) w[i] = g[i];", "int x = g[i]; if (x < 0) w[i] = x;", "uint x = g[i]; if (x < 0) w[i] = x;"),
        ("if (i < 8) w[i] = g[i];", "if (i < 8) { int x = g[i]; w[i] = x; }", "int x = g[i]; if (i < 8) w[i] = x;"),
        (LONG_LOOP.format("float"), LONG_LOOP.format("double"), LONG_LOOP.format("int")),
        (
            f"int j = i; if (j < 8) {{ j += 4; {BARRIER} g[i] = j; }}",
            f"int j = i; if (j < 8) j += 4; {BARRIER} if (i < 8) g[i] = j;",
            f"int j = i; if (j < 8) j += 4; {BARRIER} if (j < 8) g[i] = j;",
        ),
        (
            f"if (i < 8) {{ {BARRIER} w[i] = g[i + 8]; }} else {{ g[i] = i; {BARRIER} }}",
            f"if (i >= 8) g[i] = i; {BARRIER} if (i < 8) w[i] = g[i + 8];",
            f"if (i < 8) w[i] = g[i + 8]; {BARRIER} if (i >= 8) g[i] = i;",
        ),
    ],
)
def test_the_comparison_tells_a_right_change_from_a_wrong_one(before, right, wrong):
    assert agree(opencl(before), opencl(right))
    assert not agree(opencl(before), opencl(wrong))


def test_a_lost_update_is_meant_for_one_work_item_at_a_time():
    before, after = opencl("g[i & 1] -= w[i];"), opencl("atomic_sub(&g[i & 1], w[i]);")
    assert agree(before, after, one_at_a_time=True)
    assert not agree(before, after)
    assert not agree(opencl("g[0] -= f[i];"), opencl("atomic_sub(g, f[i]);"), one_at_a_time=True)


def test_a_helper_s_atomic_must_not_reach_private_memory():
    source = cuda("int own = 0; add(&own); add(g); u[i] = own;", "__device__ void add(int *p) { *p += 1; }")
    assert not agree(source, source.replace("*p += 1", "atomicAdd(p, 1)"), one_at_a_time=True)


def test_those_who_wait_for_a_spinning_work_item_are_meant_to_see_its_store():
    body = "local int t; if (i == 0) {{ while (atomic_inc(g) < 3); t = 7; }} {}w[i] = t;"
    assert agree(opencl(body.format("")), opencl(body.format(BARRIER)))
    assert not agree(opencl(body.format(BARRIER)), opencl(body.format(BARRIER).replace("t = 7", "t = 8")))
