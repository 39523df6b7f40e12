"""The only module that knows libclang. It offers the syntax tree as nodes that are read on demand.

The calls that are made for every node go straight to the library, since its Python package triples their cost.
"""

from __future__ import annotations

import ctypes
import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, NamedTuple

from clang import cindex

from lanelint.frontend.source.text import is_source_file, read_bytes, read_source, without_stretches
from lanelint.frontend.syntax.dialect import for_clang, keyword_flags, template_without_keyword
from lanelint.model.caching import once
from lanelint.model.spans import Span

_KEEP_GOING, _RECORD_DIRECTIVES = 0x200, 0x01
# nvcc accepts these, and clang goes on as if the word were there.
_FORGIVEN = re.compile(r"missing 'typename'|use 'template' keyword|explicit qualification required")
_FLAGS = (
    "-x cuda --cuda-device-only -nocudainc -nocudalib -std=c++20 -ffreestanding -nostdinc "
    "-ferror-limit=0 -fno-spell-checking -w -Wno-everything -fno-access-control "
    "-ftemplate-backtrace-limit=0 -fgpu-rdc -Xclang -fnative-half-arguments-and-returns"
)
_FUNCTIONS = ("FUNCTION_DECL", "FUNCTION_TEMPLATE", "CXX_METHOD", "CONSTRUCTOR", "CONVERSION_FUNCTION", "DESTRUCTOR")
_UNARY = ("", "p++", "p--", "++", "--", "&", "*", "+", "-", "~", "!", "", "", "__extension__", "")
_DIRECTIVES = range(500, 504)  # the kinds of their cursors
_INTEGER, _FLOAT = 1, 2
_CONTINUE = 1
_STACK_BYTES = 256 << 20  # only what is used takes memory
_UNEXPOSED_EXPR, _MEMBER_REF_EXPR, _CALL_EXPR = 100, 102, 103
_INDEX_LOCAL_SYMBOLS, _INDEX_INSTANTIATIONS = 0x2, 0x4
_HANDLE, _NUMBER = ctypes.POINTER(ctypes.c_void_p), ctypes.POINTER(ctypes.c_uint)


@cache
def _function(name: str, result: Any, *arguments: Any) -> Any:
    """One of libclang's functions that its Python package leaves out."""
    function = cindex.conf.lib[f"clang_{name}"]
    function.restype, function.argtypes = result, arguments
    return function


def _on_large_stack(work: Callable[[], Any]) -> Any:
    """Clang recurses once for each link of an `else if` or a chain of calls, and its own thread has only 8 MiB."""
    os.environ["LIBCLANG_NOTHREADS"] = "1"
    with ThreadPoolExecutor(1) as pool:
        usual = threading.stack_size(_STACK_BYTES)
        try:
            future = pool.submit(work)
        finally:
            threading.stack_size(usual)
        return future.result()


@cache
def _kind(number: int) -> tuple[str, bool, bool]:
    """A kind of cursor's name, and whether it is a declaration or an expression."""
    kind = cindex.CursorKind.from_id(number)
    name = "INIT_LIST_EXPR" if kind.name == "CXX_PAREN_LIST_INIT_EXPR" else kind.name
    return name, kind.is_declaration(), kind.is_expression() or name == "BUILTIN_BIT_CAST_EXPR"


@cache
def _type_kind(number: int) -> str:
    return str(cindex.TypeKind.from_id(number).name)


@cindex.cursor_visit_callback  # type: ignore[untyped-decorator]
def _collect(child: Any, parent: Any, children: list[Any]) -> int:
    if child._kind_id not in _DIRECTIVES:
        children.append(child)
    return _CONTINUE


class _Place(NamedTuple):
    file: str
    line: int
    column: int  # in bytes
    offset: int


class Problem(NamedTuple):
    message: str
    span: Span
    notes: tuple[str, ...] = ()
    causes: tuple[Span, ...] = ()  # where the templates that hold it were asked for
    earlier_file: str = ""  # of the declaration that it clashes with


class _Ranges(ctypes.Structure):
    _fields_ = (("count", ctypes.c_uint), ("ranges", ctypes.POINTER(cindex.SourceRange)))


class _Reference(ctypes.Structure):
    """The start of a CXIdxEntityRefInfo."""

    _fields_ = (("kind", ctypes.c_int), ("cursor", cindex.Cursor))


_OnReference = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.POINTER(_Reference))


