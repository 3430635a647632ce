"""The vector unit's mask, which outlasts the call that sets it."""

from typing import NamedTuple

from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.passes.lowering.ascendc.context import Context, RuleTable
from ascendir.passes.lowering.builder import Cell

RULES = RuleTable()

_WORD = 64


class Mask(NamedTuple):
    low: Index
    """A number of lanes or elements, or the bits of the first 64 lanes."""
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


def _change(context: Context, cell: Cell, parts: tuple[Index, ...]) -> None:
    if cell.handle.parts != parts:
        context.update(cell, *parts)


def _of_words(low: Index, high: Index) -> Mask:
    """A word is kept signed, so that it fits the `i64` that may carry it round a loop."""
    sign = 1 << _WORD - 1
    low, high = ((w + sign) % (2 * sign) - sign if isinstance(w, int) else w for w in (low, high))
    return _ALL_LANES if low == high == -1 else Mask(low, high, 1)


def restore_mask(context: Context) -> None:
    """What a call that takes a count leaves behind."""
    _change(context, _mode(context), (0,))
    _change(context, _mask(context), _ALL_LANES)


def initialize_mask(context: Context) -> None:
    """What `InitSocState` does, and so a new or reset `TPipe`."""
    restore_mask(context)


def counts_elements(context: Context) -> Index:
    """1 after `SetMaskCount`, and 0 after `SetMaskNorm`."""
    return _mode(context).handle.parts[0]


def current_mask(context: Context) -> Mask:
    return Mask(*_mask(context).handle.parts)


def mask_of(context: Context, op: ApiOp) -> Mask:
    """That of a masked form, which sets it unless it says `isSetMask = false`."""
    if "isSetMask" not in op.ROW.template or op.number("isSetMask"):
        words = [context.index(word) for word in op.all("mask")]
        is_bits = any(slot.name == "mask" and slot.count for slot in op.ROW.slots)
        if not 1 <= len(words) <= 2:
            problem = f"a bit mask has one or two words, not {len(words)}"
            raise context.builder.unsupported(problem, "pass `uint64_t mask[2]`")
        mask = _of_words(*[*words, 0][:2]) if is_bits else Mask(words[0])
        _change(context, _mask(context), mask)
    return current_mask(context)


@RULES.rule("set_mask_count", "set_mask_norm")
def lower_set_mode(context: Context, op: ApiOp) -> None:
    _change(context, _mode(context), (int(op.ROW.mnemonic == "set_mask_count"),))


@RULES.rule("reset_mask")
def lower_reset_mask(context: Context, op: ApiOp) -> None:
    _change(context, _mask(context), _ALL_LANES)


@RULES.rule("set_vector_mask_l0")
def lower_set_length(context: Context, op: ApiOp) -> None:
    _change(context, _mask(context), Mask(context.index(op["len"])))


@RULES.rule("set_vector_mask_l1")
def lower_set_bits(context: Context, op: ApiOp) -> None:
    _change(context, _mask(context), _of_words(context.index(op["low"]), context.index(op["high"])))
