"""OpenCL C's statements, types and initialisers, against PoCL.

Each case is the body of a function of `x` and `y`. They share one kernel, which is slow to compile.
"""

from functools import cache

import numpy as np
import pytest
from support.pocl import run_on_pocl
from support.replaying import replay_source

PRELUDE = """
typedef struct { char tag; float4 v; short list[3]; } Padded;
typedef struct __attribute__((packed)) { char a; int b; short c; } Packed;
typedef struct { char a; int b __attribute__((aligned(16))); } Spaced;
typedef struct { char a; } __attribute__((aligned(8))) Wide;
typedef struct { int x, y; } Point;
typedef struct { Point corner[2]; int color; } Box;
typedef union { uint word; uchar bytes[4]; float real; ushort2 halves; } Word;
typedef struct Link { struct Link *next; int value; } Link;
typedef struct { int kind; union { int whole; short part[2]; }; struct { int inner; }; } Tagged;
typedef int Lofty __attribute__((aligned(16)));
#pragma pack(push, 2)
typedef struct { char a; int b; } Tight;
#pragma pack(pop)
typedef struct { char a; int b; } Loose;
typedef int Row[3];
typedef float __attribute__((ext_vector_type(4))) Quad;
enum Color { RED, GREEN = 5, BLUE, LAST = BLUE * 2 };
constant int TABLE[2][3] = {{1, 2, 3}, {4, 5}};
constant Box BOXES[] = {{{{1, 2}, {3, 4}}, 5}, {.color = 9}, 6, 7, 8};
constant int SEVEN = 7;
constant char TEXT[] = "a\\tb\\x41\\101" "z";
constant int4 STEPS = (int4)(1, 2, 3, 4);
Point flipped(Point p) { int t = p.x; p.x = p.y; p.y = t; return p; }
void swap(int *a, int *b) { int t = *a; *a = *b; *b = t; }
int bump(int *counter) { return ++*counter; }
int first_factor(int n) { for (int d = 2; d < 6; d++) if (n % d == 0) return d; return -1; }
int total(const int values[], int n) { int s = 0; while (n--) s += *values++; return s; }
constant int *seven(void) { return &SEVEN; }
int __attribute__((overloadable)) kind(int v) { return 1; }
int __attribute__((overloadable)) kind(float v) { return 2; }
int __attribute__((overloadable)) kind(int2 v) { return 3; }
int __attribute__((overloadable)) kind(uint v) { return 4; }
int __attribute__((overloadable)) kind(private int *v) { return 5; }
int __attribute__((overloadable)) kind(constant int *v) { return 6; }
int __attribute__((overloadable)) kind(double v) { return 7; }
"""

