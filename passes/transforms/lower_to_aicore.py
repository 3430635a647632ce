"""`lower-to-aicore`: replaces a module by what the checker and the simulator see."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from ascendir.passes.base import KernelPass
from ascendir.passes.diagnostics import Finding
from ascendir.passes.options import BuildOptions
from ascendir.passes.sync.build import build


@dataclass(frozen=True)
class LowerPass(KernelPass, BuildOptions):
    """Lowers to `aicore`. Ascend C comes out with BiSheng's sync, unless that is off."""

    name = "lower-to-aicore"

    def run(self, module: ModuleOp) -> list[Finding]:
        built = build(module, self)
        built.refuse_faults()
        module.body.detach_block(0)
        built.lowered.module.body.move_blocks(module.body)
        module.attributes = built.lowered.module.attributes
        return built.findings
