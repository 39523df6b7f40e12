"""The stack of inlined calls, which each front end keeps while it lowers a kernel."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, NoReturn, TypeVar

from lanelint.frontend.lowering.builder import Builder
from lanelint.model.spans import Site

_Activation = TypeVar("_Activation")


class Inliner(Generic[_Activation]):
    def __init__(self, site: Site, outermost: _Activation) -> None:
        self.builder = Builder(site)
        self.activations = [outermost]

    @property
    def activation(self) -> _Activation:
        return self.activations[-1]

    def fail(self, message: str) -> NoReturn:
        self.builder.fail(message)

    @contextmanager
    def inside(self, activation: _Activation) -> Iterator[None]:
        site = self.builder.site
        self.activations.append(activation)
        try:
            yield
        finally:
            self.activations.pop()
        self.builder.site = site
