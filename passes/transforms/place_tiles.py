"""`place-tiles`: memory allocation for the tiles that have no address."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from ascendir.passes.base import KernelPass
from ascendir.passes.diagnostics import Finding
from ascendir.passes.lowering import chip_of
from ascendir.passes.memory.allocate.placement import place_tiles


@dataclass(frozen=True)
class PlaceTilesPass(KernelPass):
    """Gives an address to each tile that has none."""

    name = "place-tiles"

    target: str | None = None

    def run(self, module: ModuleOp) -> list[Finding]:
        place_tiles(module, chip_of(module, self.target))
        return []
