"""Wraps the calls through which pyopencl builds programs, sets arguments and launches kernels."""

from __future__ import annotations

import os
import site
import struct
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache, wraps
from itertools import filterfalse
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from lanelint.capture.driver import MissingOpenCL, held_argument, opencl
from lanelint.capture.records import Argument, Build, Place, Unrecorded

_Wrapper = Callable[..., AbstractContextManager[list[Any]]]
_KEPT = "_lanelint_arguments"  # on each kernel, since a kernel takes attributes but no weak reference


def _pairs(flat: tuple[Any, ...]) -> Iterator[tuple[int, Any]]:
    return zip(flat[::2], flat[1::2], strict=True)


def _packed(flat: tuple[Any, ...]) -> Iterator[tuple[int, Any]]:
    import numpy as np

    for index, code, value in zip(flat[::3], flat[1::3], flat[2::3], strict=True):
        try:
            yield index, struct.pack(code, value)
        except (struct.error, OverflowError):  # pyopencl converts as C does
            yield index, np.array(value).astype(code.decode()).tobytes()


# `Kernel.__call__` runs generated code that sets arguments through the private ones.
SETTERS: dict[str, Callable[..., Iterator[tuple[int, Any]]]] = {
    "set_arg": lambda index, value: iter([(index, value)]),
    "_set_arg_multi": _pairs,
    "_set_arg_buf_multi": _pairs,
    "_set_arg_buf_pack_multi": _packed,
}


class Request(NamedTuple):
    """The arguments of `enqueue_nd_range_kernel`."""

    queue: Any
    kernel: Any
    global_work_size: Any
    local_work_size: Any
    global_work_offset: Any = None
    wait_for: Any = None
    g_times_l: bool = False
    allow_empty_ndrange: bool = False


@cache
def _is_installed(file: str) -> bool:
    folders = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    return file.startswith(folders)


def _frames() -> Iterator[Place]:
    """Innermost first, without lanelint's own."""
    ours = f"{Path(__file__).parent}{os.sep}"
    frame: FrameType | None = sys._getframe()
    while frame:
        file = frame.f_code.co_filename
        if not file.startswith((ours, "<")) and frame.f_globals.get("__name__") != "contextlib":
            yield Place(str(Path(file).absolute()), frame.f_lineno)
        frame = frame.f_back


def _is_pyopencls(place: Place) -> bool:
    return Path(place.file).is_relative_to(Path(opencl().__file__).parent)


def _stack() -> tuple[Place, ...]:
    """The program's own frames come first, and then those of other libraries."""
    return tuple(sorted(filterfalse(_is_pyopencls, _frames()), key=lambda each: _is_installed(each.file)))


def _build(source: str, options: str) -> Build:
    builder = next(_frames(), None)
    is_pyopencls = builder is not None and _is_pyopencls(builder)
    modules = (builder.file, *_own_modules()) if builder and not is_pyopencls else _own_modules()
    return Build(source, options, str(Path.cwd()), _stack(), modules, is_pyopencls)


def caller() -> Place:
    return next(iter(_stack()), Place("<program>", 1))


def _own_modules() -> tuple[str, ...]:
    modules = [each for name, each in list(sys.modules.items()) if not name.startswith("lanelint")]
    files = (object.__getattribute__(each, "__dict__").get("__file__") for each in modules if type(each) is type(sys))
    return tuple(each for each in files if isinstance(each, str) and each.endswith(".py") and not _is_installed(each))


def _text(source: object) -> str:
    return source.decode(errors="replace") if isinstance(source, bytes) else str(source)


def _around(original: Callable[..., Any], wrapper: _Wrapper) -> Callable[..., Any]:
    """The wrapper is told the result through the list that it yields."""

    @wraps(original, assigned=("__name__", "__doc__"), updated=())
    def wrapped(*arguments: Any, **named: Any) -> Any:
        try:
            with wrapper(*arguments, **named) as results:
                results.append(original(*arguments, **named))
        except BaseException as error:  # the program's tracebacks show no frame of ours
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise
        return results[0]

    return wrapped


