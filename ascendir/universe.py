"""Offers our dialects and passes to stock `xdsl-opt`, which finds this as an entry point."""

from xdsl.universe import Universe

from ascendir.passes.pipelines import PASSES
from ascendir.text.dialects import DIALECTS

# xdsl refuses to start if a name is offered twice, so it keeps its own, smaller `emitc`.
_OURS = {name: load for name, load in DIALECTS.items() if name != "emitc"}

UNIVERSE = Universe(all_dialects=_OURS, all_passes={**PASSES})
