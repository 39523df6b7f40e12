"""Operators and the numeric built-ins, against PoCL."""

import numpy as np
import pytest
from support.expressions import assert_agree, edge_values

INTEGERS = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"]
WIDER = dict(zip(INTEGERS, INTEGERS[2:], strict=False))
ROUNDINGS = ["", "_rte", "_rtz", "_rtp", "_rtn"]


def calls(names, operands):
    return [f"{name}({operands})" for name in names.split()]


def typed(result, expressions):
    return [(result, expression) for expression in expressions]


def unsigned(name):
    return "u" + name.removeprefix("u")


def moderate_values(name):
    """Finite, for functions whose results at infinity and NaN are left to the implementation."""
    numbers = [0, 0.125, -0.25, 0.75, -0.875, 1, -1, 1.25, 2, -3, 3.75, 5, -6.25, 9, 17.25, -20]
    return np.array(numbers, edge_values(name).dtype)


def test_scalar_operators_promote_and_wrap():
    shared = [
        "a & b",
        "a | b",
        "a ^ b",
        "~a",
        "!a",
        "a >> b",
        "a < b",
        "a >= b",
        "a == b",
        "a && b",
        "a || b",
    ]
    shared += ["a ? b : c", "a < 1u", "a < -1", "a > 5L", "(bool)a", "sizeof(a + b)", "sizeof(a << 1L)"]
    shared += ["b && b != -1 ? a / b : 0", "b && b != -1 ? a % b : 0"]
    wrapping = ["a + b", "a - b", "-a", "a << b", "a * (b >> 1)"]
    cases = {name: typed("long", shared + wrapping * (name not in ("int", "long"))) for name in INTEGERS}
    assert_agree(cases)


def test_vector_operators_keep_their_width_and_give_masks():
    cases = {}
    for name in "uchar4", "char2", "ushort3", "uint8", "long2":
        signed, element = name.removeprefix("u"), name[:-1]
        cases[name] = typed(
            name, ["a & b", "~a", "a >> b", "a >> 3", "a ? b : c", "a < b ? a : b", f"a / ({element})3"]
        )
        cases[name] += typed(name, ["a + b", "a * b", "-a", "a << b", f"({element})1 - a"] * (name != signed))
        cases[name] += typed(signed, ["a < b", "a != b", "!a", "a && b", "a || b", f"a > ({element})2"])
    for name, mask in ("float4", "int4"), ("double2", "long2"):
        cases[name] = typed(name, ["a + b", "a * b - c", "-a", "2 * a", "a < b ? a : c", "a.x > 0 ? b : c"])
        cases[name] += typed(mask, ["a <= b", "a != b", "a == b"])
    assert_agree(cases)


def test_integer_functions():
    cases = {}
    for name in [*INTEGERS, "uchar4", "int3"]:
        same = calls("add_sat sub_sat hadd rhadd mul_hi rotate min max", "a, b") + calls("clz popcount", "a")
        same += [*calls("mad_hi mad_sat bitselect select", "a, b, c"), "clamp(a, min(b, c), max(b, c))"]
        cases[name] = typed(name, same)
        cases[name] += typed(unsigned(name), ["abs(a)", "abs_diff(a, b)"])
        if name in WIDER:
            cases[name] += [(WIDER[name], f"upsample(a, ({unsigned(name)})b)")]
    cases["int"] += typed("int", ["mul24(a >> 20, b >> 16)", "mad24(a >> 20, b >> 20, c >> 1)", "any(a)"])
    cases["int3"] += typed("int", ["any(a)", "all(a)"]) + typed("int3", ["min(a, 5)", "clamp(a, -3, 9)"])
    assert_agree(cases)


def test_exact_float_functions():
    cases = {}
    for name, mask, whole in ("float", "int", "int"), ("double", "int", "int"), ("float2", "int2", "int2"):
        same = calls("ceil floor rint round trunc fabs sign logb", "a") + calls("fma bitselect", "a, b, c")
        same += calls("copysign fdim fmax fmin maxmag minmag nextafter step", "a, b")
        same += ["ldexp(a, 5)", "ldexp(a, -140)", "a + b", "a - b", "a * b"]
        same += [f"({{ {name} t; {each}(a, &t){tail}; }})" for each in ("fract", "modf") for tail in ("", ", t")]
        same += [f"({{ {whole} e; frexp(a, &e); }})"]
        tests = calls("isfinite isinf isnan isnormal signbit", "a")
        tests += calls("isequal isnotequal isless islessequal isgreater isgreaterequal", "a, b")
        tests += calls("islessgreater isordered isunordered", "a, b")
        cases[name] = typed(name, same) + typed(mask, tests)
    cases["float"] += typed("int", ["a != a ? 0 : ilogb(a)", "isnan(nan(3u))", "!a", "a && b"])
    cases["float"] += typed("int", ["({ int e; frexp(a, &e); isfinite(a) ? e : 0; })"])
    assert_agree(cases)


