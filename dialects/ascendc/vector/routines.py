"""What the library's functions of each element need besides their operands.

The facts are those of `impl/adv_api/detail` in asc-devkit. Before a5 a function is a chain of
instructions through scratch. On a5 nearly all work in registers, and touch no scratch.
"""

from collections.abc import Mapping
from typing import NamedTuple


class Scratch(NamedTuple):
    """Equal parts, each of which holds as many elements as the function takes at a time."""

    parts: int
    element_bytes: int = 4
    granule: int = 32
    """That number is a multiple of this."""
    reserved: int = 0
    is_written: bool = True
    """False if only its size is used, as a divisor."""

    @property
    def least_bytes(self) -> int:
        return self.parts * self.element_bytes * self.granule + self.reserved


class Routine(NamedTuple):
    """One function for one element type, before a5."""

    scratch: Scratch | None = None
    ends_with_barrier: bool = True
    begins_with_barrier: bool = False
    breaks_in_place: bool = False
    """Whether it reads a source again after it has written the result."""
    may_reuse_source: bool = False
    """Whether `isReuseSource` makes the source one of the parts."""
    ends_in_scratch: bool = False
    """No barrier follows its last use of it, so that the next call's first use races with it."""


def _through(parts: int, *, ends_with_barrier: bool = True, reuses: bool = False) -> Routine:
    return Routine(Scratch(parts), ends_with_barrier, may_reuse_source=reuses)


_BARE = Routine(ends_with_barrier=False)
_REREADS = Routine(breaks_in_place=True)
_DIVISOR = Scratch(1, is_written=False)
_XOR = Routine(Scratch(1, 2), breaks_in_place=True)
_POWER_CONSTANTS = 256

ROUTINES: Mapping[str, tuple[Routine, Routine]] = {
    "Acos": (_through(3, ends_with_barrier=False), _through(4, ends_with_barrier=False)),
    "Acosh": (_through(2), _through(1)),
    "Asin": (_through(3), _through(4)),
    "Asinh": (_through(3), _through(3)),
    "Atan": (_through(6), _through(5)),
    "Atanh": (Routine(Scratch(2), ends_with_barrier=False, ends_in_scratch=True), _through(1)),
    "Axpy": (_through(2), _BARE),
    "Ceil": (_through(1), Routine(_DIVISOR)),
    "ClampMax": (_BARE, _BARE),
    "ClampMin": (_BARE, _BARE),
    "Cos": (_through(4), _through(3, reuses=True)),
    "Cosh": (_through(3), _through(2)),
    "Digamma": (_through(8), _through(7, reuses=True)),
    "Erf": (_through(4), _through(3)),
    "Erfc": (_through(6), _through(5)),
    "Exp": (Routine(Scratch(4, granule=16)), Routine(Scratch(3, granule=8), may_reuse_source=True)),
    "FasterGelu": (Routine(Scratch(1, 2)), _through(1)),
    "FasterGeluV2": (Routine(Scratch(3, 2)), _through(3)),
    "Floor": (_through(1), _BARE),
    "Fmod": (
        Routine(Scratch(4), begins_with_barrier=True),
        Routine(_DIVISOR, begins_with_barrier=True, breaks_in_place=True),
    ),
    "Frac": (_through(2), _REREADS),
    "GeGLU": (Routine(Scratch(2, granule=16)), _REREADS),
    "Gelu": (Routine(Scratch(2, 2)), _through(2)),
    "Lgamma": (
        Routine(Scratch(13), ends_with_barrier=False, ends_in_scratch=True),
        _through(8, reuses=True),
    ),
    "Log": (_BARE, _BARE),
    "Log10": (_BARE, _BARE),
    "Log2": (_through(1), _BARE),
    "Power": (
        Routine(Scratch(7, reserved=_POWER_CONSTANTS)),
        Routine(Scratch(4, reserved=_POWER_CONSTANTS)),
    ),
    "ReGlu": (_through(3), _REREADS),
    "Round": (_through(1), _BARE),
    "Sigmoid": (
        Routine(Scratch(1, 2, granule=1), begins_with_barrier=True),
        Routine(Scratch(1, 4, granule=1), begins_with_barrier=True),
    ),
    "Sign": (Routine(Scratch(3, 2)), _through(3)),
    "Silu": (_REREADS, _REREADS),
    "Sin": (_through(4), _through(3, reuses=True)),
    "Sinh": (_through(2), _through(1)),
    "SwiGLU": (Routine(Scratch(3, granule=16)), _REREADS),
    "Swish": (_REREADS, _REREADS),
    "Tan": (_through(5), _through(4)),
    "Tanh": (_through(2), _through(1)),
    "Trunc": (_through(1), Routine(_DIVISOR)),
    "Xor": (_XOR, _XOR),
}
"""For a source of 16 bits, and for one of 32."""

INTEGER_POWER = _through(6)
WIDENING_AXPY = _through(1)
EXP_WITHOUT_SERIES = _BARE
"""With a `taylorExpandLevel` of 0."""

ONLY_BEFORE_A5 = ("FasterGeluV2", "ReGlu")
"""These are not modelled on a5."""

WORK_IN_PLACE = ("FasterGelu", "FasterGeluV2", "Gelu", "Round", "Trunc")
"""The vendor forbids the others any overlap of result and source."""
