"""Operations that make a tile from scalars alone."""

from collections.abc import Sequence

import numpy as np

from ascendir.sim.operations.call import Array, Call, Meaning
from ascendir.sim.operations.elementwise import spread_in_place

_WORD = 0xFFFFFFFF
_LANES = 64
_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)


def _triangle(call: Call) -> Sequence[Array]:
    (rows, cols), dtype = call.outs[0]
    above = np.arange(cols) - np.arange(rows)[:, None] - int(call.ins[0])
    return ((above >= 0 if call.options.get("upper") else above <= 0).astype(dtype),)


def _counters(first: Sequence[int], rows: int, cols: int) -> list[Array]:
    """The four words of the counter that each group of four elements is made from.

    A step makes 64 groups. As in the library, the last of a row moves the counter on by less.
    """
    groups = -(-cols // 4)
    per_row = (groups - 1) // _LANES * _LANES + (cols - 1) % _LANES + 1
    carry: Array = (np.arange(rows)[:, None] * per_row + np.arange(groups)).astype(np.uint64)
    words: list[Array] = []
    for word in first:
        total = carry + word
        words.append(total & _WORD)
        carry = total >> 32
    return words


def _philox(call: Call) -> Sequence[Array]:
    """Philox 4x32, from two words of key and four of counter."""
    (rows, cols), dtype = call.outs[0]
    given = [int(each) & _WORD for each in call.ins]
    keys, (a, b, c, d) = given[:2], _counters(given[2:], rows, cols)
    for _ in range(int(call.options.get("rounds", 10))):
        first, second = a * _MULTIPLIERS[0], c * _MULTIPLIERS[1]
        a, b, c, d = (
            second >> 32 ^ b ^ keys[0],
            second & _WORD,
            first >> 32 ^ d ^ keys[1],
            first & _WORD,
        )
        keys = [(key + step) & _WORD for key, step in zip(keys, _KEY_STEPS, strict=True)]
    return (np.stack((a, b, c, d), axis=2).reshape(rows, -1)[:, :cols].astype(dtype),)


ROWS: dict[str, Meaning] = {
    "triangle": Meaning(_triangle, spread_in_place),
    "philox": Meaning(_philox, spread_in_place),
}
