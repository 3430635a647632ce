"""The vector unit's mask, which outlasts the call that sets it, and even the kernel.

Before a5 every call goes through the mask register. On a5 only a mask of bits does.
"""

from typing import NamedTuple

from xdsl.dialects import math
from xdsl.dialects.builtin import i64

from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.vector.parameters import MaskMode
from ascendir.dialects.target import Pipe
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import Context, RuleTable
from ascendir.passes.lowering.builder import Cell

RULES = RuleTable()

_WORD = 64
_BitCount = type[math.CountLeadingZerosOp | math.CountTrailingZerosOp | math.CtPopOp]


class Mask(NamedTuple):
    low: Index
    """A number of lanes, or the register's first word: bits, or in counter mode a count."""
    high: Index = 0
    is_bits: Index = 0

    @property
    def bits(self) -> int | None:
        """None unless both words are known."""
        if isinstance(self.low, int) and isinstance(self.high, int):
            return self.low % (1 << _WORD) | self.high % (1 << _WORD) << _WORD
        return None


_ALL_LANES = Mask(256)


def _mask(context: Context) -> Cell:
    return context.state("vector mask", *_ALL_LANES)


def _mode(context: Context) -> Cell:
    return context.state("vector mask counts elements", 0)


def _is_inherited(context: Context) -> Cell:
    return context.state("vector mask is inherited", 1)


def _is_left_over(context: Context) -> Cell:
    return context.state("vector mask is left over", 0)


def _is_authors(context: Context) -> Cell:
    return context.state("vector mask is from SetVectorMask", 0)


def _change(context: Context, cell: Cell, parts: tuple[Index, ...]) -> None:
    if cell.handle.parts != parts:
        context.update(cell, *parts)


def _set(context: Context, mask: Mask, *, is_left_over: bool = False) -> None:
    _change(context, _mask(context), mask)
    _change(context, _is_inherited(context), (0,))
    _change(context, _is_left_over(context), (int(is_left_over),))
    _change(context, _is_authors(context), (0,))


def _set_by_author(context: Context, mask: Mask) -> None:
    def check() -> None:
        # Counter mode has its own warning.
        (is_set,) = _is_authors(context).handle.parts
        is_normal = context.scalars.equal(counts_elements(context), 0)
        problem = "leaves its mask set for the next kernel"
        holds = context.scalars.select(is_normal, is_set, 0)
        _warn_if(context, holds, problem, "call ResetMask before the end")

    _set(context, mask)
    _change(context, _is_authors(context), (int(mask != _ALL_LANES),))
    context.at_exit("author's mask", check)


def _of_words(low: Index, high: Index) -> Mask:
    """A word is kept signed, so that it fits the `i64` that may carry it round a loop."""
    sign = 1 << _WORD - 1
    low, high = ((w + sign) % (2 * sign) - sign if isinstance(w, int) else w for w in (low, high))
    return _ALL_LANES if low == high == -1 else Mask(low, high, 1)


def _warn_if(context: Context, holds: Index, problem: str, hint: str) -> None:
    if context.runs(Pipe.V):
        context.require(holds, 0, Code.CORE_STATE, problem, hint, warns=True)


def initialize_mask(context: Context) -> None:
    """What `InitSocState` does, and so a new or reset `TPipe`."""
    _change(context, _mode(context), (0,))
    _set(context, _ALL_LANES)


def restore_mask(context: Context) -> None:
    """What a call that takes a count leaves behind."""
    if not context.chip.is_like_a5:
        initialize_mask(context)


def fill_mask(context: Context) -> None:
    """A call that turns all lanes on, and leaves the mode alone."""
    if not context.chip.is_like_a5:
        _set(context, _ALL_LANES)


def spoil_mask(context: Context) -> None:
    """A call that ends in normal mode, with whichever mask its last step needed."""
    if not context.chip.is_like_a5:
        _change(context, _mode(context), (0,))
        _set(context, _ALL_LANES, is_left_over=True)


def require_normal_mode(context: Context) -> None:
    """For a call that sets masks of lanes and never the mode, which would take them for counts."""
    if not context.chip.is_like_a5 and context.runs(Pipe.V):
        problem = "works in the mask's normal mode only, and the unit is in counter mode"
        hint = "call SetMaskNorm before it"
        context.require(counts_elements(context), 0, Code.BAD_OPERAND, problem, hint)


def counts_elements(context: Context) -> Index:
    """1 after `SetMaskCount`, and 0 after `SetMaskNorm`."""
    return _mode(context).handle.parts[0]


def preset_mask(context: Context) -> Mask:
    """For a call that says `isSetMask = false`."""
    problem = "uses the mask that the previous kernel left, since nothing has set it"
    hint = "call SetVectorMask before it, or InitSocState at the kernel's start"
    _warn_if(context, _is_inherited(context).handle.parts[0], problem, hint)
    problem = "uses the mask that an earlier call left from its own last step"
    hint = "call SetVectorMask or ResetMask before it"
    _warn_if(context, _is_left_over(context).handle.parts[0], problem, hint)
    return Mask(*_mask(context).handle.parts)


