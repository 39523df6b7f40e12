"""Whatever goes wrong with one kernel, its neighbours in the file are still checked."""

import pytest
from support.linting import check_source

from lanelint.frontend import passes
from lanelint.frontend.cuda import dead_code, instances
from lanelint.frontend.lowering.control import Control
from lanelint.frontend.syntax.clang import Tree

SOURCES = {
    "kernel.cl": """
        kernel void odd(global int *out) { for (;;) return; }
        kernel void racy(global int *out) { out[0] = get_global_id(0); }""",
    "kernel.cu": """
        template <class T> __global__ void odd(T *out) { for (;;) return; }
        __global__ void racy(int *out) { out[0] = threadIdx.x; }""",
}


def is_odd(thing):
    return getattr(getattr(thing, "kernel", thing), "name", None) == "odd"


def assert_only_odd_is_lost(done):
    assert {each["name"]: each["verdict"] for each in done.kernels} == {"odd": "skipped", "racy": "faulty"}
    assert done.status == 2
    assert done.err.count("internal failure") == 1


def break_when(monkeypatch, owner, name, applies):
    original = getattr(owner, name)

    def broken(*arguments, **options):
        if applies(*arguments):
            raise KeyError("broken")
        return original(*arguments, **options)

    monkeypatch.setattr(owner, name, broken)
    monkeypatch.delenv("LANELINT_DEBUG", raising=False)


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize(
    ("owner", "step", "applies"), [(Control, "loop", lambda *_: True), (passes, "mark_polling", is_odd)]
)
def test_a_failure_in_lowering_or_a_pass(name, owner, step, applies, monkeypatch):
    break_when(monkeypatch, owner, step, applies)
    assert_only_odd_is_lost(check_source(SOURCES[name], name=name))


@pytest.mark.parametrize(
    ("owner", "step"),
    [
        (instances.Plan, "__init__"),
        (instances.Plan, "probes"),
        (instances.Plan, "instance"),
        (dead_code.Reach, "__init__"),
    ],
)
def test_a_failure_in_the_search_for_instances(owner, step, monkeypatch):
    doomed = []

    def applies(plan, *rest):
        if any(map(is_odd, rest)):
            doomed.append(plan)
        return plan in doomed

    break_when(monkeypatch, instances.Plan, "__init__", lambda *arguments: applies(*arguments) and False)
    break_when(monkeypatch, owner, step, applies)
    assert_only_odd_is_lost(check_source(SOURCES["kernel.cu"], name="kernel.cu"))


def check_long(body):
    source = f"""
        struct Sum {{
            int total;
            __device__ Sum &add(int more) {{ total += more; return *this; }}
            __device__ Sum &operator<<(int more) {{ return add(more); }}
        }};
        __global__ void lengthy(int *out) {{ int x = threadIdx.x; Sum sum{{}}; {body} }}
        __global__ void racy(int *out) {{ out[0] = threadIdx.x; }}"""
    done = check_source(source, name="kernel.cu")
    lengthy, racy = done.kernels
    assert (racy["verdict"], done.status) == ("faulty", 1)
    assert racy["line"] == source.count("\n") + 1
    return lengthy


def test_a_long_sum_gets_a_verdict():
    assert check_long("out[x] = x" + " + x" * 4000 + ";")["verdict"] == "proved"


def thousands(link, count):
    return f"\n#define TEN(x) x x x x x x x x x x\n{f'TEN(TEN(TEN({link}))) ' * count}"


TOO_LONG = {
    "sum": "out[x] = x" + " + x" * 40_000 + ";",
    "else if": "if (x) {} else\n" * 12_000 + ";",
    "else if with no braces": "if (x) x++; else " * 1200 + ";",
    "conditionals": "out[x] = " + "x ? 1 : " * 12_000 + "0;",
    "conjunction": "if (x" + " && out[x]" * 12_000 + ") x++;",
    "shifts of a class": "sum" + " << 1" * 12_000 + ";",
    "methods": "sum" + "\n.add(1)" * 12_000 + ";",
    "else if from a macro": thousands("if (x) ; else", 2) + ";",
    "sum from a macro": "out[x] = x" + thousands("+ x", 6) + ";",
    "methods from a macro": "sum" + thousands(".add(1)", 3) + ";",
}


@pytest.mark.parametrize("name", TOO_LONG)
def test_a_chain_past_the_limits_costs_its_kernel(name):
    assert "past the limit" in check_long(TOO_LONG[name])["reason"]


def test_a_constant_that_was_cut_short_is_not_trusted():
    source = f"constexpr int N = 0{' + 1' * 6000};\n__global__ void k(int *out) {{ out[threadIdx.x * N]++; }}"
    (kernel,) = check_source(source, name="kernel.cu").kernels
    assert "past the limit" in kernel["reason"]


def test_clang_has_room_for_more_than_its_own_stack_holds():
    tree = Tree("deep.cu", {"deep.cu": "int f(int x) { return " + "!" * 20_000 + "x; }"}, [])
    assert tree.problems == []
