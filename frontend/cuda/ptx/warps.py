"""The instructions that the lanes of a warp run together."""

from __future__ import annotations

from lanelint.frontend.cuda.ptx.operands import Handler, Ptx
from lanelint.frontend.cuda.ptx.syntax import Instruction, items_of
from lanelint.frontend.lowering.builder import apply, const, convert, displace
from lanelint.frontend.lowering.values import InMemory, read, scalar, write
from lanelint.model.scalars import INT, UINT, ULONG


def meet(ptx: Ptx) -> None:
    ptx.call("__lane_meet", const(-1, ULONG))


def _calling(name: str, operands: int) -> Handler:
    def handler(ptx: Ptx, instruction: Instruction) -> None:
        ptx.call(name, *(ptx.get(each, UINT) for each in ptx.expect(operands)))

    return handler


def _giving(name: str, operands: int) -> Handler:
    def handler(ptx: Ptx, instruction: Instruction) -> None:
        result, *words = ptx.expect(1 + operands)
        ptx.put(result, ptx.call(name, *(ptx.get(each, UINT) for each in words)).only)

    return handler


def _shuffle(ptx: Ptx, instruction: Instruction) -> None:
    """A second destination is told whether the source lane was in range."""
    results, *words = ptx.expect(5)
    destination, _, predicate = (each.strip() for each in results.partition("|"))
    mode, operands = instruction.parts[2], [ptx.builder.snapshot(ptx.get(each, UINT)) for each in words]
    ptx.put(destination, ptx.call(f"__lane_ptx_shuffle_{mode}", *operands).only)
    if predicate:
        ptx.put(predicate, ptx.call(f"__lane_ptx_in_range_{mode}", *operands[1:3]).only)


def _elect(ptx: Ptx, instruction: Instruction) -> None:
    """The replay elects the lowest lane."""
    results, word = ptx.expect(2)
    leader, _, predicate = (each.strip() for each in results.partition("|"))
    mask = ptx.builder.snapshot(ptx.get(word, UINT))
    ptx.call("__lane_meet", convert(mask, ULONG))
    lowest = apply("and", mask, apply("neg", mask))
    ptx.put(predicate, apply("eq", lowest, convert(ptx.call("__lane_lanemask_eq").only, UINT)))
    if leader != "_":
        ptx.put(leader, apply("popcount", apply("sub", lowest, const(1, UINT))))
    ptx.prevent_proof("the election", "may choose any lane")


def _multiply(ptx: Ptx, instruction: Instruction) -> None:
    meet(ptx)
    ptx.put_unknown(ptx.expect(1, 9)[0])


def _matrix(ptx: Ptx, instruction: Instruction) -> None:
    """Each of the first lanes names one row of 16 bytes, which is put down to that lane."""
    stores, builder = instruction.parts[0] == "stmatrix", ptx.builder
    address, data = ptx.expect(2)[:: 1 if stores else -1]
    if not instruction.has("m8n8"):
        ptx.refuse()
    meet(ptx)
    lane = convert(ptx.call("__lane_laneid").only, INT)
    row = builder.shared(ptx.pointer(address, 16))
    with builder.when(apply("lt", lane, const(8 * len(items_of(data)), INT))):
        for at in range(4):
            place = InMemory(UINT, displace(row, 4 * at), builder.site)
            if stores:
                write(builder, place, scalar(ptx.get("", UINT)))
            else:
                read(builder, place)
    if not stores:
        ptx.put_unknown(data)


OPCODES: dict[str, Handler] = {
    "bar.warp.sync": _calling("__syncwarp", 1),
    "trap": _calling("__trap", 0),
    "activemask": _giving("__activemask", 0),
    **{f"vote.sync.{name}": _giving(f"__lane_ptx_{name}", 2) for name in ("any", "all", "ballot")},
    **{
        f"bar.red.{name} bar.cta.red.{name} barrier.red.{name} barrier.cta.red.{name}": _giving(
            f"__lane_ptx_bar_{name}", 2
        )
        for name in ("popc", "and", "or")
    },
    "shfl.sync.up shfl.sync.down shfl.sync.bfly shfl.sync.idx": _shuffle,
    "elect.sync": _elect,
    "mma movmatrix": _multiply,
    "ldmatrix stmatrix": _matrix,
}