def sets_mask(op: ApiOp) -> bool:
    """Whether a masked form takes its own mask. `Select` does, whatever it is told."""
    if op.get("mask") is None:
        return False
    is_asked = "isSetMask" not in op.ROW.template or op.number("isSetMask") != 0
    return is_asked or op.ROW.cxx_name == "Select"


def mask_of(context: Context, op: ApiOp, lanes: int) -> Mask:
    """That of a masked form, whose repeats have this many lanes."""
    if not sets_mask(op):
        return preset_mask(context)
    words = [context.index(word) for word in op.all("mask")]
    if not 1 <= len(words) <= 2:
        problem = f"a bit mask has one or two words, not {len(words)}"
        raise context.builder.unsupported(problem, "pass `uint64_t mask[2]`")
    is_counting, is_a5 = counts_elements(context) == 1, context.chip.is_like_a5
    if any(slot.name == "mask" and slot.count for slot in op.ROW.slots):
        mask = _of_words(*[*words, 0][:2])
        if not (is_a5 and is_counting):
            _set(context, mask)
        return mask
    if not is_counting:
        problem = "is given a mask of {value}, and a repeat of its type has {limit} lanes"
        hint = "raise the number of repeats instead, or use the form with a count"
        context.require(words[0], lanes, Code.BAD_OPERAND, problem, hint)
        context.require(0, words[0], Code.BAD_OPERAND, "is given a mask of {limit}", "raise it")
    if is_a5:
        return Mask(words[0], is_bits=int(is_counting))
    _set(context, Mask(words[0]))
    return Mask(words[0])


def span_of(context: Context, mask: Mask, lanes: int) -> tuple[Index, Index, Index]:
    """The first active lane, the one after the last, and how many between them are not active."""
    scalars = context.scalars

    def counted(kind: _BitCount, word: Index) -> Index:
        value = scalars.value(word, i64)
        count = context.builder.shared((kind, value), lambda: kind(value))
        # The remainder tells the checker its range.
        return scalars.rem(count, 2 * _WORD)

    first = counted(math.CountTrailingZerosOp, mask.low)
    end = scalars.sub(_WORD, counted(math.CountLeadingZerosOp, mask.low))
    active = counted(math.CtPopOp, mask.low)
    if lanes > _WORD and mask.high != 0:
        later = scalars.add(_WORD, counted(math.CountTrailingZerosOp, mask.high))
        first = scalars.select(scalars.equal(mask.low, 0), later, first)
        later = scalars.sub(2 * _WORD, counted(math.CountLeadingZerosOp, mask.high))
        end = scalars.select(scalars.equal(mask.high, 0), end, later)
        active = scalars.add(active, counted(math.CtPopOp, mask.high))
    end = scalars.rem(end, 4 * _WORD)
    is_length = scalars.equal(mask.is_bits, 0)
    skipped = scalars.select(
        is_length, 0, scalars.sub(scalars.sub(end, active), scalars.min(first, end))
    )
    end = scalars.min(scalars.select(is_length, mask.low, end), lanes)
    return scalars.select(is_length, 0, scalars.min(first, end)), end, skipped


def count_of(context: Context, mask: Mask) -> Index:
    """In counter mode. A number of lanes went into the register as that many bits."""
    lanes = context.scalars.select(context.scalars.equal(mask.is_bits, 0), mask.low, 0)
    problem = "runs in counter mode, and its mask was set as lanes and not as a count"
    hint = (
        "set it with SetVectorMask<T, MaskMode::COUNTER>, or pass `uint64_t mask[2] = {count, 0}`"
    )
    if context.runs(Pipe.V):
        context.require(lanes, 1, Code.BAD_OPERAND, problem, hint)
    return mask.low


@RULES.rule("set_mask_count")
def lower_set_counter_mode(context: Context, op: ApiOp) -> None:
    def check() -> None:
        problem = "leaves the vector unit in counter mode for the next kernel"
        _warn_if(context, counts_elements(context), problem, "call SetMaskNorm before the end")

    _change(context, _mode(context), (1,))
    context.at_exit("vector mask", check)


@RULES.rule("set_mask_norm")
def lower_set_normal_mode(context: Context, op: ApiOp) -> None:
    _change(context, _mode(context), (0,))


@RULES.rule("reset_mask")
def lower_reset_mask(context: Context, op: ApiOp) -> None:
    _set(context, _ALL_LANES)


@RULES.rule("set_vector_mask_l0")
def lower_set_length(context: Context, op: ApiOp) -> None:
    is_count = op.member("mode", MaskMode) is MaskMode.COUNTER
    _set_by_author(context, Mask(context.index(op["len"]), is_bits=int(is_count)))


@RULES.rule("set_vector_mask_l1")
def lower_set_bits(context: Context, op: ApiOp) -> None:
    _set_by_author(context, _of_words(context.index(op["low"]), context.index(op["high"])))
