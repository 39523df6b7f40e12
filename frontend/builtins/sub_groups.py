"""The cl_khr_subgroup_* extensions. Unlike the core functions, these need not be reached by a whole sub-group."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import reduce

from lanelint.frontend.builtins import waves
from lanelint.frontend.builtins.common import Builtin, Call
from lanelint.frontend.builtins.work_items import max_sub_group_size
from lanelint.frontend.lowering.arithmetic import cast
from lanelint.frontend.lowering.builder import apply, const, convert, negate, select, truth
from lanelint.frontend.lowering.c_types import Vector
from lanelint.frontend.lowering.values import Value, scalar, vector_of
from lanelint.model import ir
from lanelint.model.scalars import BOOL, INT, UINT

_COMBINING = (
    r"sub_group_(?:non_uniform_(?P<pattern>reduce|scan_inclusive|scan_exclusive)|clustered_reduce)_"
    r"(?:logical_(?P<logical>and|or|xor)|(?P<operation>add|mul|min|max|and|or|xor))"
)
_BALLOT = Vector(UINT, 4)
_WORD_STARTS = range(0, _BALLOT.count * UINT.bits, UINT.bits)


def _predicate(call: Call) -> ir.Expr:
    return call.builder.shared(truth(call.scalar(0, INT)))


def _answer(holds: ir.Expr) -> Value:
    return scalar(convert(holds, INT))


def _cluster(call: Call, position: int) -> int:
    size = call.constant(position, 0)
    if size <= 0 or size.bit_count() != 1:
        call.fail(f"needs a power of two as the size of a cluster, not {size}")
    return size


def _combine(call: Call) -> Value:
    match = re.fullmatch(_COMBINING, call.name)
    assert match
    call.expect(1 if match["pattern"] else 2)
    pattern = (match["pattern"] or "reduce").removeprefix("scan_")
    cluster = None if match["pattern"] else _cluster(call, 1)
    if match["logical"]:
        result = waves.combine(call.builder, pattern, match["logical"], convert(_predicate(call), INT), cluster)
        return _answer(truth(result))
    operation = match["operation"]
    type_, lanes = call.unified(call.arguments[:1], floats=False if operation in ("and", "or", "xor") else None)
    return Value(type_, tuple(waves.combine(call.builder, pattern, operation, part, cluster) for (part,) in lanes))


def _anyone(call: Call, holds: ir.Expr) -> ir.Expr:
    return truth(waves.combine(call.builder, "reduce", "max", convert(holds, INT)))


def _vote(call: Call) -> Value:
    (value,) = call.expect(1)
    if call.name.endswith("_any"):
        return _answer(_anyone(call, _predicate(call)))
    if call.name.endswith("_all"):
        return _answer(negate(_anyone(call, negate(_predicate(call)))))
    differs = apply("ne", value.only, waves.of_first_lane(call.builder, value).only)
    return _answer(negate(_anyone(call, differs)))


def _elect(call: Call) -> Value:
    call.expect(0)
    return _answer(apply("eq", waves.lane(), waves.first_lane(call.builder)))


def _ballot(call: Call) -> Value:
    call.expect(1)
    holds = _predicate(call)
    return vector_of([waves.ballot(call.builder, holds, UINT, start) for start in _WORD_STARTS])


def _words(call: Call) -> list[ir.Expr]:
    return [call.builder.shared(part) for part in cast(call.builder, call.arguments[0], _BALLOT).parts]


def _between(call: Call, first: ir.Expr, end: ir.Expr) -> list[ir.Expr]:
    """The mask of the lanes from `first` up to, but not including, `end`."""
    first, end = call.builder.shared(first), call.builder.shared(end)
    return [
        apply("and", waves.lanes_below(end, UINT, start), apply("not", waves.lanes_below(first, UINT, start)))
        for start in _WORD_STARTS
    ]


def _next_lane() -> ir.Expr:
    return apply("add", waves.lane(), const(1, UINT))


def _mask(call: Call) -> Value:
    call.expect(0)
    relation = call.name.split("_")[-2]
    first = {"eq": waves.lane(), "ge": waves.lane(), "gt": _next_lane()}.get(relation, const(0, UINT))
    end = {"eq": _next_lane(), "le": _next_lane(), "lt": waves.lane()}.get(relation, max_sub_group_size())
    return vector_of(_between(call, first, end))


def _words_below(call: Call, end: ir.Expr) -> Sequence[ir.Expr]:
    call.expect(1)
    pairs = zip(_words(call), _between(call, const(0, UINT), end), strict=True)
    return [call.builder.shared(apply("and", word, wanted)) for word, wanted in pairs]


def _count_bits(call: Call) -> Value:
    ends = {"sub_group_ballot_inclusive_scan": _next_lane(), "sub_group_ballot_exclusive_scan": waves.lane()}
    counts = (apply("popcount", word) for word in _words_below(call, ends.get(call.name, max_sub_group_size())))
    return scalar(reduce(lambda total, count: apply("add", total, count), counts))


def _find_bit(call: Call) -> Value:
    words = list(zip(_WORD_STARTS, _words_below(call, max_sub_group_size()), strict=True))
    found: ir.Expr = const(-1, UINT)
    if call.name.endswith("lsb"):
        for start, word in reversed(words):
            found = select(truth(word), apply("add", apply("ctz", word), const(start, UINT)), found)
    else:
        for start, word in words:
            found = select(truth(word), apply("sub", const(start + UINT.bits - 1, UINT), apply("clz", word)), found)
    return scalar(found)


def _extract_bit(call: Call) -> Value:
    is_own = call.name == "sub_group_inverse_ballot"
    call.expect(1 if is_own else 2)
    position = call.builder.shared(waves.lane() if is_own else call.scalar(1, UINT))
    holds: ir.Expr = const(0, BOOL)
    for start, word in zip(_WORD_STARTS, _words(call), strict=True):
        holds = select(apply("le", const(start, UINT), position), waves.has_bit(word, position), holds)
    return _answer(holds)


def _shuffle(call: Call) -> Value:
    value, _ = call.expect(2)
    source = call.scalar(1, UINT)
    if operation := {"xor": "xor", "up": "sub", "down": "add"}.get(call.name.rpartition("_")[2]):
        source = apply(operation, waves.lane(), source)
    return waves.shuffle(call.builder, value, source)


def _rotate(call: Call) -> Value:
    is_clustered = "clustered" in call.name
    value, *_ = call.expect(3 if is_clustered else 2)
    size = const(_cluster(call, 2), INT) if is_clustered else call.builder.shared(convert(max_sub_group_size(), INT))
    lane = convert(waves.lane(), INT)
    forward = apply("add", apply("rem", call.scalar(1, INT), size), size)  # the distance may be negative
    cluster_start = apply("sub", lane, apply("rem", lane, size))
    source = apply("add", cluster_start, apply("rem", apply("add", lane, forward), size))
    return waves.shuffle(call.builder, value, source)


BUILTINS: dict[str, Builtin] = {
    _COMBINING: _combine,
    "sub_group_non_uniform_(all|any|all_equal)": _vote,
    "sub_group_elect": _elect,
    "sub_group_broadcast_first": lambda call: waves.of_first_lane(call.builder, call.expect(1)[0]),
    "sub_group_ballot": _ballot,
    "get_sub_group_(eq|ge|gt|le|lt)_mask": _mask,
    "sub_group_ballot_(bit_count|inclusive_scan|exclusive_scan)": _count_bits,
    "sub_group_ballot_find_(lsb|msb)": _find_bit,
    "sub_group_ballot_bit_extract|sub_group_inverse_ballot": _extract_bit,
    "sub_group_shuffle(_xor|_up|_down)?|intel_sub_group_shuffle(_xor)?|sub_group_non_uniform_broadcast": _shuffle,
    "sub_group_(clustered_)?rotate": _rotate,
}
