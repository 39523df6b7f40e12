"""Image reads, writes and queries. A pixel is four 32-bit channels, whatever the image's real format."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import product

from lanelint.frontend.builtins import predefined
from lanelint.frontend.builtins.common import Builtin, Call
from lanelint.frontend.builtins.numbers import add, high, low, mul, sub
from lanelint.frontend.lowering.arithmetic import cast
from lanelint.frontend.lowering.builder import Builder, apply, const, convert, negate, offset, select, truth
from lanelint.frontend.lowering.c_types import IMAGE_EXTENTS, Image, Vector
from lanelint.frontend.lowering.values import NOTHING, InMemory, Value, read, registers, scalar, vector_of, write
from lanelint.model import ir
from lanelint.model.scalars import BOOL, FLOAT, HALF, INT, UINT, ULONG, Scalar

_PIXEL_BYTES = 16
_CHANNELS = {"f": FLOAT, "h": FLOAT, "i": INT, "ui": UINT}
_MOST_SLICES = 2048
_RGBA, _FLOAT_CHANNELS = 0x10B5, 0x10DE


def _image(call: Call) -> Image:
    type_ = call.arguments[0].type if call.arguments else None
    if not isinstance(type_, Image):
        call.fail("needs an image")
    return type_


def _coordinates(call: Call, position: int) -> list[ir.Expr]:
    image, value = _image(call), call.arguments[position]
    count = image.dimensions + image.is_array
    if not isinstance(value.type, Scalar | Vector) or len(value.parts) < count:
        call.fail(f"needs {count} coordinates")
    return [call.builder.shared(part) for part in value.parts[:count]]


def _pixel(call: Call, position: Sequence[ir.Expr]) -> InMemory:
    pointer = call.arguments[0].only
    for dimension, index in enumerate(position):
        pointer = offset(pointer, index, _PIXEL_BYTES * ir.IMAGE_PITCH**dimension)
    return InMemory(Vector(_CHANNELS[call.name.partition("_image")[2]], 4), pointer, call.builder.site)


def _inside(position: Sequence[ir.Expr], extents: Sequence[ir.Expr]) -> ir.Expr:
    tests = [
        apply("and", apply("le", const(0, INT), x), apply("lt", x, end))
        for x, end in zip(position, extents, strict=False)
    ]
    return reduce(lambda a, b: apply("and", a, b), tests)


_LARGEST = [const(size, INT) for size in (ir.IMAGE_PITCH, ir.IMAGE_PITCH, _MOST_SLICES)]


def _write(call: Call) -> Value:
    call.expect(3)
    position = [convert(x, INT) for x in _coordinates(call, 1)]
    place = _pixel(call, position)
    with call.builder.when(_inside(position, _LARGEST) if len(position) > 1 else const(1, BOOL)):
        write(call.builder, place, cast(call.builder, call.arguments[2], place.type))
    return NOTHING


def _read(call: Call) -> Value:
    call.expect(2, 3)
    position = _coordinates(call, -1)
    if len(call.arguments) == 2:
        color = read(call.builder, _pixel(call, [convert(x, INT) for x in position]))
    else:
        color = _Sampling(call).color(position)
    return cast(call.builder, color, Vector(HALF, 4)) if call.name.endswith("h") else color


class _Sampling:
    """A constant sampler folds all but its own mode away."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._builder: Builder = call.builder
        self._sampler = call.builder.shared(call.scalar(1, UINT))
        self._extents = call.arguments[0].parts[1:]
        self._dimensions = _image(call).dimensions

    def _has(self, flag: int) -> ir.Expr:
        return truth(apply("and", self._sampler, const(flag, UINT)))

    def _addresses(self, mode: int) -> ir.Expr:
        return apply("eq", apply("and", self._sampler, const(predefined.ADDRESSING, UINT)), const(mode, UINT))

    def color(self, position: list[ir.Expr]) -> Value:
        if not position[0].type.is_float:
            return self._texel([convert(x, INT) for x in position])
        spatial = [
            self._in_pixels(convert(x, FLOAT), size)
            for x, size in zip(position[: self._dimensions], self._extents, strict=False)
        ]
        layer = [convert(apply("rint", x), INT) for x in position[self._dimensions :]]
        nearest = [convert(apply("floor", x), INT) for x in spatial] + layer
        if self._call.name[-1] == "i":
            return self._texel(nearest)
        result = registers(self._builder, Vector(FLOAT, 4))
        with self._builder.nested() as blended:
            write(self._builder, result, self._blend(spatial, layer))
        with self._builder.nested() as picked:
            write(self._builder, result, self._texel(nearest))
        self._builder.branch(self._has(predefined.LINEAR), blended, picked, self._builder.site)
        return read(self._builder, result)

    def _in_pixels(self, x: ir.Expr, size: ir.Expr) -> ir.Expr:
        mirrored = apply("fabs", sub(x, mul(const(2, FLOAT), apply("rint", mul(x, const(0.5, FLOAT))))))
        x = select(self._addresses(predefined.REPEAT), sub(x, apply("floor", x)), x)
        x = select(self._addresses(predefined.MIRRORED_REPEAT), mirrored, x)
        return self._builder.shared(select(self._has(predefined.NORMALIZED), mul(x, convert(size, FLOAT)), x))

    def _blend(self, spatial: list[ir.Expr], layer: list[ir.Expr]) -> Value:
        axes = []
        for x in spatial:
            centered = sub(x, const(0.5, FLOAT))
            below = self._builder.shared(apply("floor", centered))
            weight, index = self._builder.shared(sub(centered, below)), convert(below, INT)
            axes.append([(index, sub(const(1, FLOAT), weight)), (add(index, const(1, INT)), weight)])
        total: list[ir.Expr] = [const(0, FLOAT)] * 4
        for corner in product(*axes):
            weight = self._builder.shared(reduce(mul, (each for _, each in corner)))
            texel = self._texel([index for index, _ in corner] + layer)
            total = [add(so_far, mul(weight, channel)) for so_far, channel in zip(total, texel.parts, strict=True)]
        return vector_of(total)

    def _texel(self, position: list[ir.Expr]) -> Value:
        position = [self._builder.shared(x) for x in position]
        clamped = []
        for dimension, (x, size) in enumerate(zip(position, self._extents, strict=False)):
            if dimension < self._dimensions:
                x = select(self._addresses(predefined.REPEAT), apply("rem", add(x, size), size), x)
            clamped.append(high(low(x, sub(size, const(1, INT))), const(0, INT)))
        color = read(self._builder, _pixel(self._call, clamped))
        outside = negate(_inside(position[: self._dimensions], self._extents))
        border = self._builder.shared(apply("and", self._addresses(predefined.CLAMP), outside))
        return vector_of([select(border, const(0, channel.type), channel) for channel in color.parts])


def _query(call: Call) -> Value:
    image, extents, name = _image(call), call.expect(1)[0].parts[1:], call.name.removeprefix("get_image_")
    if name == "dim":
        return vector_of([*extents, const(0, INT)] if image.dimensions == 3 else extents[:2])
    if name == "array_size":
        return scalar(convert(extents[min(image.dimensions, 2)], ULONG))
    if name in IMAGE_EXTENTS:
        return scalar(extents[IMAGE_EXTENTS.index(name)])
    return scalar(const(_RGBA if name == "channel_order" else _FLOAT_CHANNELS, INT))


BUILTINS: dict[str, Builtin] = {
    "read_imagef|read_imageh|read_imagei|read_imageui": _read,
    "write_imagef|write_imageh|write_imagei|write_imageui": _write,
    r"get_image_(width|height|depth|dim|array_size|channel_order|channel_data_type)": _query,
}