class _IndexerCallbacks(ctypes.Structure):
    _fields_ = (("unused", ctypes.c_void_p * 7), ("on_reference", _OnReference))


class Tree:
    def __init__(
        self,
        name: str,
        files: Mapping[str, str],
        flags: Sequence[str],
        language: str = _FLAGS,
        member_templates: Sequence[str] = (),
        spared: Mapping[str, Sequence[range]] = {},
    ) -> None:
        """`files` stand in for those on disk. Of their `spared` stretches, clang sees only the directives.

        Raises OSError if libclang gives up.
        """
        self._spared = spared
        self.texts = dict(files)
        self._command = name, flags, language
        self._lines: dict[str, list[str]] = {}
        self._names: dict[int | None, str] = {None: ""}  # by the address of clang's record of the file
        self._nodes: dict[tuple[int, int], Node] = {}
        self._types: dict[int | None, TypeInfo] = {}  # by the address of clang's record, which has the qualifiers
        self._places: dict[int, _Place] = {}
        self.member_templates = list(member_templates)  # that the code names without the keyword
        while True:
            self._unit = self._parse(name, [*language.split(), *flags])
            errors = [each for each in self._diagnostics() if each.severity >= cindex.Diagnostic.Error]
            named = filter(None, (template_without_keyword(each.spelling) for each in errors))
            if not (news := sorted(set(named) - set(self.member_templates))):
                break
            self.member_templates += news
        for each in self._unit.get_includes():
            if os.path.normpath(header := each.include.name) not in self.texts and is_source_file(header):
                read_bytes(header)  # its name came from a macro, and the cache must know that it was read
        self.root = self.node(self._unit.cursor)
        self.problems = [self._problem(each) for each in errors if not _FORGIVEN.match(each.spelling)]

    def _parse(self, name: str, flags: Sequence[str]) -> Any:
        arguments, options = [*flags, *keyword_flags(self.member_templates)], _KEEP_GOING | _RECORD_DIRECTIVES
        shown = ((file, without_stretches(text, self._spared.get(file, ()))) for file, text in self.texts.items())
        given = [(file, for_clang(text, tuple(self.member_templates))) for file, text in shown]
        try:
            return _on_large_stack(lambda: cindex.Index.create().parse(name, arguments, given, options))
        except (cindex.TranslationUnitLoadError, UnicodeError) as error:
            raise OSError(str(error)) from None

    def with_texts(self, files: Mapping[str, str]) -> Tree:
        name, flags, language = self._command
        return Tree(name, files, flags, language, self.member_templates, self._spared)

    def _diagnostics(self) -> Iterator[Any]:
        """Asked for one by one, libclang makes the whole set again for each."""
        handle = ctypes.c_void_p
        found = _function("getDiagnosticSetFromTU", handle, cindex.TranslationUnit)(self._unit)
        for at in range(_function("getNumDiagnosticsInSet", ctypes.c_uint, handle)(found)):
            yield cindex.Diagnostic(
                _function("getDiagnosticInSet", cindex.c_object_p, handle, ctypes.c_uint)(found, at)
            )

    def _problem(self, error: Any) -> Problem:
        notes = [(each.spelling, each) for each in error.children]
        causes = (each.location for text, each in notes if "requested here" in text)
        span = self.span(error.location, error.location)
        earlier = (self.span(each.location, each.location).file for text, each in notes if text.startswith("previous"))
        texts, spans = tuple(text for text, _ in notes), tuple(self.span(at, at) for at in causes)
        return Problem(error.spelling, span, texts, spans, next(earlier, ""))

    @once
    def indexed_uses(self) -> list[Node]:
        """Every call of a constructor and every mention of a member. Only the indexer shows those implied by braces."""
        cursors = []

        def collect(_: int, reference: Any) -> None:
            if reference.contents.cursor._kind_id in (_CALL_EXPR, _MEMBER_REF_EXPR):
                cursors.append(cindex.Cursor.from_buffer_copy(reference.contents.cursor))

        handle, number = ctypes.c_void_p, ctypes.c_uint
        callbacks = _IndexerCallbacks(on_reference=_OnReference(collect))
        action = _function("IndexAction_create", handle, handle)(self._unit.index)
        _function("indexTranslationUnit", ctypes.c_int, handle, handle, handle, number, number, handle)(
            action, None, ctypes.byref(callbacks), ctypes.sizeof(callbacks),
            _INDEX_LOCAL_SYMBOLS | _INDEX_INSTANTIATIONS, self._unit,
        )  # fmt: skip
        _function("IndexAction_dispose", None, handle)(action)
        return list(map(self.node, cursors))

    def skipped_lines(self, file: str) -> list[range]:
        """Those that conditionals leave out, with the directives at both ends."""
        ranges = _function("getSkippedRanges", ctypes.POINTER(_Ranges), cindex.TranslationUnit, cindex.File)(
            self._unit, self._unit.get_file(file)
        )
        found = [range(each.start.line, each.end.line + 1) for each in ranges.contents.ranges[: ranges.contents.count]]
        _function("disposeSourceRangeList", None, ctypes.POINTER(_Ranges))(ranges)
        return found

    def place(self, location: Any) -> _Place:
        """The file has the name under which it was given, whichever way clang came to it."""
        if (place := self._places.get(location.int_data)) is None:
            place = self._places[location.int_data] = self._look_up(location)
        return place

    def _look_up(self, location: Any) -> _Place:
        file, line, column, offset = ctypes.c_void_p(), ctypes.c_uint(), ctypes.c_uint(), ctypes.c_uint()
        _function("getInstantiationLocation", None, cindex.SourceLocation, _HANDLE, _NUMBER, _NUMBER, _NUMBER)(
            location, file, line, column, offset
        )
        if file.value not in self._names:
            name = location.file.name
            spellings = name, os.path.normpath(name), os.path.relpath(name)
            self._names[file.value] = next((each for each in spellings if each in self.texts), name)
        return _Place(self._names[file.value], line.value, column.value, offset.value)

    def node(self, cursor: Any) -> Node:
        """Each declaration has one node, so that nodes can be compared and used as keys."""
        cursor._tu = self._unit
        if not _kind(cursor._kind_id)[1]:
            return Node(self, cursor)
        key = cursor._kind_id, cursor.data[0]  # all that libclang compares of two declarations of one tree
        if key not in self._nodes:
            self._nodes[key] = Node(self, cursor)
        return self._nodes[key]

    def type(self, type_: Any) -> TypeInfo:
        if (info := self._types.get(key := type_.data[0])) is None:
            info = self._types[key] = TypeInfo(self, type_)
        return info

    def _lines_of(self, file: str) -> list[str]:
        if file not in self._lines:
            if file not in self.texts:  # its name came from a macro
                self.texts[file] = read_source(file) if is_source_file(file) else ""
            self._lines[file] = self.texts[file].split("\n")
        return self._lines[file]

    def span(self, start: Any, end: Any) -> Span:
        start, end = self.place(start), self.place(end)
        if end.file != start.file or end.offset < start.offset:
            end = start
        first, last = self._column(start), self._column(end)
        return Span(start.file, start.line, first, end.line, last + ((start.line, first) == (end.line, last)))

    def _column(self, place: _Place) -> int:
        """In characters."""
        line = "".join(self._lines_of(place.file)[place.line - 1 : place.line])
        if line.isascii():
            return place.column
        return len(line.encode(errors="replace")[: place.column - 1].decode(errors="replace")) + 1

    def word_at(self, span: Span) -> str:
        rest = self.excerpt(span._replace(end_line=span.line, end_column=span.column + 200))
        return re.split(r"\W", rest, maxsplit=1)[0]

    def excerpt(self, span: Span) -> str:
        lines = self._lines_of(span.file)[span.line - 1 : span.end_line] or [""]
        lines[-1] = lines[-1][: span.end_column - 1]
        return "\n".join(lines)[span.column - 1 :]


