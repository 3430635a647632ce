"""What an operation's meaning is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Output(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Call(NamedTuple):
    """One instruction with its operands read. Its first output is never empty."""

    ins: Sequence[Array]
    """Views in their logical shape, which must not be changed, and scalars of rank 0."""
    outs: Sequence[Output]
    options: Mapping[str, str | int]
    """The instruction's attributes. One without a value is 1."""


class Meaning(NamedTuple):
    compute: Callable[[Call], Sequence[Array]]
    """One array for each output, of its type, and of its shape or one that broadcasts to it."""
    spread: Callable[[Call, Sequence[Array]], Sequence[Array]]
    """From which elements of each input are undefined, to which of each output are."""


def blind_move(move: Callable[[Call, Sequence[Array]], Sequence[Array]]) -> Meaning:
    """It looks at no value, so undefined elements take the same way as the rest."""

    def compute(call: Call) -> Sequence[Array]:
        return move(call, call.ins)

    return Meaning(compute, move)


class OperandError(Exception):
    """The operands are outside the operation's domain, as an index past its table is."""
