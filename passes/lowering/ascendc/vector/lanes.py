"""Which elements a call touches, from its count or from its mask, repeats and strides.

A repeat has one lane for each element of 256 bytes. The active lanes of all repeats are cut into
a few pieces, each of which is one strided view of every operand, so that footprints are exact.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import SSAValue

from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.target import Pipe
from ascendir.dialects.target.costs import REPEAT_BYTES
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import BLOCK_BYTES, Context, Tensor
from ascendir.passes.lowering.ascendc.vector import masks
from ascendir.passes.lowering.ascendc.vector.overlap import Use
from ascendir.passes.lowering.builder import INDEX

MAX_REPEATS = 255
_COUNT_IS_OPTIONAL = (
    "Adds", "LeakyRelu", "Maxs", "Mins", "Muls", "ReduceSum", "ShiftLeft", "ShiftRight",
)  # fmt: skip


class Operand(NamedTuple):
    tensor: Tensor
    block_stride: Index = 1
    repeat_stride: Index | None = None
    """Both count blocks. Without this one, each repeat follows the last."""

    @property
    def per_block(self) -> int:
        return self.tensor.per_block


class Run(NamedTuple):
    """Groups of neighbouring lanes, each `step` lanes after the last."""

    first: Index
    length: Index
    groups: Index = 1
    step: int = 0


class Piece(NamedTuple):
    run: Run
    repeats: Index | None = None
    """None if the run goes on through all repeats, as that of a count does."""
    first_repeat: Index = 0


def operand_of(context: Context, op: ApiOp, name: str) -> Operand:
    """With the strides that the call gives it, in a struct or as arguments."""
    given = context.fields(params) if (params := op.get("repeatParams")) else {}

    def stride(*suffixes: str) -> Index | None:
        for key in (name + suffix for suffix in suffixes):
            if key in given:
                return given[key]
            if value := op.get(key):
                return context.index(value)
        return None

    block_stride = stride("BlkStride", "Stride")
    return Operand(
        context.tensor(op[name]),
        1 if block_stride is None else block_stride,
        stride("RepStride", "RepeatSize"),
    )


class Lanes:
    def __init__(self, context: Context, operands: Sequence[Operand], block: int = 0) -> None:
        """No group of lanes crosses a multiple of `block`, nor a gap between blocks."""
        self._context, self._scalars = context, context.scalars
        self.count = REPEAT_BYTES // max(each.tensor.element_bytes for each in operands)
        blocks = {each.per_block for each in operands if each.block_stride != 1}
        if len(blocks) > 1:
            problem = "block strides other than 1 on elements of two sizes are not modelled"
            raise context.builder.unsupported(problem, "give one side a block stride of 1")
        self._block = block or min(blocks, default=0)

    def pieces(self, op: ApiOp, most_repeats: int | None = MAX_REPEATS) -> list[Piece]:
        """The first is empty only if all are."""
        context = self._context
        if (count := op.get("count")) is not None and not _takes_preset_mask(context, op):
            return [Piece(Run(0, context.index(count)))]
        counts_elements = masks.counts_elements(context)
        mask = masks.preset_mask(context) if count else masks.mask_of(context, op, self.count)
        if not isinstance(counts_elements, int):
            problem = "the mask's mode depends on the path to this call"
            raise context.builder.unsupported(problem, "call SetMaskCount or SetMaskNorm before it")
        if counts_elements and op.ROW.cxx_name == "Copy" and not count:
            # Its count is that of one repeat, which may be longer than 256 bytes.
            mask = masks.Mask(masks.count_of(context, mask))
        elif counts_elements:
            total = masks.count_of(context, mask)
            return [Piece(Run(0, total))] if count else self.counted(total)
        if count:
            return self.masked(mask, 1)
        repeats = context.index(op["repeatTimes"])
        if most_repeats is not None:
            problem = "is given {value} repeats, and takes at most {limit}"
            context.require(repeats, most_repeats, Code.BAD_OPERAND, problem, "split the call")
        if counts_elements:
            return [Piece(run, repeats) for run in self._leading(mask.low)]
        return self.masked(mask, repeats)

    def masked(self, mask: masks.Mask, repeats: Index) -> list[Piece]:
        if mask.is_bits == 0:
            runs = self._leading(self._scalars.min(mask.low, self.count))
        elif mask.is_bits == 1 and mask.bits is not None:
            runs = self._of_bits(mask.bits)
        else:
            runs = self._of_unknown_bits(mask)
        return [Piece(run, repeats) for run in runs]

    def _of_unknown_bits(self, mask: masks.Mask) -> list[Run]:
        """From the first active lane to the last. That bounds any mask, but a run needs no gaps."""
        context, scalars = self._context, self._scalars
        first, end, skipped = masks.span_of(context, mask, self.count)
        if self._block:
            first, skipped = 0, scalars.add(skipped, first)
        shape = "starts at the first lane and has no gap" if self._block else "has no gap"
        problem = f"cannot be followed: a bit mask that is no constant is modelled if it {shape}"
        if context.runs(Pipe.V):
            context.require(skipped, 0, Code.UNSUPPORTED, problem, "pass it as a constant")
        return self._leading(end) if self._block else [Run(first, scalars.sub(end, first))]

    def counted(self, count: Index) -> list[Piece]:
        """The last repeat, which may be short, and those before it."""
        whole, rest = self._split(count, self.count)
        last = [Piece(run, 1, whole) for run in self._leading(rest)]
        return last + [Piece(run, whole) for run in self._leading(self.count) if whole != 0]

    def _split(self, count: Index, unit: int) -> tuple[Index, Index]:
        """Whole units, and a rest that is empty only if the count is."""
        scalars = self._scalars
        whole = 0 if count == 0 else scalars.div(scalars.sub(count, 1), unit)
        return whole, scalars.sub(count, scalars.mul(whole, unit))

    def _leading(self, length: Index) -> list[Run]:
        block = self._block
        if not block:
            return [Run(0, length)]
        if isinstance(length, int) and length % block == 0:
            return [Run(0, block, length // block, block)]
        whole, rest = self._split(length, block)
        last = Run(self._scalars.mul(whole, block), rest)
        return [last] if whole == 0 else [last, Run(0, block, whole, block)]

    def _of_bits(self, bits: int) -> list[Run]:
        text, block = f"{bits:0{self.count}b}"[::-1][: self.count], self._block or self.count
        spans = [
            (start + ones.start(), len(ones[0]))
            for start in range(0, self.count, block)
            for ones in re.finditer("1+", text[start : start + block])
        ]
        if not spans:
            return [Run(0, 0)]
        first, length = spans[0]
        step = spans[1][0] - first if len(spans) > 1 else 0
        is_regular = spans == [(first + step * n, length) for n in range(len(spans))]
        if is_regular and step % (self._block or 1) == 0:
            return [Run(first, length, len(spans), step)]
        return [Run(*span) for span in spans]

    def view(self, operand: Operand, piece: Piece) -> SSAValue:
        """By repeat, group and lane. It has no axis for a single group."""
        context, scalars, run = self._context, self._scalars, piece.run
        if piece.repeats is None:
            return context.view(operand.tensor, [run.length])
        pitch: Index = self.count
        if operand.repeat_stride is not None:
            pitch = scalars.mul(operand.repeat_stride, operand.per_block)
        axes = [(piece.repeats, pitch), (run.length, 1)]
        if run.groups != 1:
            axes.insert(1, (run.groups, self._distance(operand, run.step)))
        start = scalars.add(
            scalars.mul(piece.first_repeat, pitch), self._distance(operand, run.first)
        )
        if isinstance(run.first, int):
            starts_within = run.first % operand.per_block != 0
        elif starts_within := not self._block:
            problem, hint = "has a tensor that is off its alignment", "align it to 32 bytes"
            within = scalars.rem(operand.tensor.address, BLOCK_BYTES)
            context.require(within, 0, Code.MISALIGNED, problem, hint)
        return context.view(
            context.at(operand.tensor, scalars.mul(start, operand.tensor.element_bytes)),
            [size for size, _ in axes],
            [stride for _, stride in axes],
            unaligned=starts_within,
        )

    def use(self, operand: Operand, pieces: Sequence[Piece]) -> Use:
        return Use(operand.tensor, [self.view(operand, piece) for piece in pieces])

    def _distance(self, operand: Operand, lanes: Index) -> Index:
        """In elements, from the start of a repeat."""
        scalars, per_block = self._scalars, operand.per_block
        if operand.block_stride == 1:
            return lanes
        blocks = scalars.mul(scalars.div(lanes, per_block), operand.block_stride)
        return scalars.add(scalars.mul(blocks, per_block), scalars.rem(lanes, per_block))

    def start(self, piece: Piece) -> Index:
        """The number of its first lane, counted on through the repeats."""
        return self._scalars.add(self._scalars.mul(piece.first_repeat, self.count), piece.run.first)

    def end(self, piece: Piece) -> Index:
        """One past the number of its last lane."""
        scalars, run = self._scalars, piece.run
        repeats = 1 if piece.repeats is None else piece.repeats
        later = scalars.mul(scalars.sub(repeats, 1), self.count)
        width = scalars.add(scalars.mul(scalars.sub(run.groups, 1), run.step), run.length)
        return scalars.add(self.start(piece), scalars.add(later, width))

    def numbering(self, piece: Piece) -> list[SSAValue]:
        """What tells an operation the number of each lane: the first, and both steps."""
        numbers = self.start(piece), self.count, piece.run.step
        return [self._scalars.value(number, INDEX) for number in numbers]


def halved(context: Context, piece: Piece) -> Piece:
    """For an operand that has one element for each pair of lanes."""
    scalars, run = context.scalars, piece.run
    first, length = scalars.div(run.first, 2), scalars.ceil_div(run.length, 2)
    return piece._replace(run=Run(first, length, run.groups, run.step // 2))


def _takes_preset_mask(context: Context, op: ApiOp) -> bool:
    """Before a5, some count forms ignore their count if they say `isSetMask = false`."""
    name = op.ROW.cxx_name
    if context.chip.is_like_a5 or name not in _COUNT_IS_OPTIONAL:
        return False
    # pyasc leaves the attribute out for false, and so does IR that has no need of it.
    is_counting = name != "ReduceSum" and masks.counts_elements(context) == 1
    return op.number("isSetMask", int(not is_counting)) == 0


def end_count_form(context: Context, op: ApiOp) -> None:
    """The mask that an instruction's count form leaves."""
    if op.get("count") and not _takes_preset_mask(context, op):
        masks.restore_mask(context)


def piece_count(pieces: Sequence[object]) -> int | None:
    """The option `pieces` of an instruction."""
    return len(pieces) if len(pieces) > 1 else None
