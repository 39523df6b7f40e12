"""The ways in which host code launches a CUDA or HIP kernel."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from functools import partial, reduce

from lanelint.frontend.hosts import terms
from lanelint.frontend.hosts.calls import Call, Calls, name_of
from lanelint.frontend.hosts.definitions import Function
from lanelint.frontend.hosts.launches import TENSOR_MAP, UNKNOWN, Launch
from lanelint.frontend.hosts.syntax import Node, children, path_of, text_of
from lanelint.frontend.hosts.terms import Term, build, is_a, operands_of

_LAUNCHER = re.compile(r"(cuda|hip)(Ext)?Launch(Cooperative)?Kernel(GGL|Ex)?")
_SIZES = ("gridDim", "blockDim", "dynamicSmemBytes")  # the first members of a launch's settings, in order
_HANDED = re.compile(r"(?:\breturn\b|=)\s*(?:\([^()]*\)\s*)?&?\s*(?:\w*::)*(\w+)")  # a name that is returned or kept
_ENCODER = "cuTensorMapEncodeTiled"
_ELEMENT_BITS = re.compile(r"CU_TENSOR_MAP_DATA_TYPE_[A-Z]+(8|16|32|64)(_FTZ)?")


class CudaHost(Calls):
    def holds_kernel(self, value: Term) -> bool:
        if is_a(value, terms.CHOICE):
            return any(map(self.holds_kernel, operands_of(value, terms.CHOICE)[1:]))
        return "".join(path_of(name_of(self.pointee(value)))[-1:]) in self.kernels

    def mention(self, instance: Term, node: Node) -> None:
        super().mention(instance, node)
        if self.holds_kernel(instance):
            self.record(Launch(instance, self.frame.file.span(node), scope=self.frame.scope))

    @classmethod
    def hands_on(cls, function: Function, kernels: Collection[str]) -> bool:
        is_picker = function.result_type != "void" and "<<<" not in text_of(function.body)
        return is_picker and not set(kernels).isdisjoint(_HANDED.findall(text_of(function.body)))

    @classmethod
    def is_always_followed(cls, function: Function) -> bool:
        return _ENCODER in text_of(function.body)

    def construct(self, type_: str, arguments: Sequence[Term], node: Node) -> Term:
        is_in_order = re.search(r"\.\w+\s*=", text_of(node.parent or node)) is None
        if not (type_.endswith("LaunchConfig_t") and arguments[1:] and is_in_order):
            return super().construct(type_, arguments, node)
        settings = self.unknown()
        for member, value in zip(_SIZES, arguments, strict=False):
            settings = build(terms.WITH, settings, member, value)
        return settings

    def _encode_map(self, arguments: Sequence[Term]) -> None:
        map_, type_, rank, box = (
            arguments[0],
            _ELEMENT_BITS.fullmatch(name_of(arguments[1])),
            arguments[2],
            arguments[6],
        )
        size: Term = UNKNOWN
        if (
            type_
            and isinstance(rank, int)
            and 0 < rank <= 5
            and all(self.part(arguments[7], at) == 1 for at in range(rank))
        ):
            size = reduce(partial(build, "*"), [int(type_[1]) // 8, *(self.part(box, at) for at in range(rank))])
        if isinstance(map_, terms.Address):
            self.store(map_.cell, build(TENSOR_MAP, size))

    def library_call(self, call: Call) -> Term | None:
        if call.name == _ENCODER and len(call.arguments) > 7:
            self._encode_map(call.arguments)
        elif chevrons := next((each for each in children(call.node) if each.type == "kernel_call_syntax"), None):
            sizes = [] if chevrons.has_error else self.values(children(chevrons))
            self._launch(call.callee, sizes, call.arguments, call.nodes, call.node, last=chevrons)
        elif not (launcher := _LAUNCHER.fullmatch(call.name)) or len(call.arguments) < 2:
            return None
        elif launcher[4] == "Ex":
            settings = self.pointee(call.arguments[0])
            sizes = [build(terms.PART, settings, each) for each in _SIZES]
            self._launch(
                call.arguments[1], sizes, call.arguments[2:], call.nodes[2:], call.node, cluster=_cluster_in(settings)
            )
        elif launcher[4]:
            first = 8 if launcher[2] else 5
            self._launch(call.arguments[0], call.arguments[1:4], call.arguments[first:], call.nodes[first:], call.node)
        else:
            pointers = operands_of(call.arguments[3] if call.arguments[3:] else None, terms.LIST)
            sizes = [*call.arguments[1:3], *call.arguments[4:5]]
            self._launch(call.arguments[0], sizes, list(map(self.pointee, pointers)), [], call.node)
        return self.unknown()

    def after_call(self, call: Call, result: Term, *, was_followed: bool) -> Term:
        """A call that takes a kernel and then two `dim3`s, even inside another object, launches it so."""
        is_wrapper = not was_followed and call.arguments and self.holds_kernel(call.arguments[0])
        if is_wrapper and len(sizes := _dim3s(rest := call.arguments[1:])) >= 2:
            self._launch(call.arguments[0], sizes[:2], rest, call.nodes[1:], call.node, is_wrapped=True, cluster=())
        return result

    def _launch(
        self,
        callee: Term,
        sizes: Sequence[Term],
        arguments: Sequence[Term],
        nodes: Sequence[Node],
        node: Node,
        last: Node | None = None,
        *,
        is_wrapped: bool = False,
        cluster: tuple[Term, ...] = (1, 1, 1),
    ) -> None:
        if not self.holds_kernel(callee) or self.is_rehearsal:
            return
        grid, block, shared = [*sizes, UNKNOWN, UNKNOWN, UNKNOWN][:3]
        axes = [
            (UNKNOWN,) * 3 if each == UNKNOWN else operands_of(self.convert(each, "dim3"), terms.DIM3)
            for each in (grid, block)
        ]
        types = tuple(map(self.type_of, nodes)) if len(nodes) == len(arguments) else ()
        place = self.frame.file.span(node, last)
        launch = Launch(self.pointee(callee), place, axes[0], axes[1], shared, tuple(arguments), types, is_wrapped)
        self.record(launch._replace(scope=self.frame.scope, cluster=cluster))


def _cluster_in(settings: Term) -> tuple[Term, ...]:
    """What the attributes of a launch were last given."""
    changes = (operands_of(each, terms.WITH) for each in terms.subterms(settings))
    shapes = [each[2] for each in changes if each and each[1] == "clusterDim"]
    return tuple(build(terms.PART, shapes[0], axis) for axis in terms.AXES) if shapes else ()


def _dim3s(values: Sequence[Term]) -> list[Term]:
    inside = (operands_of(each, terms.CALL, terms.LIST) for each in values)
    return [
        found for each, parts in zip(values, inside, strict=True)
        for found in ([each] if is_a(each, terms.DIM3) else _dim3s(parts))
    ]  # fmt: skip
