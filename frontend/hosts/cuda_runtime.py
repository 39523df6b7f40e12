"""The ways in which host code launches a CUDA or HIP kernel."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lanelint.frontend.hosts import terms
from lanelint.frontend.hosts.calls import Call, Calls, name_of
from lanelint.frontend.hosts.launches import UNKNOWN, Launch
from lanelint.frontend.hosts.syntax import Node, children, path_of
from lanelint.frontend.hosts.terms import Term, build, is_a, operands_of

_LAUNCHER = re.compile(r"(cuda|hip)(Ext)?Launch(Cooperative)?Kernel(GGL|Ex)?")


class CudaHost(Calls):
    def holds_kernel(self, value: Term) -> bool:
        if is_a(value, terms.CHOICE):
            return any(map(self.holds_kernel, operands_of(value, terms.CHOICE)[1:]))
        return "".join(path_of(name_of(self.pointee(value)))[-1:]) in self.kernels

    def mention(self, instance: Term, node: Node) -> None:
        super().mention(instance, node)
        if self.holds_kernel(instance):
            self.record(Launch(instance, self.frame.file.span(node), scope=self.frame.scope))

    def library_call(self, call: Call) -> Term | None:
        if chevrons := next((each for each in children(call.node) if each.type == "kernel_call_syntax"), None):
            sizes = [] if chevrons.has_error else self.values(children(chevrons))
            self._launch(call.callee, sizes, call.arguments, call.nodes, call.node, last=chevrons)
        elif not (launcher := _LAUNCHER.fullmatch(call.name)) or len(call.arguments) < 2:
            return None
        elif launcher[4] == "Ex":
            settings = self.pointee(call.arguments[0])
            sizes = [build(terms.PART, settings, each) for each in ("gridDim", "blockDim", "dynamicSmemBytes")]
            self._launch(call.arguments[1], sizes, call.arguments[2:], call.nodes[2:], call.node)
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
            self._launch(call.arguments[0], sizes[:2], rest, call.nodes[1:], call.node, is_wrapped=True)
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
        self.record(launch._replace(scope=self.frame.scope))


def _dim3s(values: Sequence[Term]) -> list[Term]:
    inside = (operands_of(each, terms.CALL, terms.LIST) for each in values)
    return [
        found for each, parts in zip(values, inside, strict=True)
        for found in ([each] if is_a(each, terms.DIM3) else _dim3s(parts))
    ]  # fmt: skip
