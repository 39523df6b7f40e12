"""What the directives of LLVM and CLRX say about the GPU and about each kernel."""

from __future__ import annotations

import re
from collections.abc import Mapping

from lanelint.frontend.listings.expressions import evaluate
from lanelint.model.assembly import Routine
from lanelint.model.ir import Ask, Query

# The names that CLRX and AMD's older tools use.
_FAMILIES = {
    6: "gcn1.0 si capeverde pitcairn tahiti oland hainan",
    7: "gcn1.1 ci bonaire spectre spooky kalindi mullins hawaii",
    8: "gcn1.2 vi iceland tonga carrizo stoney fiji ellesmere baffin polaris10 polaris11 gfx804",
    9: "gcn1.4 gcn1.4.1 gfx9 vega vega10 vega11 vega12 vega20",
    10: "gcn1.5 gcn1.5.1 gfx10 navi",
}
_GFX = re.compile(r"gfx(\d{1,2})[0-9a-f]{2}\b")
# Each fact, with its names in LLVM's descriptor, in LLVM's older header and in CLRX.
_LOCAL_BYTES = ("group_segment_fixed_size", "workgroup_group_segment_byte_size", "localsize", "hwlocal")
_REGISTERS = ("next_free_vgpr", "workitem_vgpr_count", "vgprsnum")
_USER_REGISTERS = {
    "private_segment_buffer": 4,
    "dispatch_ptr": 2,
    "queue_ptr": 2,
    "kernarg_segment_ptr": 2,
    "dispatch_id": 2,
    "flat_scratch_init": 2,
    "private_segment_size": 1,
}
_MOST_USER_REGISTERS = 32

Settings = dict[str, tuple[str, tuple[int | None, ...]]]  # each directive's text, and its values


def setting(text: str, symbols: Mapping[str, int]) -> tuple[str, tuple[int | None, ...]]:
    return text, tuple(evaluate(each, symbols) for each in text.split(",")[:3])


def processor_in(directive: str, text: str) -> tuple[str, int] | None:
    """The processor's name and generation, if the directive gives them."""
    if directive == "hsa_code_object_isa":
        text = "gfx" + "".join(re.findall(r"\d+", text)[:3])
    elif directive not in ("amdgcn_target", "gpu", "arch", "asic"):
        return None
    if gfx := _GFX.search(name := text.lower().strip('" ')):
        return gfx[0], int(gfx[1])
    return next(((name, generation) for generation, names in _FAMILIES.items() if name in names.split()), None)


def metadata_settings(text: str) -> dict[str, Settings]:
    """The group sizes in LLVM's YAML, by kernel."""
    found: dict[str, Settings] = {}
    for entry in re.split(r"\n {0,2}- ", text):
        if symbol := re.search(r"\.symbol:\s*['\"]?([\w.$]+)\.kd", entry):
            keys = re.findall(r"\.(reqd_workgroup_size|max_flat_workgroup_size):([-\d\s,\[\]]+)", entry)
            found[symbol[1]] = {key: setting(",".join(re.findall(r"\d+", values)), {}) for key, values in keys}
    return found


def configure(routine: Routine, settings: Settings) -> None:
    def number(*names: str) -> int | None:
        return next((value for name in names for value in settings.get(name, ("", ()))[1][:1]), None)

    for name in "cws", "reqd_work_group_size", "reqd_workgroup_size":
        sizes = [each for each in settings.get(name, ("", ()))[1] if each and each > 0]
        if sizes and len(sizes) == len(settings[name][1]):
            routine.required_local_size = tuple(sizes)
    routine.largest_group = number("max_flat_workgroup_size")
    routine.local_bytes = max(0, number(*_LOCAL_BYTES) or 0)
    routine.registers = max(0, number(*_REGISTERS) or 0) or None
    if (is_narrow := 1 if "wave32" in settings else number("wavefront_size32")) is not None:
        routine.wave_size = 32 if is_narrow else 64

    first = number("user_sgpr_count", "userdatanum")
    axes = [axis for axis in range(3) if "xyz"[axis] in settings.get("dims", ("x",))[0].partition(",")[0]]
    if "next_free_vgpr" in settings:
        stated = sum(size for name, size in _USER_REGISTERS.items() if number(f"user_sgpr_{name}"))
        first = stated if first is None else first
        flags = (number(f"system_sgpr_workgroup_id_{axis}") for axis in "xyz")
        axes = [axis for axis, flag in enumerate(flags) if flag or (flag is None and not axis)]
    if first is not None and 0 <= first <= _MOST_USER_REGISTERS:
        routine.inputs = {f"s{at}": None for at in range(first)}
        if routine.generation < 12:
            routine.inputs |= {f"s{at}": Query(Ask.GROUP_ID, axis) for at, axis in enumerate(axes, first)}
    if routine.generation >= 12:
        routine.inputs["ttmp9"] = Query(Ask.GROUP_ID)
