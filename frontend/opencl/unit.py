"""A preprocessed and parsed OpenCL file: its functions, other declarations and unreadable parts."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import dropwhile, pairwise, takewhile
from typing import NamedTuple

from pycparser import c_ast

from lanelint.frontend.builtins.predefined import macro_definitions
from lanelint.frontend.opencl.mending import Mender
from lanelint.frontend.opencl.parser import Node, Parser, UndefinedName
from lanelint.frontend.preprocessor.directives import Preprocessor
from lanelint.frontend.preprocessor.macros import PREDEFINED_FILE
from lanelint.frontend.preprocessor.tokens import Token, site_of, tokenize
from lanelint.frontend.source.kernels import KERNEL_KEYWORDS
from lanelint.frontend.source.neighbourhood import Neighbourhood
from lanelint.frontend.source.options import SourceOptions
from lanelint.frontend.source.repository import library_text
from lanelint.frontend.source.text import read_source
from lanelint.frontend.stubs.conditionals import Conditionals
from lanelint.frontend.stubs.constants import passed_value
from lanelint.frontend.stubs.names import MOST_PASSES, Supplies, Supply
from lanelint.frontend.stubs.usage import Role
from lanelint.model.spans import SourceError, Span


class KernelSource(NamedTuple):
    name: str | None
    span: Span  # of the name
    definition: Node | SourceError
    extent: range


@dataclass(eq=False, repr=False)
class Unit:
    preprocessor: Preprocessor
    supplies: Supplies
    libraries: list[str]  # files of the repository that were read first, for their definitions
    stand_ins: dict[str, Node] = field(default_factory=dict)
    parser: Parser = field(default_factory=Parser)
    kernels: list[KernelSource] = field(default_factory=list)
    functions: dict[str, list[Node]] = field(default_factory=dict)  # definitions; several if overloaded
    declarations: dict[str, Node] = field(default_factory=dict)  # of each other name or tag
    unreadable: dict[str, SourceError] = field(default_factory=dict)  # by the names that it may have declared
    # Errors in code that is not known to be a kernel but may hide one, as `KERNEL void f() {}` does.
    suspects: list[SourceError] = field(default_factory=list)
    failures: list[range] = field(default_factory=list)  # the tokens of each declaration that cannot be parsed
    extents: dict[str, list[range]] = field(default_factory=lambda: defaultdict(list))  # of each name's declarations
    mender: Mender = field(init=False)

    def supplied_to(self, kernel: KernelSource) -> list[Supply]:
        def words(extents: Iterable[range]) -> Iterator[str]:
            tokens = (self.parser.tokens[at] for extent in extents for at in extent)
            return (word for token in tokens for word in (token.text, *token.hidden))

        found = self.supplies.reached(words([kernel.extent]), lambda name: words(self.extents.get(name, ())))
        # These leave no token behind.
        vanished = (each for each in self.supplies.by_name.values() if each.definition.endswith("="))
        return list(dict.fromkeys([*found, *vanished]))

    def supply(self, name: str) -> Node:
        """A stand-in declaration for a name that nothing declares; None if there can be none."""
        if name not in self.stand_ins and (text := self.mender.declaration(name, is_called=False)) not in (None, ";"):
            self.stand_ins[name] = self.parser.declarations(self.parser.add(tokenize(PREDEFINED_FILE, str(text))))[0]
        return self.stand_ins.get(name)


def parse_unit(
    name: str, text: str, options: SourceOptions, only: Collection[str] = (), before: Sequence[str] = ()
) -> Unit:
    """With `only`, other kernels may be left out. The host puts the files `before` this one."""
    passed = partial(passed_value, neighbourhood=Neighbourhood(name))
    supplies, libraries = Supplies(options.reading, passed, is_cuda=False), list(before)
    conditionals = Conditionals(supplies, (*options.defines, *options.target_macros))
    for passes in range(1, MOST_PASSES + 1):
        unit = Unit(Preprocessor(options.include_folders), supplies, libraries)
        unit.mender = Mender(unit, name, conditionals)
        try:
            _parse(unit, name, text, options, only)
        except SourceError:
            if passes == MOST_PASSES or not unit.mender.pass_guards():
                raise
            continue
        if passes == MOST_PASSES or not unit.mender.mend():
            break
        if only:  # every kernel has a say in what the names mean
            return parse_unit(name, text, options, (), before)
    read_first = [*takewhile(name.__ne__, unit.preprocessor.texts)]
    borrowed = set(dropwhile(lambda each: each not in libraries, read_first))  # with their own headers
    unit.kernels = [each for each in unit.kernels if each.span.file not in borrowed]
    return unit


def _parse(unit: Unit, name: str, text: str, options: SourceOptions, only: Collection[str]) -> None:
    supplied = unit.supplies.by_name.values()
    types = (each.definition for each in supplied if each.role is Role.TYPE and not each.is_macro)
    unit.parser.add(tokenize(PREDEFINED_FILE, "\n".join(types)))
    built_in = (*macro_definitions(options.version), *options.target_macros)
    kept = (each for each in built_in if f"!{each.lstrip('!').partition('=')[0]}" not in options.target_macros)
    for definition in (*kept, *options.defines):
        unit.preprocessor.macros.predefine(definition)
    for definition in unit.supplies.macros():
        unit.preprocessor.macros.predefine(definition, outlasts_undef=True)
    before = [(each, read_source(each)) for each in options.forced_includes]
    before += [(each, library_text(each, name)) for each in unit.libraries]
    unit.parser.add(unit.preprocessor.run(name, text, before))
    for path in dict.fromkeys(unit.supplies.linked.values()):
        unit.parser.add(_linked_tokens(unit, path))
    mentions = Counter(token.text for token in unit.parser.tokens) if only else Counter()
    for extent in list(_top_level(unit.parser.tokens)):
        tokens = unit.parser.tokens[extent.start : extent.stop]
        kernel = _name_after(tokens[:8]) if tokens and tokens[0].text == "kernel" else None
        if kernel and kernel.text not in only and mentions[kernel.text] == 1:
            continue
        try:
            nodes = unit.parser.declarations(extent)
            _check_names(unit, nodes)
        except SourceError as error:
            unit.failures.append(extent)
            _record_failure(unit, tokens, extent, error)
            continue
        for node in nodes:
            named = node.decl if isinstance(node, c_ast.FuncDef) else node
            unit.extents[getattr(named, "name", None) or getattr(getattr(named, "type", None), "name", "")].append(
                extent
            )
            if not isinstance(node, c_ast.FuncDef):
                _record_declaration(unit, node)
                continue
            unit.functions.setdefault(node.decl.name, []).append(node)
            if "kernel" in node.decl.funcspec:
                span = site_of([next(token for token in tokens if token.text == node.decl.name)]).span
                unit.kernels.append(KernelSource(node.decl.name, span, node, extent))


def _linked_tokens(unit: Unit, path: str) -> list[Token]:
    """Without its kernels. It comes after the checked file, whose macros and functions therefore stay as they are."""
    tokens = unit.preprocessor.run(path, read_source(path))
    declarations = (tokens[each.start : each.stop] for each in _top_level(tokens))
    return [token for each in declarations if KERNEL_KEYWORDS.isdisjoint(one.text for one in each) for token in each]


def _check_names(unit: Unit, nodes: Sequence[Node]) -> None:
    """`void NAMED(scan)(...) {}` parses, as a function that returns a function."""
    for declaration in (each.decl for each in nodes if isinstance(each, c_ast.FuncDef)):
        if isinstance(getattr(declaration.type, "type", None), c_ast.FuncDecl):
            unit.parser.declared.discard(declaration.name)
            raise UndefinedName(declaration.name, unit.parser.tokens[declaration.coord.line].span)


def _top_level(tokens: Sequence[Token]) -> Iterator[range]:
    """Split at each top-level `;`, after each function body, and before a kernel in an unclosed brace."""
    start = depth = 0
    in_function = False
    for at, token in enumerate(tokens):
        if token.text == "kernel" and depth and _name_after(tokens[at : at + 4]):
            yield range(start, at)
            start, depth = at, 0
        if token.text == "{" and not depth:
            in_function = (
                at > start and tokens[at - 1].text == ")" and all(each.text != "=" for each in tokens[start:at])
            )
        depth += (token.text == "{") - (token.text == "}")
        if depth < 0 or (depth == 0 and (token.text == ";" or (token.text == "}" and in_function))):
            yield range(start, at + 1)
            start, depth = at + 1, 0
    if start < len(tokens):
        yield range(start, len(tokens))


def _name_after(tokens: Sequence[Token]) -> Token | None:
    """The first name that is followed by `(`, if only names come before it."""
    for before, token in pairwise(tokens):
        if token.text == "(" and before.text != "kernel":
            return before
        if token.kind != "name":
            break
    return None


def _record_failure(unit: Unit, tokens: Sequence[Token], extent: range, error: SourceError) -> None:
    braces = brackets = 0
    is_enum = any(token.text == "enum" for token in tokens[:2])
    body = next((at for at, token in enumerate(tokens) if token.text == "{"), None)
    kernels = []
    for at, token in enumerate(tokens):
        braces += (token.text == "{") - (token.text == "}")
        brackets += (token.text == "(") - (token.text == ")")
        declares = at + 1 < len(tokens) and tokens[at + 1].text in "(;[={,}"
        if token.kind == "name" and declares and not brackets and (is_enum or not braces):
            unit.unreadable.setdefault(token.text, error)
        if token.text == "kernel" and (body is not None or tokens[-1].text != ";"):
            name = _name_after(tokens[at : at + 8])
            kernels.append(KernelSource(name and name.text, (name or token).span, error, extent))
    unit.kernels += kernels[:1] + [each for each in kernels[1:] if each.name]
    # A function whose header is readable is a helper, and only its callers need to hear of the error.
    header_end = tokens[-1 if body is None else body].span
    if not kernels and not (body and error.span.file == header_end.file and error.span > header_end):
        unit.suspects.append(error)


def _record_declaration(unit: Unit, node: Node) -> None:
    name = getattr(node, "name", None)
    if name and (name not in unit.declarations or getattr(node, "init", None) is not None):
        unit.declarations[name] = node
    pending = [node]
    while pending:
        inner = pending.pop()
        if isinstance(inner, c_ast.Enum) and inner.values:
            unit.declarations |= {each.name: inner for each in inner.values.enumerators}
        elif isinstance(inner, c_ast.Struct | c_ast.Union) and inner.decls is not None:
            unit.declarations[f"struct {inner.name}"] = inner
            pending += inner.decls
        elif hasattr(inner, "type") and isinstance(inner.type, c_ast.Node):
            pending.append(inner.type)