@pytest.mark.parametrize("name", ["float", "double"])
def test_math_functions_at_edge_values(name):
    unary = "acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt cos cosh cospi erf erfc exp exp2 exp10"
    unary += " expm1 lgamma log log2 log10 log1p rsqrt sin sinh sinpi sqrt tan tanh tanpi tgamma"
    expressions = calls(unary, "a") + calls("atan2 atan2pi fmod hypot pow powr remainder", "a, b")
    expressions += [f"{each}(a, {n})" for each in ("pown", "rootn") for n in (2, 3, -3)]
    expressions += ["a / b", "degrees(a)", "radians(a)", "pown(a, 0)"]
    expressions += [f"({{ {name} t; sincos(a, &t) + 2 * t; }})", "({ int q; remquo(a, b, &q); })"]
    if name == "float":  # PoCL drops the whole kernel if it takes this root of a double
        expressions += ["rootn(a, 0)"]
    assert_agree({name: typed(name, expressions)}, exact=False)


def test_common_and_geometric_functions():
    cases = {}
    for name in "float", "float3", "float4", "double2":
        element = name.rstrip("234")
        same = ["mix(a, b, c)", "mad(a, b, c)", "min(a, b)", "max(a, b)", "normalize(a)"]
        same += [f"clamp(a, ({element})-1, ({element})2)", f"smoothstep(({element})-1, ({element})4, a)"]
        cases[name] = typed(name, same + ["cross(a, b)"] * (name[-1] in "34"))
        cases[name] += typed(element, ["dot(a, b)", "length(a)", "distance(a, b)"])
    cases["float4"] += typed("float", ["fast_length(a)", "fast_distance(a, b)"])
    cases["float"] += typed("float", ["native_divide(a, 4.f)", "half_exp(a / 8)", "native_recip(fabs(a) + 1)"])
    cases["float"] += typed("int", ["({ int q; remquo(a, b, &q); b != 0 ? q % 8 : 0; })"])
    cases["float"] += typed("int", ["({ int s; lgamma_r(a, &s); a > 0 || a != floor(a) ? s : 0; })"])
    assert_agree(cases, exact=False, values=moderate_values)


def test_conversions_between_integers_and_to_floats():
    cases = {}
    for name in INTEGERS:
        cases[name] = [(to, f"convert_{to}{mode}(a)") for to in INTEGERS for mode in ("", "_sat")]
        cases[name] += [(to, f"({to})a") for to in ("float", "double")]
    cases["int4"] = [("uchar4", "convert_uchar4_sat(a)"), ("float4", "convert_float4(a)")]
    assert_agree(cases)


def test_conversions_from_floats_round_and_saturate():
    def without_nan(name):  # some versions of PoCL do not turn NaN into zero
        return np.nan_to_num(edge_values(name), nan=255.5, posinf=np.inf, neginf=-np.inf)

    cases = {
        name: [(to, f"convert_{to}_sat{mode}(a)") for to in INTEGERS for mode in ROUNDINGS]
        for name in ("float", "double")
    }
    cases["float"] += typed("int", [f"convert_int{mode}(clamp(a, -1e3f, 1e3f))" for mode in ROUNDINGS])
    assert_agree(cases, values=without_nan)


def test_reinterpretation_shuffles_and_swizzles():
    cases = {
        "uint": [("uchar4", "as_uchar4(a)"), ("short2", "as_short2(a)"), ("int", "as_int(as_float(a))")],
        "float": [("uint", "as_uint(a)"), ("float", "select(a, b, (int)(c > 0))")],
        "double": [("int2", "as_int2(a)"), ("long", "as_long(a)")],
        "uchar8": [("ulong", "as_ulong(a)"), ("ushort4", "as_ushort4(a)"), ("uchar4", "shuffle(a, b.lo)")],
        "uint4": [
            ("ulong2", "as_ulong2(a)"),
            ("uint3", "as_uint3(a)"),
            ("uint8", "shuffle2(a, b, (uint8)(c, a))"),
            *typed("uint4", ["shuffle(a, b)", "a.wzyx", "a.s0033", "(uint4)(a.hi, b.x, 7)", "(uint4)(a.y)"]),
            *typed("uint4", ["(uint4)(a.even, b.odd)", "(uint4)(a.xyz, 1).yzwx", "(uint4)(a[1], b[3], c.lo)"]),
        ],
        "short16": [("short4", "a.sFa07"), ("short2", "a.hi.odd.lo"), ("short8", "a.even")],
        "float4": [("float4", "select(a, b, isless(a, c))"), ("float2", "shuffle(a, (uint2)(3, 6))")],
    }
    assert_agree(cases)
