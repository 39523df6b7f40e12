"""Generated C++ with a side effect in every position of an expression, written out and through macros.

Each effect counts itself in a cell of its own, so the order that C++ leaves open does not matter.
"""

import os
import random
import re

from support.gcc import Comparison, case_names

HELPERS = """
struct Thing {
    int v;
    int cells[2];
    unsigned bits : 4;
    enum { kind = 2 };
    static constexpr int constant = 3;
    __device__ static int fixed(int a) { return a + 1; }
    __device__ int method(int a) const { return v + a; }
    __device__ int operator()(int a) const { return v - a; }
    __device__ int operator[](int a) const { return v ^ a; }
};
struct Built { int v; __device__ Built(int a, int b = 1) : v(a + b) {} __device__ operator int() const { return v; } };
struct Ending { int *cell; __device__ ~Ending() { ++*cell; } };
struct Wrapping { Built built; int other; };
typedef int (*Unary)(int);
__device__ int hit(int *cell, int v) { ++*cell; return v; }
constexpr __device__ int hit_constant(int &cell) { ++cell; return 2; }
constexpr __device__ int ignoring(int, int b) { return b; }
__device__ Thing thing(int v) { return {v, {1, 2}, 5}; }
__device__ int negated(int v) { return -v; }
template <class... T> __device__ int count(T...) { return sizeof...(T); }
template <class... T> __device__ int total(T &&...v) { return (v + ...); }
"""
# `A`, `B` and `C` are operands, and `CELL` is a counter that nothing else uses.
EFFECTS = [
    "hit(&CELL, x)", "(CELL++, x & 3)", "++CELL", "CELL++", "(CELL += 1)", "hit_constant(CELL)", "(Ending{&CELL}, 1)",
    "[&] { return ++CELL; }()",
]  # fmt: skip
POSITIONS = [
    "(A + B)", "(A * 0)", "(A < B)", "(A && B)", "(A || B)", "(0 && A)", "(1 || A)", "(A, B)", "(A ? B : C)",
    "(1 ? A : B)", "(A ?: B)", "-(A)", "!(A)", "((void)(A), 1)", "int(float(A & 7))", "static_cast<char>(A)", "int{A}",
    "int(sizeof(A))", "int(noexcept(A) || 1)", "decltype(+(A))(B)", "thing(A).v", "thing(A).cells[B & 1]",
    "int(thing(A).bits)", "int(thing(A).kind)", "thing(A).constant", "thing(A).fixed(B)", "(A, &one)->fixed(B)",
    "(A, &one)->constant", "(A, one).v", "thing(A).method(B)", "thing(A)(B)", "thing(A)[B]", "int(Built(A))",
    "int(Built{A, B})", "Wrapping{A, B}.other", "Wrapping{{A, B}, C}.built.v", "Thing{A, {B, C}}.v", "Thing{.v = A}.v",
    "ignoring(A, 4)", "count(A, B)", "total(A, B)", "(A, negated)(B)", "(A, table)[B & 1]", "(A & 1)[table]",
    "*(table + (A & 1))", "[v = A] { return v; }()", "[&](int a) { return a + B; }(A)", "[&](auto) { return B; }(A)",
    '(printf("", A, B), 1)', "(assert(A || 1), 1)", "int(__builtin_expect(A, 0))", "std::max({A, B})",
    "__builtin_bit_cast(int, unsigned(A))", "({ int r = 0; if (A) r = B; r; })", "({ int r = 0; if (A; B) r = C; r; })",
    "({ int r = 0; for (A; r < 2; B) r++; r; })", "({ int r = 0; for (; r < 2 && (A, 1);) r++; r; })",
    "({ int r = 0; for (;; A) if (++r > 2) break; r; })", "({ int r = 0; do r++; while ((A, r < 2)); r; })",
    "({ int r = 0; switch (A & 1) { case 0: r = B; } r; })", "({ int r = 0; for (int v : {A, B}) r += v; r; })",
    "({ const int unused = A; 1; })", "({ const int &r = A; r + 0; })", "({ int r[3] = {A, B}; r[2]; })",
    "({ auto [p, q] = Wrapping{A, B}; q + 0; })", "({ Built r[2] = {A, {B, C}}; r[0].v; })",
]  # fmt: skip
RANDOM_CASES = int(os.environ.get("LANELINT_EXAMPLES", "40"))
CELLS = 64


class Writer:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.macros = []

    def fill(self, form, depth, *, in_macro):
        def operand(_):
            if depth == 0 or self.chance.random() < 0.4:
                effect = self.chance.choice(EFFECTS).replace("CELL", f"cells[{next(self.cells)}]")
                return f"int({effect})"
            inner = self.fill(self.chance.choice(POSITIONS), depth - 1, in_macro=self.chance.random() < 0.3)
            return f"int({inner})"

        if not in_macro:
            return re.sub(r"\b[ABC]\b", operand, form)
        names = sorted(set(re.findall(r"\b[ABC]\b", form)))
        self.macros.append(f"#define FORM{len(self.macros)}({', '.join(names)}) {form}\n")
        return f"FORM{len(self.macros) - 1}({', '.join(f'({operand(each)})' for each in names)})"

    def case(self, name, form, depth, *, in_macro):
        self.cells = iter(range(CELLS))
        expression = self.fill(form, depth, in_macro=in_macro)
        return f"""CASE({name}) {{
            int cells[{CELLS}] = {{}}, table[2] = {{4, 5}}; Thing one = thing(1);
            unsigned hash = {expression};
            for (int at = 0; at < {next(self.cells)}; at++) hash = hash * 5 + cells[at];
            return hash;
        }}\n"""


def program():
    writer = Writer(seed=1)
    cases = [
        writer.case(f"{style}{at}", form, 0, in_macro=style == "macro")
        for at, form in enumerate(POSITIONS)
        for style in ("written", "macro")
    ]
    cases += [
        writer.case(f"nested{at}", writer.chance.choice(POSITIONS), 2, in_macro=False) for at in range(RANDOM_CASES)
    ]
    return "#include <algorithm>\n" + HELPERS + "".join(writer.macros + cases)


def test_every_side_effect_happens_as_often_as_gcc_makes_it(tmp_path):
    text = program()
    comparison = Comparison(text, tmp_path)
    assert comparison.unit.tree.problems == []
    for name in case_names(text):
        assert comparison.replayed(name) == comparison.compiled(name), text.partition(f"CASE({name})")[2][:600]
