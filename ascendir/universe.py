"""Offers our dialects and passes to stock `xdsl-opt`, which finds this as an entry point."""

from xdsl.universe import Universe

from ascendir.passes.pipelines import PASSES
from ascendir.text.dialects import DIALECTS

UNIVERSE = Universe(all_dialects=DIALECTS, all_passes={**PASSES})
