"""Values for what a launch leaves open, so that a forecast is of a launch that can be run."""

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import StringAttr

from ascendir.dialects import aicore
from ascendir.passes.analysis.paths.relevance import entry_condition, step_of
from ascendir.passes.analysis.scalar.polynomial import Atom, Kind, Poly
from ascendir.passes.analysis.tree import KernelTree, Loop
from ascendir.passes.timing.trace import likely_iterations
from ascendir.passes.timing.valuation import Valuation


def likely_arguments(kernels: Sequence[KernelTree], blocks: int) -> dict[str, int]:
    """Those with which the first loop that each of them bounds has its likely trip count."""
    found: dict[str, int] = {}
    for kernel in kernels:
        values, names = first_block(kernel, found, blocks), _open_arguments(kernel)
        for loop in kernel.body.walk():
            if isinstance(loop, Loop) and not loop.header and (step := values.of(step_of(loop))):
                solved = _solve(entry_condition(loop), likely_iterations(loop) * step - 1, values)
                if solved and solved[0] in names:
                    found[names[solved[0]]] = solved[1]
                    values.assign(*solved)
    return found


def first_block(kernel: KernelTree, arguments: Mapping[str, int], blocks: int) -> Valuation:
    values = Valuation()
    launch: Mapping[str, int] = {
        aicore.LaunchValue.BLOCK_IDX: 0,
        aicore.LaunchValue.BLOCK_NUM: blocks,
        aicore.LaunchValue.SUBBLOCK_IDX: 0,
    }
    for atom, name in _open_arguments(kernel).items():
        values.assign(atom, arguments.get(name))
    for atom, which in launch_values(kernel).items():
        values.assign(atom, launch.get(which))
    return values


def launch_values(kernel: KernelTree) -> dict[Atom, str]:
    function = kernel.function
    asked = [(o.result, o.which) for o in function.walk() if isinstance(o, aicore.LaunchValueOp)]
    given = [
        (argument, aicore.attributes_of_argument(function, argument.index).get(aicore.ARG_LAUNCH))
        for argument in function.args
    ]
    return {
        atom: which.data
        for value, which in (*asked, *given)
        if isinstance(which, StringAttr) and (atom := kernel.values[value].atom)
    }


def _open_arguments(kernel: KernelTree) -> dict[Atom, str]:
    return {
        atom: name
        for name, argument in aicore.named_arguments(kernel.function).items()
        if (atom := kernel.values[argument].atom) and atom.kind is Kind.UNKNOWN
    }


def _solve(poly: Poly, target: int, values: Valuation) -> tuple[Atom, int] | None:
    """For its only unknown, by way of any divisions."""
    unknown, rest = poly.split(lambda atoms, _: any(values.of(a.poly) is None for a in atoms))
    match unknown.terms:
        case (((atom,), factor),) if factor > 0:
            value = (target - (values.of(rest) or 0)) // factor
        case _:
            return None
    if atom.kind is Kind.FLOOR:
        dividend, divisor = atom.args[0], atom.args[1].offset
        # One that rounds up gets a whole last tile too.
        return _solve(dividend, value * divisor + dividend.offset % divisor, values)
    return (atom, value) if atom.interval[0] <= value <= atom.interval[1] else None
