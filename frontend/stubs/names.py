"""Stand-in definitions for undefined names, and what each assumes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from lanelint.frontend.stubs.guarded_sizes import keeping_the_work
from lanelint.frontend.stubs.sizes import WAVE_SIZES, suggested_sizes, words_in
from lanelint.frontend.stubs.usage import Role, Usage

EFFECT = "__lane_effect_"  # with a name after it, a function that stands for that statement
MOST_NAMES = 200
MOST_LIBRARIES = 6  # files of the repository that are read first, for their definitions
MOST_PASSES = 12
_SMALLEST_GROUP = 8
_QUALIFIERS = {
    "kernel": ("kernel", "__global__"),
    "global": ("global", ""),
    "local arg": ("local", ""),
    "local ptr": ("local", ""),
    "local": ("local", "__shared__"),
    "shared": ("local", "__shared__"),
    "(sh?mem|lds)": ("local", "__shared__"),
    "constant": ("constant", ""),
    "device": ("", "__device__"),
    "inline": ("", "inline"),
}
_QUERIES = {
    "local id": ("get_local_id(0)", "threadIdx.x"),
    **dict.fromkeys(("tid", "lid", "thread id", "thread idx"), ("get_local_id(0)", "threadIdx.x")),
    "gid": ("get_global_id(0)", "(blockIdx.x * blockDim.x + threadIdx.x)"),
    "block id": ("get_group_id(0)", "blockIdx.x"),
    "lane id": ("get_sub_group_local_id()", "(threadIdx.x % warpSize)"),
    **dict.fromkeys(("warp id", "wave id"), ("get_sub_group_id()", "(threadIdx.x / warpSize)")),
    "local size": ("get_local_size(0)", "blockDim.x"),
    "group id": ("get_group_id(0)", "blockIdx.x"),
    "num groups": ("get_num_groups(0)", "gridDim.x"),
    "global id": ("get_global_id(0)", "(blockIdx.x * blockDim.x + threadIdx.x)"),
    "global size": ("get_global_size(0)", "(gridDim.x * blockDim.x)"),
}
_INTEGER_TYPES = (
    (r"\b(ulong|u(int)?64)\b", "ulong"),
    (r"\b(long|i(nt)?64)\b", "long"),
    (r"\b(uchar|byte|u(int)?8)\b", "uchar"),
    (r"\b(ushort|u(int)?16)\b", "ushort"),
    (r"\b(uint|unsigned|u(int)?32|flags?|mask)\b", "uint"),
    (r"\b(int(32)?|index|idx|size|count|offset)\b", "int"),
)
_COMPONENTS = re.compile(r"[xyzw]{1,4}|[sS][0-9a-fA-F]+|lo|hi|even|odd")
_HARMLESS = re.compile(r"\b(unused|maybe unused|print\w*|log|debug|trace|unroll|pragma|nounroll|static assert)\b")
_DIVIDES_UP = re.compile(r"ceil ?div(ide)?|(i ?)?div(ide)? ?(round )?(up|ceil)|cdiv")
_ASSERTION = re.compile(r"\b(assert|assume)\b")


class Supply(NamedTuple):
    role: Role
    definition: str  # a macro, as after -D, or else a declaration
    premise: str
    is_size: bool = False

    @property
    def is_macro(self) -> bool:
        return not self.definition.endswith(";") or self.role is Role.FRAGMENT


class Supplies:
    """Each reading makes other guesses at sizes, and at whether a statement is a barrier."""

    def __init__(self, reading: int, *, is_cuda: bool) -> None:
        self.reading = reading
        self.by_name: dict[str, Supply] = {}
        self._is_cuda = is_cuda

    def add(
        self,
        name: str,
        usage: Usage,
        role: Role | None = None,
        *,
        is_size: bool = False,
        may_be_macro: bool = True,
        text: str = "",
    ) -> Supply:
        """`text` is that of the file, which may define the name for some other configuration."""
        role, words = role or usage.role(name), words_in(name)
        is_constant = role is Role.VALUE and may_be_macro
        example = re.search(rf"#[ \t]*define[ \t]+{name}[ \t]+(\d+)\s", text) if is_constant else None
        rank = usage.array_rank(name) if is_constant else 0
        # A constant that names a size of the launch must agree with it, which an argument need not.
        names_size = name.isupper() and min(suggested_sizes(name) or (0,)) >= _SMALLEST_GROUP
        if is_constant and words in _QUERIES and not (is_size or rank):
            query = _QUERIES[words][self._is_cuda]
            supply = Supply(role, f"{name}={query}", f"`{name}` stands for `{query}`")
        elif is_constant and (is_size or rank or names_size or example):
            supply = self._size(name, usage, rank, example and int(example[1]))
        elif role in (Role.FRAGMENT, Role.STATEMENT):
            supply = self._statement(name, role, takes_arguments=usage.takes_arguments(name))
        elif role is Role.QUALIFIER:
            choices = (pair for word, pair in _QUALIFIERS.items() if re.search(rf"\b{word}\b", words_in(name)))
            meaning = next(choices, ("", ""))[self._is_cuda]
            head = f"{name}(...)" if usage.takes_arguments(name) else name
            supply = Supply(
                role, f"{head}={meaning}", f"`{name}` stands for {f'`{meaning}`' if meaning else 'nothing'}"
            )
        elif role is Role.FUNCTION and self._is_cuda and (maker := self._maker(name)):
            supply = Supply(role, f"{name}={maker}", f"`{name}` stands for `{maker}`")
        elif role is Role.FUNCTION and may_be_macro and _DIVIDES_UP.fullmatch(words):
            supply = Supply(role, f"{name}(a,b)=(((a)+(b)-1)/(b))", f"`{name}` divides and rounds up")
        elif role is Role.FUNCTION:
            supply = Supply(role, self._function(name), "")
        else:
            supply = self._data(name, usage, role)
        self.by_name[name] = supply
        return supply

    def _size(self, name: str, usage: Usage, rank: int, example: int | None) -> Supply:
        sizes = suggested_sizes(name) or ((256, 128) if rank == 1 else (32, 16))
        if example is not None and sizes is not WAVE_SIZES:
            sizes = example, example
        elif rank > 1 and sizes[0] > 32 and "THREAD" not in name.upper():  # the side of a square
            sizes = 16, 8
        size = sizes[self.reading]
        if example is None and sizes is not WAVE_SIZES:
            size = keeping_the_work(name, size, usage)
        return Supply(Role.VALUE, f"{name}={size}", f"`{name}` is {size}", is_size=True)

    def _statement(self, name: str, role: Role, *, takes_arguments: bool) -> Supply:
        head, ending = f"{name}(...)" if takes_arguments else name, ";" * (role is Role.FRAGMENT)
        if _HARMLESS.search(words_in(name)):
            return Supply(role, f"{head}=", f"`{name}` does nothing that bears on races")
        if _ASSERTION.search(words_in(name)) and takes_arguments:
            return Supply(role, f"{name}(test,...)=__builtin_assume(test){ending}", f"`{name}` is an assertion")
        return Supply(role, f"{head}={EFFECT}{name}({'__VA_ARGS__' * takes_arguments}){ending}", "")

    def _maker(self, name: str) -> str | None:
        """CUDA's constructor for the vector that a stand-in type is."""
        made = self.by_name.get(name.removeprefix("make_"))
        vector = made and re.fullmatch(r"typedef (\w+\d) \w+;", made.definition)
        return f"make_{vector[1]}" if vector else None

    def _function(self, name: str) -> str:
        """OpenCL's front end needs no declaration."""
        return f"template <class... A> __host__ __device__ __lane_result<A...> {name}(A &&...);" * self._is_cuda or ";"

    def _data(self, name: str, usage: Usage, role: Role) -> Supply:
        wide = re.fullmatch(r"(u?(?:char|short|int|long)|half|float)32", name) if role is Role.TYPE else None
        if wide and not self._is_cuda and usage.members(name, role):  # some vendors' vectors go on past 16
            return Supply(
                role, f"typedef {wide[1]} {name} __attribute__((ext_vector_type(32)));", f"`{name}` is a vector"
            )
        type_ = _inferred_type(name, usage, role, is_cuda=self._is_cuda)
        if role is Role.TYPE:
            return Supply(role, f"typedef {type_} {name};", f"`{name}` is `{type_}`")
        if role is Role.ARRAY:
            return Supply(
                role,
                f"extern {'__device__' if self._is_cuda else 'global'} {type_} {name}[];",
                f"`{name}` is a buffer of `{type_}`",
            )
        premise = f"`{name}` is some constant" if role is Role.VALUE else f"`{name}` is a private variable"
        return Supply(role, f"extern {'__constant__' if self._is_cuda else 'constant'} {type_} {name};", premise)

    def reached(self, start: Iterable[str], words_of: Callable[[str], Iterable[str]]) -> list[Supply]:
        """Those among the words, or among the words of whatever they name, however far down."""
        pending = list(dict.fromkeys(start)) if self.by_name else []
        seen = set(pending)
        for name in pending:
            pending += (news := [each for each in dict.fromkeys(words_of(name)) if each not in seen])
            seen.update(news)
        return [supply for name, supply in self.by_name.items() if name in seen]


def _inferred_type(name: str, usage: Usage, role: Role, *, is_cuda: bool) -> str:
    spelt = words_in(name)
    members = {} if f"{name}4" in usage.places or f"{name}3" in usage.places else usage.members(name, role)
    if not all(map(_COMPONENTS.fullmatch, members)):
        fields = (
            f"{'float4' if further == '.' else 'float'} {each}{'[64]' * (further == '[')};"
            for each, further in members.items()
        )
        return f"struct {{ {' '.join(fields)} }}"
    width = re.search(r"(?<=[a-z])(2|3|4|8|16)$", spelt) if role is Role.TYPE else None
    stem = spelt.removesuffix(width[0]) if width and int(width[0]) <= 4 else spelt
    named = (type_ for pattern, type_ in _INTEGER_TYPES if re.search(pattern, stem) and role is Role.TYPE)
    is_integer = usage.holds_integers(name, role) or (role is Role.VALUE and not members)
    element = next(named, "int" if is_integer and not width else "float")
    width = None if re.search(r"(int|[iu])(8|16)$", spelt) else width
    count = int(width[0]) if width else 4 if members else 1
    return element if count == 1 or (is_cuda and count > 4) else f"{element}{count}"
