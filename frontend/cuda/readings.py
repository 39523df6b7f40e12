"""The tree that one kernel is lowered from: the file's own, or a patched one if clang has misread what it needs."""

from __future__ import annotations

from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from lanelint.frontend.cuda.instances import Instance, instance_in
from lanelint.frontend.cuda.parsing import Parsed
from lanelint.frontend.cuda.unit import Unit
from lanelint.frontend.cuda.unreadable import Notes
from lanelint.frontend.syntax.clang import Node
from lanelint.model import ir
from lanelint.model.spans import SourceError

if TYPE_CHECKING:
    from lanelint.frontend.cuda.patches import Patched

# A file's kernels share their rounds, and so do its deferred instances.
_unpatched: WeakKeyDictionary[Unit, dict[bool, Patched]] = WeakKeyDictionary()


class Reading:
    def __init__(self, unit: Unit, instance: Instance) -> None:
        self.damage, self.hidden, self.notes = unit.damage, unit.hidden, Notes()
        self.may_patch = True
        self._unit, self._instance = unit, instance
        self._patched: Patched | None = None
        self._first_error: SourceError | None = None
        if isinstance(instance.definition, Node):
            self.definition = instance.definition
        elif isinstance(instance.definition, SourceError) and (instance.probe or self._is_lost()):
            self.patch(instance.definition)
        else:
            raise instance.definition

    def _is_lost(self) -> bool:
        """Whether clang has dropped the kernel, as it does for an unknown type in its signature."""
        return all(each.name != self._instance.name for each in self._start().parsed.kernels)

    def _start(self) -> Patched:
        from lanelint.frontend.cuda.patches import Patched  # few files need its parser

        unit, is_deferred = self._unit, bool(self._instance.probe)
        starts = _unpatched.setdefault(unit, {})
        if is_deferred not in starts:
            tree = unit.tree
            if is_deferred:  # in a tree of their own, their errors cost the other instances nothing
                text = "\n".join([tree.texts[unit.file], *(each.probe for each in unit.instances if each.probe)])
                tree = tree.with_texts(tree.texts | {unit.file: text})
            helpers = [each.name or "" for each in unit.instances if each.is_helper]
            starts[is_deferred] = Patched(Parsed(tree, helpers=helpers))
        return starts[is_deferred]

    @property
    def is_patched(self) -> bool:
        return self._patched is not None

    def gaps(self) -> list[ir.Gap]:
        """A patched type may change what the kernel means, though no statement shows it."""
        error = self._first_error if self._patched else None
        return [ir.Gap("what it uses", error.span, f"cannot be read: {error.message}")] if error else []

    def patch(self, error: SourceError) -> None:
        """Go on to the next round that holds the kernel. After the last, what is still misread costs its callers."""
        self._first_error = self._first_error or error
        if not self.may_patch:
            is_about_a_patch = "__lane_" in error.message or "$" in error.message
            raise self._first_error if is_about_a_patch else error
        patched: Patched | None = self._patched or self._start()
        while patched and (patched := patched.further):
            if definition := self._definition_in(patched.parsed):
                self._patched, self.definition = patched, definition
                self.damage, self.hidden, self.notes = patched.parsed.damage, patched.hidden, patched.notes
                return
        if not (self._patched or isinstance(self._instance.definition, Node)):
            raise error
        self.may_patch = False

    def _definition_in(self, parsed: Parsed) -> Node | None:
        instance, original = self._instance, self._start().parsed
        if instance.probe:
            probes = (each for each in parsed.declarations if f" {each.name}()" in instance.probe and each.body)
            return next((instance_in(each, instance.name) for each in probes), None)
        for kernel in parsed.kernels:
            is_there = (kernel.name, kernel.name_span[:2]) == (instance.name, instance.span[:2])
            if is_there and kernel.kind == "FUNCTION_DECL":
                return kernel
        # An instance of a template is found through the line that asked for it.
        places = {each.span for each in _mentions_of(instance.name, original) if _target(each) is instance.definition}
        return next((_target(each) for each in _mentions_of(instance.name, parsed) if each.span in places), None)


def _mentions_of(name: str | None, parsed: Parsed) -> list[Node]:
    probes = (each for each in parsed.declarations if each.name.startswith("__lane_"))
    return [each for probe in probes for each in probe.walk() if each.kind == "DECL_REF_EXPR" and each.name == name]


def _target(mention: Node) -> Node | None:
    return mention.referenced and mention.referenced.definition
