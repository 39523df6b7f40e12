"""Generated kernels with divergent control flow, against PoCL and under each of the replay's strategies."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support.pocl import run_on_pocl
from support.properties import seeded
from support.replaying import lower, replay_kernel
from support.strategies import strategy

ITEMS, GROUP, FUNCTIONS = 96, 16, 8
VARIABLES = ["a", "b", "c", "small", "wide", "v.x", "v.w"]
# Unsigned, so that nothing overflows. The ids give values of each shape that the replay keeps.
LEAVES = [*VARIABLES, "0u", "3u", "0xfffffff0u", "n", "get_local_id(0)", "get_group_id(0)"]
UNARY = ["(~{})", "(-{})", "(!{})", "(char){}", "popcount({})", "own[{} & 3]", "in[{} & 63]", "(int){} >> 3"]
BINARY = [f"({{}} {symbol} {{}})" for symbol in "+ - * & | ^ << >> < == && ||".split()]  # noqa: SIM905
BINARY += ["({} / ({} | 1))", "({} % ({} | 1))", "min({}, {})", "((int){} < (int){})", "(in[{} & 7] && {})"]


def expression(random, depth=2):
    if depth == 0 or random.random() < 0.2:
        return f"(uint){random.choice(LEAVES)}"
    form = random.choice([*UNARY, *BINARY, "({} ? {} : {})"])
    return "(uint)(" + form.format(*(expression(random, depth - 1) for _ in range(form.count("{}")))) + ")"


def block(random, depth, in_loop=False):
    return "{ " + " ".join(statement(random, depth, in_loop) for _ in range(random.randint(1, 3))) + " }"


def statement(random, depth, in_loop):
    value = expression(random)
    test, counter = f"({value} ^ a) % {random.choice([2, 3, 9])} == 1", f"i{depth}"
    trips = f"({value} + b) % 13 == 1 ? 7 : c & 1"  # a few long runners, as packing needs
    match random.choice(["assign", "store", "jump", *["if", "for", "do", "switch"] * (depth > 0)]):
        case "assign":
            return f"{random.choice(VARIABLES)} {random.choice(['=', '+=', '^='])} {value};"
        case "store":
            return f"{random.choice(['own[b & 3]', '*out', '*(a & 1 ? &c : own)'])} += {value};"
        case "jump":
            jump = random.choice(["return c", "goto end", *["break", "continue"] * 2 * in_loop])
            return f"if ({test}) {jump};"
        case "if":
            return f"if ({test}) {block(random, depth - 1, in_loop)} else {block(random, depth - 1, in_loop)}"
        case "for":
            head = f"for (uint {counter} = {trips}; {counter}--; a += {counter})"
            return f"{head} {block(random, depth - 1, True)}"
        case "do":
            return f"{{ uint {counter} = {trips}; do {block(random, depth - 1, True)} while ({counter}--); }}"
    first, second, third = (statement(random, depth - 1, in_loop) for _ in range(3))
    return f"switch ({value} & 3) {{ case 0: {first} default: {second} break; case 2: {third} }}"


def kernel_source(random):
    functions = [
        f"""uint f{number}(global uint *in, global uint *out, uint n) {{
            uint a = in[get_global_id(0)], b = a >> 7, c = n, own[4] = {{a, 1}};
            uchar small = b; ulong wide = get_group_id(0); uint4 v = (uint4)(a, b, 2, 3);
            {block(random, 3)} {block(random, 2)}
            end: return a + 3 * b + 5 * c + small + wide + v.x + 7 * v.w + own[a & 3];
        }}"""
        for number in range(FUNCTIONS)
    ]
    calls = [f"mine[{2 * n}] = f{n}(in, mine + {2 * n + 1}, n);" for n in range(FUNCTIONS)]
    head = "kernel void k(global uint *in, global uint *out, uint n) {"
    return "\n".join([*functions, head, f"global uint *mine = out + {2 * FUNCTIONS} * get_global_id(0);", *calls, "}"])


@seeded(6, shrink=False)
@given(st.randoms(use_true_random=True))
def test_generated_kernels_compute_what_pocl_does(random):
    source = kernel_source(random)
    arguments = {
        "in": np.random.default_rng(4).integers(0, 1 << 32, ITEMS).astype("u4"),
        "out": np.zeros((ITEMS, 2 * FUNCTIONS), "u4"),
        "n": np.uint32(5),
    }
    expected = run_on_pocl(source, (GROUP,), (ITEMS,), arguments, options=["-cl-opt-disable"])["out"]

    kernel = lower(source)
    for names, items in ("plain", ITEMS), ("packed", ITEMS - 5), ("batched paged", 2 * GROUP + 3):
        with strategy(names):
            replayed = replay_kernel(kernel, (GROUP,), (items,), arguments)
        assert (replayed.outcome.hazards, replayed.outcome.stopped) == ([], None)
        np.testing.assert_array_equal(replayed.buffers["out"][:items], expected[:items])
        assert not replayed.buffers["out"][items:].any()
