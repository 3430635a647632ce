"""What a chip accepts of a cross-core flag, whatever language sets it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ascendir.dialects.target import Chip, Core, Pipe

ALL_OF_A_KIND, BOTH_VECTORS, CUBE_AND_VECTORS, PAIRWISE = 0, 1, 2, 4
SIGNAL_IDS = 16
MAX_SIGNAL_COUNT = 15


class Mode(NamedTuple):
    senders: tuple[Core, ...]
    sets_on_scalar: bool = False
    needs_a5: bool = False


MODES: Mapping[int, Mode] = {
    ALL_OF_A_KIND: Mode((Core.CUBE, Core.VECTOR)),
    BOTH_VECTORS: Mode((Core.VECTOR,)),
    CUBE_AND_VECTORS: Mode((Core.CUBE, Core.VECTOR)),
    PAIRWISE: Mode((Core.CUBE, Core.VECTOR), sets_on_scalar=True, needs_a5=True),
}


class Counter(NamedTuple):
    """What a wait takes from. Mode 4 has counters of its own, and the other modes share theirs."""

    core: Core
    is_pairwise: bool
    id: int


class Fault(NamedTuple):
    problem: str
    hint: str


def highest_id(core: Core, mode: int) -> int:
    return (2 * SIGNAL_IDS if mode == PAIRWISE and core is Core.CUBE else SIGNAL_IDS) - 1


def receiver(sender: Core, mode: int) -> Core:
    if mode in (ALL_OF_A_KIND, BOTH_VECTORS):
        return sender
    return Core.CUBE if sender is Core.VECTOR else Core.VECTOR


def signal_faults(chip: Chip, core: Core, mode: int, pipe: Pipe, *, sets: bool) -> Iterator[Fault]:
    """Before a5 a wait ignores its mode and its pipe."""
    if not sets and not chip.is_like_a5:
        return
    modes = [number for number, each in MODES.items() if chip.is_like_a5 or not each.needs_a5]
    if mode not in modes:
        hint = f"use one of the modes {', '.join(map(str, modes))}"
        yield Fault(f"uses mode {mode}, which {chip.name} does not have", hint)
    elif sets and core not in MODES[mode].senders:
        hint = "set it on the vector cores only, or use mode 2"
        yield Fault(f"sets a flag of mode {mode}, in which a {core} core takes no part", hint)
    elif sets and (pipe is Pipe.ALL or (pipe is Pipe.S and not MODES[mode].sets_on_scalar)):
        hint = "set it on the pipe whose work it announces, such as MTE3 or FIX"
        yield Fault(f"sets a flag of mode {mode} on the pipe {pipe}, which cannot send one", hint)
