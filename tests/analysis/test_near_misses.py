"""Faulty kernels that sit beside each proof feature. The replay breaks each, and the prover must not pass it."""

import numpy as np
import pytest
from support.proving import faults, is_proved
from support.replaying import lower, replay_kernel

TEMPLATE = """
#define SYNC barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define PUT t[lid] = lid
#define GET sum += t[(lid + 1) % 512]
kernel void k(global int *out, global const int *in, int n) {{
    local int t[1024];
    local uint counter;
    int lid = get_local_id(0), gid = get_global_id(0), sum = 0;
    if (lid == 0) counter = 0;
    t[lid] = t[lid + 512] = 0;
    SYNC;
    {}
}}"""

# Each is the kernel's body with the fault, then the text to replace and what makes it correct. It runs with n = 3.
PAIRS = {
    "tail of a trip and head of the next": ("for (int i = 0; i < n; i++) { PUT; SYNC; GET; /**/ }", "/**/", "SYNC;"),
    "loop of no trips": ("PUT; for (int i = 3; i < n; i++) SYNC; /**/ GET;", "/**/", "SYNC;"),
    "no trip before the first": ("PUT; /**/ for (int i = 0; i < n; i++) { GET; SYNC; }", "/**/", "SYNC;"),
    "no trip after the last": ("for (int i = 0;; i++) { SYNC; PUT; if (i == n) break; } /**/ GET;", "/**/", "SYNC;"),
    "inner loop of no trips": (
        "for (int i = 0; i < n; i++) { PUT; SYNC; GET; for (int j = 0; j < i + 0; j++) SYNC; }", "+ 0", "+ 1",
    ),
    "break before the barrier": (
        "for (int i = 0; i < n; i++) { SYNC; PUT; if (i == 1) break; SYNC; } /**/ GET;", "/**/", "SYNC;",
    ),
    "continue before the barrier": (
        "for (int i = 0; i < n; i++) { PUT; SYNC; GET; if (i == 1) continue; SYNC; }", "i == 1", "i == -1",
    ),
    "flags chosen at run time": ("PUT; barrier(n == 3 ? 0 : CLK_LOCAL_MEM_FENCE); GET;", "? 0", "? 3"),
    "flags that differ": ("barrier(lid == 3 ? 1 : 3);", "lid", "n"),
    "return inside a loop": ("for (int i = 0; i < n; i++) if (in[i] == lid) return; SYNC;", "== lid", "== 7"),
    "trip count kept after the loop": ("int i = 0; while (i < lid % 2) i++; if (i) SYNC;", "lid % 2", "n"),
    "counter that steps under a guard": (
        "int c = 0; for (int i = 0; i < n; i++) { if (lid == i) c++; if (c) SYNC; }", "lid == i", "in[i]",
    ),
    "value of the trip before": (
        "int c = 0; for (int i = 0; i < n; i++) { if (c) SYNC; c = lid; }", "c = lid", "c = i",
    ),
    "swap with a value that differs": (
        "int a = 0, b = lid; for (int i = 0; i < n; i++) { if (a) SYNC; int c = a; a = b; b = c; }", "b = lid", "b = n",
    ),
    "narrow counter": ("for (uchar i = 254; i != n; i++) if (i == 0) t[0] = lid;", "t[0]", "t[lid]"),
    "narrow index": ("t[(uchar)lid] = lid;", "uchar", "ushort"),
    "unsigned just below zero": ("if ((uint)lid - 2 > 1000) t[0] = lid;", "- 2", "- 1"),
    "shift out of range": ("t[(uint)lid << 24 >> 24] = lid;", "24", "20"),
    "bit shifted out in a loop": (
        "int c = 0; for (uint bits = lid + 1; bits; bits <<= 1) c++; t[c] = lid;", "t[c]", "t[lid]",
    ),
    "doubled until it is zero": (
        "int c = 0; for (uint bits = lid + 1; bits > 0; bits *= 2) c++; if (c == 32) SYNC;", "lid + 1", "n",
    ),
    "negative remainder": ("t[512 + (lid - 256) / 2 * 2 + abs((lid - 256) % 2)] = lid;", "abs", ""),
    "load from an address that differs": ("PUT; SYNC; if (t[lid]) SYNC;", "t[lid])", "t[1])"),
    "load that differs between trips": (
        "for (int i = 0; i < n; i++) { t[lid] = i; SYNC; out[gid + t[0]] = lid; barrier(CLK_LOCAL_MEM_FENCE); }",
        "gid + t[0]", "gid",
    ),
    "polled value": (
        "volatile local uint *p = &counter; uint seen; "
        "do seen = *p; while (atomic_cmpxchg(p, seen, seen + 1) != seen); if (seen & 1) SYNC;", "seen & 1", "n",
    ),
    "volatile load beside atomics": (
        "volatile local uint *p = &counter; uint seen; int tries = 0; "
        "do { if (tries == lid % 2) atomic_inc(p); seen = *p; tries++; } while (seen < 257); "
        "SYNC; if (lid == 0) counter = 0; /**/ atomic_inc(p);", "/**/", "SYNC;",
    ),
    "private array": ("int own[2] = {0, 0}; own[lid & 1] = 1; if (own[0]) SYNC;", "lid & 1", "n & 1"),
    "private array in a loop": (
        "int own[2] = {0, 0}; for (int i = 0; i < n; i++) { if (own[0]) SYNC; own[i & 1] = lid; }", "= lid", "= i",
    ),
    "private table": ("int own[2] = {0, 2}; t[2 * lid + own[lid & 1]] = lid;", "0, 2", "0, 1"),
    "private word over bytes": ("int own[1] = {0}; ((char *)own)[1] = lid; if (own[0]) SYNC;", "= lid", "= n"),
    "same value in other trips": ("for (int i = 0; i < n; i++) t[0] = i;", "= i;", "= n;"),
    "same value in other groups": ("out[0] = get_group_id(0);", "get_group_id(0)", "n"),
    "narrow ticket": ("t[(uchar)atomic_inc(&counter)] = lid;", "(uchar)", ""),
    "ticket that is handed back": (
        "if (lid == 0) t[atomic_inc(&counter)] = lid; if (lid == 0) atomic_add(&counter, -1); "
        "if (lid == 1) t[atomic_inc(&counter)] = lid;", "-1", "1",
    ),
    "ticket range that is handed back": (
        "if (lid == 0) { t[atomic_inc(&counter)] = lid; atomic_add(&counter, -(uint)(n & 1)); } "
        "if (lid == 1) t[atomic_inc(&counter)] = lid;", "-(uint)", "(uint)",
    ),
    "ticket of no width": ("t[atomic_add(&counter, 0)] = lid;", ", 0", ", 2"),
    "ticket too narrow": ("uint a = atomic_inc(&counter); t[a] = t[a + 1] = lid;", "inc(&counter", "add(&counter, 2"),
    "local ticket for global memory": ("out[atomic_inc(&counter)] = gid;", "out", "t"),
    "ticket after a reset": (
        "uint a = atomic_inc(&counter); SYNC; if (lid == 0) counter = 1; SYNC; t[a] = lid; "
        "t[atomic_inc(&counter)] = lid;", "if (lid == 0) counter = 1;", "",
    ),
    "wait for another copy": (
        "event_t a = async_work_group_copy(t, in, 4, 0), b = async_work_group_copy(t + 4, in, 4, 0); "
        "wait_group_events(1, &b); sum += t[0]; wait_group_events(1, &a);", "t[0]", "t[4]",
    ),
    "barrier for a wait": (
        "event_t a = async_work_group_copy(t, in, 4, 0); SYNC; sum += t[0]; wait_group_events(1, &a);",
        "SYNC;", "wait_group_events(1, &a);",
    ),
    "copy over what is still read": (
        "for (int i = 0; i < n; i++) { event_t a = async_work_group_copy(t, in, 4, 0); wait_group_events(1, &a); "
        "sum += t[0]; /**/ }", "/**/", "SYNC;",
    ),
    "sub-group barrier": ("PUT; sub_group_barrier(CLK_LOCAL_MEM_FENCE); sum += t[lid ^ 32];", "^ 32", "^ 1"),
    "sub-group sum": ("if (sub_group_reduce_add(lid) > 1000) SYNC;", "sub_group", "work_group"),
}  # fmt: skip


def is_broken(kernel):
    arguments = {"in": np.arange(512, dtype=np.int32), "n": 3}
    return bool(faults(replay_kernel(kernel, [512], [1024], arguments)))


@pytest.mark.parametrize("name", PAIRS)
def test_the_fault_is_not_proved_away(name):
    kernel = lower(TEMPLATE.format(PAIRS[name][0]))
    assert is_broken(kernel)
    assert not is_proved(kernel, 512, 2)


@pytest.mark.parametrize("name", PAIRS)
def test_the_corrected_kernel_is_proved(name):
    body, wrong, right = PAIRS[name]
    kernel = lower(TEMPLATE.format(body.replace(wrong, right)))
    assert not is_broken(kernel)
    assert is_proved(kernel, 512, 2)
