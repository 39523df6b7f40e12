"""Built-ins that ask about the launch, and those with no effect on it."""

from __future__ import annotations

from functools import reduce

from lanelint.frontend.builtins.common import Builtin, Call
from lanelint.frontend.lowering.builder import apply, const, convert, select
from lanelint.frontend.lowering.values import NOTHING, Value, scalar
from lanelint.model import ir
from lanelint.model.ir import Ask
from lanelint.model.scalars import BOOL, INT, LONG, UINT, ULONG

_BY_DIMENSION = {
    "get_local_id": Ask.LOCAL_ID,
    "get_group_id": Ask.GROUP_ID,
    "get_global_id": Ask.GLOBAL_ID,
    "get_local_size": Ask.LOCAL_SIZE,
    "get_enqueued_local_size": Ask.FULL_LOCAL_SIZE,
    "get_num_groups": Ask.NUM_GROUPS,
    "get_global_size": Ask.GLOBAL_SIZE,
}


def _by_dimension(call: Call) -> Value:
    call.expect(1)
    dimension = call.builder.shared(call.scalar(0, UINT))
    result: ir.Expr = const(not call.name.endswith("_id"), ULONG)
    for each in range(3):
        result = select(apply("eq", dimension, const(each, UINT)), ir.Query(_BY_DIMENSION[call.name], each), result)
    return scalar(result)


def _linear(position: Ask, size: Ask) -> ir.Expr:
    result: ir.Expr = ir.Query(position, 2)
    for dimension in 1, 0:
        result = apply("add", apply("mul", result, ir.Query(size, dimension)), ir.Query(position, dimension))
    return result


def local_linear_id() -> ir.Expr:
    return ir.Query(Ask.LINEAR_ID)


def _group_size(ask: Ask) -> ir.Expr:
    sizes: list[ir.Expr] = [ir.Query(ask, dimension) for dimension in range(3)]
    return reduce(lambda a, b: apply("mul", a, b), sizes)


def max_sub_group_size() -> ir.Expr:
    """The same in every group, even a smaller last one."""
    return convert(apply("min", ir.Query(Ask.WAVE_SIZE), _group_size(Ask.FULL_LOCAL_SIZE)), UINT)


def _sub_group(call: Call) -> Value:
    call.expect(0)
    width, item = ir.Query(Ask.WAVE_SIZE), local_linear_id()
    items = _group_size(Ask.FULL_LOCAL_SIZE if "enqueued" in call.name else Ask.LOCAL_SIZE)
    count = apply("div", apply("add", items, apply("sub", width, const(1, ULONG))), width)
    answers = {
        "get_sub_group_id": apply("div", item, width),
        "get_sub_group_local_id": apply("rem", item, width),
        "get_max_sub_group_size": max_sub_group_size(),
        "get_sub_group_size": apply("min", width, apply("sub", items, apply("sub", item, apply("rem", item, width)))),
    }
    return scalar(convert(answers.get(call.name, count), UINT))


def _to_space(call: Call) -> Value:
    """The pointer if it is in the named space, and otherwise null."""
    (pointer,) = call.expect(1)
    address = call.builder.shared(call.pointee(0).pointer)
    half = 1 << ir.OFFSET_BITS - 1
    inside: ir.Expr = const(0, BOOL)
    for memory in call.builder.objects:
        if memory.space.value == call.name.removeprefix("to_"):
            above, below = (
                apply("le", ir.Address(memory, -half), address),
                apply("lt", address, ir.Address(memory, half)),
            )
            inside = apply("or", inside, apply("and", above, below))
    return Value(pointer.type, (select(inside, address, const(0, address.type)),))


def _print(call: Call) -> Value:
    if printed := tuple(part for each in call.arguments[1:] for part in each.parts):
        call.builder.emit(ir.Opaque((), "", call.builder.site, printed))
    return scalar(const(0, INT))


BUILTINS: dict[str, Builtin] = {
    "|".join(_BY_DIMENSION): _by_dimension,
    "get_global_offset": lambda call: scalar(const(0, ULONG)),
    "get_work_dim": lambda call: scalar(convert(ir.Query(Ask.DIMENSIONS), UINT)),
    "get_local_linear_id": lambda call: scalar(local_linear_id()),
    "get_global_linear_id": lambda call: scalar(_linear(Ask.GLOBAL_ID, Ask.GLOBAL_SIZE)),
    "get_sub_group_id|get_sub_group_local_id|get_sub_group_size|get_max_sub_group_size|get_num_sub_groups"
    "|get_enqueued_num_sub_groups": _sub_group,
    "to_global|to_local|to_private": _to_space,
    "printf": _print,
    "__builtin_expect": lambda call: scalar(convert(call.expect(2)[0].only, LONG)),
    "prefetch": lambda call: NOTHING,
}