CASES = {
    "layout": "return sizeof(Padded) + 100 * sizeof(Packed) + 10000 * sizeof(Spaced) + 1000000 * sizeof(Wide);",
    "sizes": "Row r[2]; return sizeof r + 100 * sizeof(float3) + 10000 * vec_step(int3) + sizeof(x++) + x;",
    "aligned typedef": "struct S { char a; Lofty b; }; return sizeof(struct S) + 100 * __builtin_offsetof(struct S, b);",
    "pack pragma": "return sizeof(Tight) + 100 * sizeof(Loose);",
    "empty braces": "int a[][2] = {{x}, {}}; return sizeof a + a[y & 1][0];",
    "halves of three lanes": "int3 v = (int3)(1, 2, 3), w[2] = {v, v}; v.hi = (int2)(x, y); w[x & 1].odd = v.hi; return v.z + 3 * w[0].y + 5 * w[1].z;",
    "true": "int2 v = (int2)true; return v.x + sizeof(true) * 10 + (true + true) * 100;",
    "packed members": "Packed p[2] = {{1, x, 3}, {4, y, 6}}; p[x & 1].b += 9; return p[0].b * p[1].b + p[1].c;",
    "packed bytes": "Packed p = {1, x, 3}; return ((uchar *)&p)[y & 3];",
    "struct by value": "Point p = {x, y}, q = flipped(p); return p.x * 1000 + q.x + flipped(q).y;",
    "struct assignment": "Box b[2] = {{{{x, y}}}}; b[1] = b[0]; b[0].corner[0].x++; return b[y & 1].corner->x;",
    "struct choice": "Point p = {1, 2}, q = {3, 4}; return (x > y ? p : q).y;",
    "vector member": "Padded p = {1, (float4)(x), {2}}; p.v.yw += 2; return p.v.y + p.v.z + p.list[y & 1];",
    "union": "Word w; w.word = x; w.bytes[y & 3] = 7; Word c = w; return c.halves.x + c.halves.y;",
    "union of floats": "Word w = {.real = x}; return w.word >> 8;",
    "linked list": "Link a = {0, x}, b = {&a, y}; int s = 0; for (Link *p = &b; p; p = p->next) s = 3 * s + p->value; return s;",
    "own initialiser": "Link a = {&a, x}; int n = sizeof(n), value = a.value; return a.next->next->value + n + value;",
    "anonymous members": "Tagged t = {1, {x}, {y}}; return t.part[0] + t.inner;",
    "anonymous designators": "Tagged t = {.inner = x, .whole = y}; return 3 * t.whole + t.inner + t.kind;",
    "enums": "enum Color c = x & 1 ? BLUE : RED; enum { A = -2, B }; return c + LAST * B;",
    "matrix": "int m[3][4]; for (int i = 0; i < 12; i++) m[i / 4][i % 4] = i * x; return m[y & 1][x & 3] + **(m + 2);",
    "row pointer": "Row m[2] = {1, 2, 3, 4, 5, 6}; int (*row)[3] = m; row += x & 1; return (*row)[y & 1] + 1[m][2];",
    "designators": "int a[] = {[2] = x, y, [0] = 4}; return a[y & 3] + sizeof a;",
    "nested designators": "Box b = {.corner[0].y = x, 7, 8, y}; return b.corner[0].y + 3 * b.corner[1].x + 5 * b.corner[1].y + 7 * b.color;",
    "initialisers run each trip": "int s = 0; for (int i = 0; i < 3; i++) { int a[2] = {[0] = 1, [0] = x}; s += a[1]; a[1] = y; } return s;",
    "large initialiser": "int s = 0; for (int i = 0; i < 2; i++) { int a[100] = {x}; s += a[y & 63]; a[y & 63] = 5; } return s;",
    "compound literals": "return flipped((Point){x, 2}).y + (int[]){1, y, 3}[x & 1];",
    "array parameters": "int a[] = {x, y, 3}; return total(a, 3);",
    "constant tables": "return TABLE[x & 1][y & 1] + BOXES[x & 1].color + BOXES[2].corner[y & 1].x + sizeof BOXES;",
    "constant addresses": "return *seven() + *(constant char *)&SEVEN + ((x) & SEVEN) + STEPS.z;",
    "strings": "return TEXT[x & 3] + TEXT[5] + sizeof TEXT + 'a' + '\\n' + '\\377';",
    "pointer arithmetic": "int a[4] = {1, 2, 3, 4}, *p = a + 3, *q = &a[x & 3]; p -= y & 1; int v = *p--; return (p - q) * 10 + v + (q < a + 2);",
    "pointer casts": "int a[2] = {x, y}; ((char *)a)[5] = 1; return ((uchar *)a)[y & 7] + a[1];",
    "pointer through integer": "int a[2] = {x, y}; return *(int *)((size_t)a + 4 * (x & 1));",
    "pointer choice": "int a = 1, b = 2, *p = x > y ? &a : &b, **pp = &p; **pp += 10; return a * 100 + b;",
    "pointer table": "int a = x, b = y, *both[] = {&a, &b}; *both[x & 1] = 3; return a - b;",
    "swizzle stores": "int4 v = (int4)(x, y, 3, 4); v.xy = v.yx; v.hi += v.lo; v.s3++; v = v.wxyz; return v.x + 3 * v.y + 5 * v.z + 7 * v.w;",
    "vector subscripts": "int4 v = {x, y, 3, 4}; v[x & 3] = 9; return v[y & 3];",
    "vector from itself": "int2 v = (int2)(x, y); v = v.x + v; v *= v.x; return v.x - v.y;",
    "vector of bool": "bool b = x; int2 v = (int2)b; return v.y;",
    "vector typedef": "Quad q = (Quad)(x, y, 1, 2); return q.y + q.w;",
    "helpers": "swap(&x, &y); return x * 100 + y + first_factor(x);",
    "overloads": "return kind(x) + 10 * kind(1.f) + 100 * kind((int2)x) + 1000 * kind(1u) + 10000 * kind(1.0);",
    "overloads promote": "return kind((short)x) + 10 * kind((uchar)x);",
    "overloads by space": "return kind(&x) + 10 * kind(TABLE[0]) + 100 * kind(seven());",
    "short circuits": "int n = 0; if (x > 0 && bump(&n) || y > 0 && bump(&n) > 5) n += 10; return x & 1 ? bump(&n) : n;",
    "sequence points": "int t = (x++, y += x, x * y); return (x-- > 0 ? x : -x) + t + (y++ && y > 3);",
    "compound assignment": "char c = x; c += 200; c >>= 1; uchar u = y; u *= 1.0f; u /= 3; bool b = 0; b += 2; return c + u + b;",
    "chained assignment": "int a[2]; char c; int r = c = a[x & 1] = x * 77; return r + a[x & 1];",
    "shadowing": "int r = x; { int x = r + 1; { int r = x * 2; y += r; } } for (int x = 0; x < 2; x++) r++; return r + x + y;",
    "switch": "int r = 0; switch (x & 7) { case 0: r++; case 1: case 2: r += 10; break; default: r = 5; case BLUE: { r *= 2; break; } case 7: return y; } return r;",
    "switch in loop": "int r = 0; for (int i = 0; i < 5; i++) { switch ((x + i) % 3) { case 0: continue; case -1: switch (y & 1) { case 1: r += 7; } break; } r += i; } return r;",
    "do while": "int n = 0; do { if (++n == 2) continue; if (n > (y & 7)) break; x += n; } while (n < (x & 7)); return x * 10 + n;",
    "goto": "int r = 0; for (int i = 0; i < 4; i++) for (int j = 0; j < 4; j++) { if (i * j == (x & 7)) goto found; if (j == y) goto next; r++; next:; } r = -r; found: return r;",
    "crossing gotos": "if (x > 5) goto one; if (y > 5) goto two; x++; one: x *= 2; if (y & 1) goto three; two: x += 7; three: return x;",
    "literals": "return (0x80000000 > 0) + (-2147483648 < 0) * 2 + 010 + 0x1p3f + sizeof(1L) + sizeof(1.0) + sizeof(4294967296) + 1e2;",
}  # fmt: skip
# ruff: noqa: E501 (one case a line)

INPUTS = np.random.default_rng(3).integers(-9, 40, (64, 2)).astype("i4")


def kernel_of(bodies):
    functions = [f"int case{n}(int x, int y) {{ {body} }}" for n, body in enumerate(bodies)]
    calls = [f"out[{n * len(INPUTS)} + i] = case{n}(in[i].x, in[i].y);" for n in range(len(bodies))]
    head = "kernel void k(global int2 *in, global int *out) { int i = get_global_id(0);"
    source = "\n".join([PRELUDE, *functions, head, *calls, "}"])
    return source, (16,), (len(INPUTS),), {"in": INPUTS, "out": np.zeros((len(bodies), len(INPUTS)), "i4")}


@cache
def expected():
    return dict(zip(CASES, run_on_pocl(*kernel_of(CASES.values()))["out"], strict=True))


@pytest.mark.parametrize("name", CASES)
def test_language(name):
    replayed = replay_source(*kernel_of([CASES[name]]))
    assert replayed.outcome.hazards == []
    np.testing.assert_array_equal(replayed.buffers["out"][0], expected()[name])
