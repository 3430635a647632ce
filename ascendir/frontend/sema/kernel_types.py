"""The ways in which a source says which cores run a kernel."""

from ascendir.dialects.ascendc import KernelType
from ascendir.dialects.location import Position
from ascendir.frontend.parse.extensions import MIX
from ascendir.frontend.parse.syntax import Unit
from ascendir.frontend.sema.errors import Unsupported
from ascendir.frontend.sema.scopes import Function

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
_MARKED = {"cube": KernelType.CUBE_ONLY, "vector": KernelType.VECTOR_ONLY}


def named_type(name: str, position: Position) -> KernelType:
    if kind := _NAMED.get(name.removeprefix("KERNEL_TYPE_").removeprefix("ASCENDC_TPL_")):
        return kind
    raise Unsupported(
        position,
        f"the kernel type {name} is not modelled",
        f"these chips take KERNEL_TYPE_ with one of {', '.join(_NAMED)}",
    )


def written_type(function: Function, unit: Unit) -> KernelType | None:
    """The default counts wherever it stands: the build reads it, and no core runs it."""
    outside = (node for node in unit.root.children if "{" not in (t.text for t in node.tokens))
    for tokens in (function.node.tokens, *(node.tokens for node in outside)):
        for call, name in zip(tokens, tokens[2:], strict=False):
            if call.text == "__kernel_type":
                return named_type(name.text.strip('"'), name.position)
    for mark in function.marks:
        if mark.startswith(MIX):
            if (kind := _RATIOS.get(mark.removeprefix(MIX))) is None:
                ratios = ", ".join(_RATIOS)
                problem = f"the ratio in {mark} is not modelled"
                raise Unsupported(function.node.position, problem, f"write one of {ratios}")
            return kind
    return next((kind for mark, kind in _MARKED.items() if mark in function.marks), None)
