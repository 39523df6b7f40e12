"""What is known about one GPU. docs/hardware.md explains each fact."""

from __future__ import annotations

from typing import NamedTuple

WIDEST_WAVE = 64


class Target(NamedTuple):
    """A limit of None is not known, or does not exist. A *unit* is what holds a group: an SM, a CU or a WGP."""

    name: str
    wave_size: int
    lockstep: bool  # whether the lanes of a wave run each statement together
    architecture: str = ""
    generation: int = 0  # 90 for sm_90, and 9 for gfx906
    products: tuple[str, ...] = ()  # other names
    wave_sizes: tuple[int, ...] = ()  # that it can run; empty for any
    max_group: int | None = None
    max_group_axes: tuple[int, ...] = ()  # work-items along x, y and z
    max_grid_axes: tuple[int, ...] = ()  # groups along each, in a CUDA or HIP launch

    local_per_group: int | None = None  # in bytes, like the next four
    local_opt_in: int | None = None  # what a CUDA program may ask for
    local_per_unit: int | None = None
    local_granule: int = 1
    local_reserved: int = 0  # for each resident group
    local_banks: int | None = None
    local_atomics: bool = True

    compute_units: int | None = None
    unit_width: int = 1  # compute units in a unit
    waves_per_unit: int | None = None
    wave_pool: int = 1  # the number of units that share `waves_per_unit`
    cooperative_waves: int | None = None  # for each unit, if a cooperative launch allows fewer than it holds
    groups_per_unit: int | None = None
    lone_waves_count: bool = True  # whether a group of one wave counts towards `groups_per_unit`

    max_registers: int | None = None  # for each work-item
    registers_per_unit: int | None = None  # summed over lanes, like the granule
    register_granule: int = 1
    register_files: int = 1  # a wave's registers come from one of them
    registers_by_group: bool = False  # whether they are handed out to a whole group, not to each wave

    gws: bool | None = None  # None if it depends on the device
    gws_init_offset: int = -1  # added to the number of waves

    macros: tuple[str, ...] = ()  # as after -D; `!NAME` removes one
    opencl_macros: tuple[str, ...] = ()
    cuda_macros: tuple[str, ...] = ()
    hip_macros: tuple[str, ...] = ()
    unconfirmed: tuple[str, ...] = ()  # the facts on which no error may rest

    # These come from the call, not from a model.
    file: str = ""  # of a user's model
    registers: int | None = None  # that each work-item uses

    @property
    def runs_amdgcn(self) -> bool:
        return "__AMDGCN__" in self.macros

    def can_run(self, wave_size: int) -> bool:
        return wave_size in (self.wave_sizes or (wave_size,))

    def refined(self, wave_size: int | None, compute_units: int | None, registers: int | None) -> Target:
        """With what the user has stated. A wave size that it cannot run is left aside."""
        return self._replace(
            wave_size=wave_size if wave_size and self.can_run(wave_size) else self.wave_size,
            wave_sizes=(wave_size,) if wave_size and self.can_run(wave_size) else self.wave_sizes,
            compute_units=compute_units or self.compute_units,
            unconfirmed=tuple(each for each in self.unconfirmed if not (compute_units and each == "compute_units")),
            registers=registers or self.registers,
        )

    def with_sub_group_size(self, size: int | None) -> Target:
        """As a kernel's attribute requires. No attribute makes lockstep reach past the hardware's widest wave."""
        if size is None or (self.lockstep and size > max(self.wave_sizes or (self.wave_size,))):
            return self
        return self._replace(wave_size=size, wave_sizes=(size,))

    def macros_for(self, language: str) -> tuple[str, ...]:
        own = {"opencl": self.opencl_macros, "cuda": self.cuda_macros, "hip": self.hip_macros}[language]
        macros = (*self.macros, *own)
        for fact in "architecture", "generation", "wave_size":
            macros = tuple(each.replace(f"{{{fact}}}", str(getattr(self, fact))) for each in macros)
        return macros

    def waves_in(self, group_size: int) -> int:
        return -(-group_size // self.wave_size)
