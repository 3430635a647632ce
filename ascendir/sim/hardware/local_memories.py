"""The memories of one block's cores, and which core reaches which."""

import numpy as np

from ascendir.dialects.target import Core, Space
from ascendir.dialects.target.units import STACK_BYTES
from ascendir.sim.hardware.machine import Machine
from ascendir.sim.hardware.signals import CUBE, VECTORS
from ascendir.sim.memory import Memory


class LocalMemories:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._memories: dict[tuple[str, Space], Memory] = {}

    def _memory(self, owner: str, space: Space, size: int) -> Memory:
        if (owner, space) not in self._memories:
            memory = self._memories[owner, space] = Memory(
                space.upper(), space, np.zeros(size, np.uint8)
            )
            if garbage := self._machine.launch.garbage:
                memory.data[:] = garbage
            if self._machine.launch.with_data:
                memory.undefined = np.full(size, 0xFF, np.uint8)
        return self._memories[owner, space]

    def in_reach(self, core: str) -> dict[tuple[str | None, Space], Memory]:
        chip = self._machine.chip
        reach: dict[tuple[str | None, Space], Memory] = {
            (None, Space.STACK): self._memory(core, Space.STACK, STACK_BYTES)
        }
        for space, memory in chip.memories.items():
            for owner in (CUBE,) if memory.core is Core.CUBE else VECTORS:
                if owner == core:
                    reach[None, space] = self._memory(owner, space, memory.size)
                if chip.cores_share_local_memory and space in (Space.UB, Space.L1):
                    reach[owner, space] = self._memory(owner, space, memory.size)
                    reach.setdefault((None, space), reach[owner, space])
        return reach
