"""Decides whether an `aicore.require` is sure to fail."""

from xdsl.ir import Operation

from ascendir.passes.analysis.polynomial import ZERO, Atom, Poly, is_non_negative
from ascendir.passes.analysis.tree import Block, Branch, Loop, Unmet


def unmet(op: Operation, value: Poly, limit: Poly, block: Block) -> Unmet | None:
    excess = value - limit
    if is_non_negative(excess - 1):
        numbers = (
            each.constant if each.constant is not None else "some" for each in (value, limit)
        )
        return Unmet(op, *numbers)
    # Loops with constant bounds and no branch in between reach the extremes of their counters.
    reached: set[Atom] = set()
    while block.parent and not isinstance(block.parent, Branch):
        if isinstance(block.parent, Loop) and [
            b for b, _ in block.parent.counter.upper if not b.terms
        ]:
            reached.add(block.parent.counter)
        block = block.parent.block
    is_linear = all(len(atoms) == 1 and atoms[0] in reached for atoms, _ in excess.terms)
    if not (is_linear and excess.terms and excess.interval()[1] > 0):
        return None
    worst = {
        atoms[0]: Poly.of(int(atoms[0].interval[factor > 0])) for atoms, factor in excess.terms
    }
    value, limit = (each.substitute(lambda atom: worst.get(atom, ZERO)) for each in (value, limit))
    return Unmet(op, value.offset, limit.offset)
