"""The ways in which a source says which cores run a kernel."""

from ascendir.dialects.ascendc import KernelType
from ascendir.dialects.location import Position
from ascendir.frontend.errors import Unsupported
from ascendir.frontend.parse.nodes import Node
from ascendir.frontend.parse.unit import Unit

_NAMED = {
    "AIV_ONLY": KernelType.VECTOR_ONLY,
    "AIC_ONLY": KernelType.CUBE_ONLY,
    "MIX_AIV_1_0": KernelType.MIX_0_1,
    "MIX_AIC_1_0": KernelType.MIX_1_0,
    "MIX_AIC_1_1": KernelType.MIX_1_1,
    "MIX_AIC_1_2": KernelType.MIX,
}
_RATIOS = {
    f"({kind.cube_cores},{kind.vector_cores})": kind
    for name, kind in _NAMED.items()
    if name.startswith("MIX")
}
_MIX = "__mix__"
_MARKED = {"cube": KernelType.CUBE_ONLY, "vector": KernelType.VECTOR_ONLY}


def named_type(name: str, position: Position) -> KernelType:
    if kind := _NAMED.get(name.removeprefix("KERNEL_TYPE_").removeprefix("ASCENDC_TPL_")):
        return kind
    raise Unsupported(
        position,
        f"the kernel type {name} is not modelled",
        f"these chips take KERNEL_TYPE_ with one of {', '.join(_NAMED)}",
    )


def written_type(function: Node, unit: Unit) -> KernelType | None:
    """The default counts wherever it stands: the build reads it, and no core runs it."""
    said = list(unit.messages("has the kernel type "))
    own = [(name, at) for name, at in said if function.contains(at)]
    shared = [(name, at) for name, at in said if not any(k.contains(at) for k in unit.kernels)]
    for name, position in own or shared:
        return named_type(name, position)
    for mark in function.marks:
        if mark.startswith(_MIX):
            if (kind := _RATIOS.get(mark.removeprefix(_MIX).replace(" ", ""))) is None:
                ratios = ", ".join(_RATIOS)
                problem = f"the ratio in {mark} is not modelled"
                raise Unsupported(function.position, problem, f"write one of {ratios}")
            return kind
    return next((kind for mark, kind in _MARKED.items() if mark in function.marks), None)