class Hooks:
    """`launching` surrounds each launch."""

    def __init__(self, launching: Callable[[Request], AbstractContextManager[list[Any]]]) -> None:
        self._launching = launching
        self._builds: dict[int, Build] = {}  # by the program's handle, which the driver reuses once it is freed
        self._originals: list[tuple[Any, str, Any]] = []

    def install(self) -> None:
        cl = opencl()
        wanted: list[tuple[Any, str, _Wrapper]] = [
            (cl.Program, "build", self._building),
            (cl.Program, "compile", self._building),
            (cl, "link_program", self._linking),
            *((owner, "enqueue_nd_range_kernel", self._enqueueing) for owner in (cl, cl._cl)),
            *((cl.Kernel, name, self._setting(name)) for name in SETTERS),
        ]
        needed = [*(each[:2] for each in wanted), (cl.Program, "_process_build_options")]
        if missing := [name for owner, name in needed if not hasattr(owner, name)]:
            raise MissingOpenCL(f"pyopencl {cl.VERSION_TEXT} lacks `{missing[0]}`; upgrade pyopencl and lanelint")
        for owner, name, wrapper in wanted:
            self._originals.append((owner, name, vars(owner)[name]))
            setattr(owner, name, _around(getattr(owner, name), wrapper))

    def remove(self) -> None:
        while self._originals:
            setattr(*self._originals.pop())

    @contextmanager
    def _building(self, /, program: Any, options: Any = None, *_: Any, **__: Any) -> Iterator[list[Any]]:
        context = vars(program).get("_context")  # which a build from pyopencl's cache deletes
        yield []
        flags, _ = program._process_build_options(context or program.context, options)
        source = _text(vars(program).get("_source", ""))
        self._builds[program.int_ptr] = _build(source, _text(flags))

    @contextmanager
    def _linking(self, /, context: Any = None, programs: Any = (), *_: Any, **__: Any) -> Iterator[list[Any]]:
        yield (results := list[Any]())
        parts = [self._build_of(each) for each in programs]
        source = "\n".join(each.source for each in parts) * all(each.source for each in parts)
        options = " ".join(each.options for each in parts)
        self._builds[results[0].int_ptr] = parts[0]._replace(source=source, options=options)

    def _setting(self, name: str) -> _Wrapper:
        @contextmanager
        def setting(kernel: Any, *arguments: Any, **_: Any) -> Iterator[list[Any]]:
            yield []
            kept = self._kept(kernel)
            for index, value in SETTERS[name](*arguments):
                try:
                    kept[index] = held_argument(value)
                except Exception as error:  # the driver took it, so the program goes on
                    kept[index] = Unrecorded(f"could not be recorded: {error}"), None

        return setting

    def _kept(self, kernel: Any) -> dict[int, tuple[Argument, Any]]:
        """What earlier hooks saw may have changed since they were removed."""
        if vars(kernel).get(_KEPT, (None,))[0] is not self:
            vars(kernel)[_KEPT] = self, {}
        kept: dict[int, tuple[Argument, Any]] = vars(kernel)[_KEPT][1]
        return kept

    @contextmanager
    def _enqueueing(self, /, *arguments: Any, **named: Any) -> Iterator[list[Any]]:
        try:
            request = Request(*arguments, **named)
        except TypeError:  # pyopencl refuses it too
            request = None
        if request is None:
            yield []
        else:
            with self._launching(request) as results:
                yield results

    def arguments_of(self, kernel: Any) -> list[tuple[Argument, Any]]:
        unseen, kept = (Unrecorded("was set where lanelint could not see it"), None), self._kept(kernel)
        return [kept.get(index, unseen) for index in range(kernel.num_args)]

    def build_of(self, kernel: Any) -> Build:
        return self._build_of(kernel.program)

    def _build_of(self, program: Any) -> Build:
        """The driver is asked about a program that was built before the hooks were installed."""
        if known := self._builds.get(program.int_ptr):
            return known
        cl = opencl()
        options = program.get_build_info(program.get_info(cl.program_info.DEVICES)[0], cl.program_build_info.OPTIONS)
        source = program.get_info(cl.program_info.SOURCE) or ""
        return _build(source, options)
