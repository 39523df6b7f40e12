"""Stand-in definitions for undefined names, and what each assumes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from lanelint.frontend.stubs import hints
from lanelint.frontend.stubs.guarded_sizes import keeping_the_work
from lanelint.frontend.stubs.qualifiers import meaning_of, name_builder
from lanelint.frontend.stubs.sizes import hinted, hints_at, suggested_sizes
from lanelint.frontend.stubs.types import has_members, inferred_type
from lanelint.frontend.stubs.usage import Role, Usage

EFFECT = "__lane_effect_"  # with a name after it, a function that stands for that statement
MOST_NAMES = 200
MOST_LIBRARIES = 6  # files of the repository that are read first, for their definitions
MOST_PASSES = 14
_IMAGE = re.compile(r"image[123]d\w*_t")
_SMALLEST_GROUP = 8
_ROOMY = 2048
_ARRAY_BITS = 12  # the factors of one size share them


class Supply(NamedTuple):
    role: Role
    definition: str  # a macro, as after -D, or else a declaration
    premise: str
    is_size: bool = False  # or another choice that a finding must name
    is_everywhere: bool = False  # it may bear on kernels that have no word of it
    is_for_conditionals: bool = False  # but is no guess behind their findings
    is_number: bool = False  # a type whose whole name is a usual one for an integer, so that it hides no code

    @property
    def is_macro(self) -> bool:
        return not self.definition.endswith(";") or self.role is Role.FRAGMENT


class Supplies:
    """Each reading makes other guesses at sizes, and at whether a statement is a barrier."""

    def __init__(self, reading: int, passed: Callable[[str], int | None] = lambda _: None, *, is_cuda: bool) -> None:
        """`passed` gives the value that the host seems to have for a size."""
        self.reading = reading
        self._passed = passed
        self.by_name: dict[str, Supply] = {}
        self.required: set[str] = set()  # macros of which an `#error` asks only that they be defined
        self.linked: dict[str, str] = {}  # for a function that is only declared, the file that has its body
        self._is_cuda = is_cuda

    def macros(self) -> list[str]:
        """As after -D. One that is only required stands for itself, so that its uses can tell what it is."""
        own = {name: each.definition for name, each in self.by_name.items() if each.is_macro}
        return [*(f"{each}={each}" for each in sorted(self.required - own.keys())), *own.values()]

    def add(
        self,
        name: str,
        usage: Usage,
        role: Role | None = None,
        *,
        is_size: bool = False,
        may_be_macro: bool = True,
        text: str = "",
        rest_of_group: int = 0,
    ) -> Supply:
        """`text` is that of the file, which may define the name for some other configuration.

        If a required size has the name as a factor, `rest_of_group` is the product of the numbers beside it.
        """
        role = role or usage.role(name)
        is_constant = role is Role.VALUE and may_be_macro
        example = re.search(rf"#[ \t]*define[ \t]+{name}[ \t]+(\d+)\s", text) if is_constant else None
        rank = usage.array_rank(name) if is_constant else 0
        # A constant that names a size of the launch must agree with it, which an argument need not.
        names_size = name.isupper() and min(suggested_sizes(name) or (0,)) >= _SMALLEST_GROUP
        if is_constant and not example and (axis := usage.axis_of(name)) is not None:
            supply = Supply(role, f"{name}={axis}", f"`{name}` is {axis}", is_size=True)
        elif is_constant and not (is_size or rank) and (queries := hinted(name, hints.QUERIES)):
            query = queries[self._is_cuda]
            supply = Supply(role, f"{name}={query}", f"`{name}` stands for `{query}`")
        elif is_constant and (is_size or rank or names_size or example):
            supply = self._size(name, usage, rank, int(example[1]) if example else self._passed(name), rest_of_group)
        elif may_be_macro and not self._is_cuda and (builtin := _image_access(name, usage, role)):
            supply = Supply(Role.FUNCTION, f"{name}={builtin}", f"`{name}` stands for `{builtin}`")
        elif role in (Role.FRAGMENT, Role.STATEMENT):
            supply = self._statement(name, role, takes_arguments=usage.takes_arguments(name))
        elif role is Role.QUALIFIER:
            meaning = meaning_of(name, usage, is_cuda=self._is_cuda)
            head = f"{name}(...)" if usage.takes_arguments(name) else name
            supply = Supply(
                role, f"{head}={meaning}", f"`{name}` stands for {f'`{meaning}`' if meaning else 'nothing'}"
            )
        elif role is Role.NAME:
            supply = Supply(role, name_builder(name, usage, is_cuda=self._is_cuda), f"`{name}` names a function")
        elif role is Role.FUNCTION and self._is_cuda and (maker := self._maker(name)):
            supply = Supply(role, f"{name}={maker}", f"`{name}` stands for `{maker}`")
        elif role is Role.FUNCTION and may_be_macro and hints_at(name, hints.DIVIDES_UP):
            supply = Supply(role, f"{name}(a,b)=(((a)+(b)-1)/(b))", f"`{name}` divides and rounds up")
        elif role is Role.FUNCTION:
            supply = Supply(role, self._function(name), "")
        else:
            supply = self._data(name, usage, role)
        self.by_name[name] = supply
        return supply

    def _size(self, name: str, usage: Usage, rank: int, example: int | None, rest_of_group: int) -> Supply:
        sizes = suggested_sizes(name) or ((256, 128) if rank == 1 else (32, 16))
        if example is not None and sizes is not hints.WAVE_SIZES:
            sizes = example, example
        elif rest_of_group and rank <= 1 and not suggested_sizes(name):
            sizes = tuple(max(each // rest_of_group, 2) for each in hints.GROUP_SIZES)
        elif (factors := usage.factors_beside(name)) > 2 and sizes is not hints.WAVE_SIZES:
            size = min(sizes[0], 1 << max(_ARRAY_BITS // factors, 1))  # or no device would have room for the array
            sizes = size, max(size // 2, 2)
        elif rank > 1 and sizes[0] > 32 and not hints_at(name, hints.COUNTS_THREADS):  # the side of a square
            sizes = 16, 8
        elif rank == 1 and not suggested_sizes(name) and [usage[at - 1] for at in usage.uses(name)] == ["["]:
            sizes = _ROOMY, _ROOMY  # it says only how much room there is, which must not keep other guesses small
        size = sizes[self.reading]
        if example is None and sizes is not hints.WAVE_SIZES:
            size = keeping_the_work(name, size, usage)
        return Supply(Role.VALUE, f"{name}={size}", f"`{name}` is {size}", is_size=True)

    def _statement(self, name: str, role: Role, *, takes_arguments: bool) -> Supply:
        head, ending = f"{name}(...)" if takes_arguments else name, ";" * (role is Role.FRAGMENT)
        if hints_at(name, hints.HARMLESS):
            return Supply(role, f"{head}=", f"`{name}` does nothing that bears on races")
        if hints_at(name, hints.ASSERTION) and takes_arguments:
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
        if wide and not self._is_cuda and has_members(name, usage):  # some vendors' vectors go on past 16
            return Supply(
                role, f"typedef {wide[1]} {name} __attribute__((ext_vector_type(32)));", f"`{name}` is a vector"
            )
        type_ = inferred_type(name, usage, role, is_cuda=self._is_cuda)
        if role is Role.TYPE:
            is_plain = bool(re.fullmatch(hints.INTEGER_NAMES, name))
            return Supply(role, f"typedef {type_} {name};", f"`{name}` is `{type_}`", is_number=is_plain)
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
        pending = list(dict.fromkeys(start)) if self.by_name or self.linked else []
        seen = set(pending)
        for name in pending:
            pending += (news := [each for each in dict.fromkeys(words_of(name)) if each not in seen])
            seen.update(news)
        bodies = (
            Supply(Role.FUNCTION, ";", f"`{name}` is the one in {path}")
            for name, path in self.linked.items()
            if name in seen
        )
        own = (supply for name, supply in self.by_name.items() if name in seen)
        around = (supply for name, supply in self.by_name.items() if supply.is_everywhere and name not in seen)
        return [
            *own,
            *(each._replace(is_size=each.is_size and not each.is_for_conditionals) for each in around),
            *bodies,
        ]


def _image_access(name: str, usage: Usage, role: Role) -> str | None:
    """Hosts choose between the built-ins for `half` and for `float` with a macro, which is called as they are."""
    calls = [list(usage.arguments(at + 1)) for at in usage.uses(name) if usage[at + 1] == "("]
    firsts = (usage.uses(usage.text(each[0])) for each in calls)
    if not calls or not all(any(_IMAGE.fullmatch(usage[at - 1]) for at in each) for each in firsts):
        return None
    counts = set(map(len, calls))
    if role is Role.STATEMENT:
        return "write_imagef" if counts == {3} else None
    return "read_imagef" if role is Role.FUNCTION and counts <= {2, 3} else None
