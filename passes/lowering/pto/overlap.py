"""Applies an op's rules on operands that share bytes."""

from collections.abc import Iterator, Mapping, Sequence
from math import prod

from xdsl.ir import Operation, SSAValue

from ascendir.dialects import aicore, pto
from ascendir.dialects.aicore.overlap import Extent, OverlapRule, Sharing, violation
from ascendir.dialects.pto import Role
from ascendir.dialects.pto.tile_overlap import overlap_limits
from ascendir.passes.lowering.pto.context import Context
from ascendir.passes.lowering.pto.limits import name_of

Views = Mapping[Role, Sequence[SSAValue]]
"""The lowered operands. Any kind of destination counts as `DEST`."""
_Named = tuple[str, SSAValue]


def limit(context: Context, op: pto.TileOp, views: Views, steps: Sequence[Operation]) -> None:
    """Known addresses are judged here. The rest is left to the checker's paths and to a run."""
    instructions = [step for step in steps if isinstance(step, aicore.Instruction)]
    for sharing, written, other in _pairs(context, op, views):
        first, second = _extent(written[1]), _extent(other[1])
        if first and second:
            if _is_dense(first) and _is_dense(second):
                first, second = _flattened(first), _flattened(second)
            rule = OverlapRule(sharing, 0, written[0], 1, other[0])
            if fault := violation(rule, first, second):
                return context.reject(fault.problem, fault.hint, warns=fault.warns)
        elif not _lie_apart(written[1], other[1]):
            for step in instructions:
                if written[1] in step.operands and other[1] in step.operands:
                    step.limit_overlap(sharing, written, other)
                    break


def _pairs(
    context: Context, op: pto.TileOp, views: Views
) -> Iterator[tuple[Sharing, _Named, _Named]]:
    """The first rule for a pair of operands is the one that counts."""
    seen: set[frozenset[str]] = set()
    for rule in overlap_limits(op, context.chip):
        for written in _named(views, rule.written):
            others = [other for role in rule.others for other in _named(views, role)]
            for other in others[rule.which]:
                names = frozenset((written[0], other[0]))
                is_in_place = rule.sharing is Sharing.BY_REPEAT and written[1] is other[1]
                if len(names) == 2 and names not in seen and not is_in_place:
                    seen.add(names)
                    yield rule.sharing, written, other


def _named(views: Views, role: Role) -> list[_Named]:
    return [(name_of(role, number), view) for number, view in enumerate(views.get(role, ()))]


def _extent(view: SSAValue, *, whole: bool = False) -> Extent | None:
    """None unless all of its numbers are known."""
    op = view.owner
    assert isinstance(op, aicore.ViewOp)
    address, shape, strides, offsets, sizes = op.geometry
    if whole:
        offsets, sizes = [0] * len(shape), shape
    given = (address, *strides, *offsets, *sizes)
    known = [number for number in given if isinstance(number, int)]
    if len(known) < len(given) or op.result.type.fractal:
        return None
    element, rank = aicore.element_bytes(op.result.type.element), len(shape)
    steps = tuple(stride * element for stride in known[1 : rank + 1])
    skipped = sum(n * step for n, step in zip(known[rank + 1 : -rank], steps, strict=True))
    return Extent(known[0] + skipped, element, tuple(known[-rank:]), steps)


def _lie_apart(one: SSAValue, other: SSAValue) -> bool:
    first, second = _extent(one, whole=True), _extent(other, whole=True)
    if first is None or second is None:
        return False
    return first.end <= second.start or second.end <= first.start


def _is_dense(extent: Extent) -> bool:
    return extent.end - extent.start == prod(extent.sizes) * extent.element


def _flattened(extent: Extent) -> Extent:
    """The library runs through a tile without gaps as through one row."""
    return extent._replace(sizes=(prod(extent.sizes),), strides=(extent.element,))