class TypeInfo:
    """A type with its typedefs resolved."""

    def __init__(self, tree: Tree, type_: Any) -> None:
        self._tree = tree
        self._type = cindex.conf.lib.clang_getCanonicalType(type_)
        self._type._tu = tree.root.cursor._tu
        self.kind: str = _type_kind(self._type._kind_id)
        if self.kind == "UNEXPOSED" and re.fullmatch(r"(const |volatile )*__bf16", self.spelling):
            self.kind = "BFLOAT16"  # libclang has this kind, but never gives it

    @once
    def spelling(self) -> str:
        return str(self._type.spelling)

    @once
    def is_reference(self) -> bool:
        return self.kind in ("LVALUEREFERENCE", "RVALUEREFERENCE")

    @once
    def is_const(self) -> bool:
        return bool(self._type.is_const_qualified())

    @once
    def is_volatile(self) -> bool:
        return bool(self._type.is_volatile_qualified())

    @once
    def target(self) -> TypeInfo:
        """Of a pointer, reference, array, vector or enum."""
        if self.kind == "ENUM":
            return self._tree.type(self._type.get_declaration().enum_type)
        has_elements = "ARRAY" in self.kind or self.is_vector
        return self._tree.type(self._type.element_type if has_elements else self._type.get_pointee())

    @once
    def is_pod(self) -> bool:
        return bool(self._type.is_pod())

    @once
    def is_vector(self) -> bool:
        return self.kind in ("VECTOR", "EXTVECTOR")

    @once
    def count(self) -> int | None:
        return int(self._type.element_count) if self.kind == "CONSTANTARRAY" or self.is_vector else None

    @property
    def layout(self) -> tuple[int, int]:
        """Size and alignment; negative if the type is incomplete."""
        return self._type.get_size(), self._type.get_align()

    @once
    def declaration(self) -> Node:
        return self._tree.node(self._type.get_declaration())

    def fields(self) -> list[tuple[Node, int]]:
        """With their offsets in bits."""
        return [(self._tree.node(each), each.get_field_offsetof()) for each in self._type.get_fields()]

    def bases(self) -> list[tuple[TypeInfo, int]]:
        """With their offsets in bytes. A virtual base has no fixed offset, and is left out."""
        owner = self._type.get_declaration()
        fixed = (each for each in self._type.get_bases() if not each.is_virtual_base())
        return [(self._tree.type(each.type), each.get_base_offsetof(owner) // 8) for each in fixed]

    def methods(self) -> list[Node]:
        return [self._tree.node(each) for each in self._type.get_methods()]


class Node:
    def __init__(self, tree: Tree, cursor: Any) -> None:
        self.tree = tree
        self.cursor = cursor
        self.kind, self.is_declaration, self.is_expression = _kind(cursor._kind_id)
        if self.kind == "BUILTIN_BIT_CAST_EXPR":  # libclang takes it for a statement, which has no type
            cursor._kind_id = _UNEXPOSED_EXPR

    @property
    def identity(self) -> int:
        """The same for all nodes of one expression, however they were reached."""
        return int(self.cursor.data[1])

    @property
    def position(self) -> int:
        """Tells tokens apart even within one expansion of a macro."""
        return int(self.cursor.location.int_data)

    @once
    def children(self) -> list[Node]:
        cursors: list[Any] = []
        cindex.conf.lib.clang_visitChildren(self.cursor, _collect, cursors)
        return list(map(self.tree.node, cursors))

    @once
    def operands(self) -> list[Node]:
        return [each for each in self.children if each.is_expression]

    @once
    def name(self) -> str:
        return str(cindex._CXString.from_result(cindex.conf.lib.clang_getCursorSpelling(self.cursor)))

    @once
    def type(self) -> TypeInfo:
        return self.tree.type(cindex.conf.lib.clang_getCursorType(self.cursor))

    @property
    def type_name(self) -> str:
        """Of its type without qualifiers, with typedefs and template parameters left as they are."""
        return str(_function("getUnqualifiedType", cindex.Type, cindex.Type)(self.cursor.type).spelling)

    @once
    def result_type(self) -> TypeInfo:
        return self.tree.type(self.cursor.result_type)

    @once
    def file(self) -> str:
        return self.tree.place(cindex.conf.lib.clang_getCursorLocation(self.cursor)).file

    @once
    def span(self) -> Span:
        library = cindex.conf.lib
        extent = library.clang_getCursorExtent(self.cursor)
        return self.tree.span(library.clang_getRangeStart(extent), library.clang_getRangeEnd(extent))

    @property
    def name_span(self) -> Span:
        span = self.tree.span(self.cursor.location, self.cursor.location)
        return span._replace(end_column=span.column + len(self.name))

    def _other(self, cursor: Any) -> Node | None:
        return (
            None
            if cursor is None or _function("Cursor_isNull", ctypes.c_int, cindex.Cursor)(cursor)
            else self.tree.node(cursor)
        )

    @once
    def referenced(self) -> Node | None:
        return self._other(cindex.conf.lib.clang_getCursorReferenced(self.cursor))

    @once
    def definition(self) -> Node | None:
        return self._other(self.cursor.get_definition())

    @property
    def first_declaration(self) -> Node:
        return self.tree.node(self.cursor.canonical)

    @once
    def parent(self) -> Node | None:
        return self._other(self.cursor.semantic_parent)

    @once
    def arguments(self) -> list[Node]:
        """Of a call; of a function, its parameters."""
        return [self.tree.node(each) for each in self.cursor.get_arguments()]

    @once
    def initializer(self) -> Node | None:
        return self._other(_function("Cursor_getVarDeclInitializer", cindex.Cursor, cindex.Cursor)(self.cursor))

    @once
    def body(self) -> Node | None:
        return next((each for each in reversed(self.children) if each.kind == "COMPOUND_STMT"), None)

    @once
    def unary_operator(self) -> str:
        return _UNARY[_function("getCursorUnaryOperatorKind", ctypes.c_int, cindex.Cursor)(self.cursor)]

    @property
    def is_function(self) -> bool:
        return self.kind in _FUNCTIONS

    @once
    def is_invalid(self) -> bool:
        return bool(_function("isInvalidDeclaration", ctypes.c_uint, cindex.Cursor)(self.cursor))

    @once
    def is_static(self) -> bool:
        """Whether a variable outlives the call that declares it."""
        return bool(_function("Cursor_hasVarDeclGlobalStorage", ctypes.c_int, cindex.Cursor)(self.cursor) == 1)

    @once
    def is_constexpr(self) -> bool:
        return bool(re.search(r"\bconst(expr|eval)\b", self.printed("TerseOutput", "SuppressInitializers")))

    @once
    def has_initializer(self) -> bool:
        """Of a member. Its other operands, such as the length of an array, look the same."""
        return self.printed("SuppressInitializers") != self.printed()

    @property
    def enumerator_value(self) -> int:
        return int(self.cursor.enum_value)

    @property
    def bit_width(self) -> int | None:
        return int(self.cursor.get_bitfield_width()) if self.cursor.is_bitfield() else None

    @once
    def is_extern(self) -> bool:
        return bool(self.cursor.storage_class.name == "EXTERN")

    def has(self, attribute: str) -> bool:
        """`attribute` is global, device, shared or constant."""
        return f"CUDA{attribute.upper()}_ATTR" in self._kinds_of_children

    @once
    def _kinds_of_children(self) -> set[str]:
        return {each.kind for each in self.children}

    def says(self, question: str) -> bool:
        """One of libclang's predicates on a declaration, such as `default_method` or `bitfield`."""
        if question not in self._answers:
            self._answers[question] = bool(getattr(self.cursor, f"is_{question}")())
        return self._answers[question]

    @once
    def _answers(self) -> dict[str, bool]:
        return {}

    @once
    def value(self) -> float | None:
        """The value of a constant. Side effects are ignored, so the caller must know that there are none."""
        handle = ctypes.c_void_p
        result = _function("Cursor_Evaluate", handle, cindex.Cursor)(self.cursor)
        if not result:
            return None
        kind = _function("EvalResult_getKind", ctypes.c_int, handle)(result)
        value: float | None = None
        if kind == _INTEGER:
            value = _function("EvalResult_getAsLongLong", ctypes.c_longlong, handle)(result)
        elif kind == _FLOAT:
            value = _function("EvalResult_getAsDouble", ctypes.c_double, handle)(result)
        _function("EvalResult_dispose", None, handle)(result)
        return value

    def assembly(self) -> tuple[str, int]:
        """The text of an `asm` statement, and how many of its operands are outputs."""
        text = _function("Cursor_getGCCAssemblyTemplate", cindex._CXString, cindex.Cursor)(self.cursor)
        outputs = _function("Cursor_getGCCAssemblyNumOutputs", ctypes.c_uint, cindex.Cursor)(self.cursor)
        return cindex._CXString.from_result(text).replace("`", "%"), outputs

    def printed(self, *properties: str) -> str:
        """A declaration as clang prints it, with its macros expanded. `properties` are of clang's printing policy."""
        policy = cindex.PrintingPolicy.create(self.cursor)
        for each in properties:
            policy.set_property(cindex.PrintingPolicyProperty[each], True)
        if properties:
            return str(self.cursor.pretty_printed(policy))
        return str(_on_large_stack(lambda: self.cursor.pretty_printed(policy)))  # a function comes with its body

    def walk(self) -> Iterator[Node]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.children)
