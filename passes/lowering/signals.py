"""Checks of cross-core flags that every source dialect shares."""

from collections.abc import Mapping

from ascendir.dialects.aicore import Index
from ascendir.dialects.aicore.signal_rules import (
    ALL_OF_A_KIND,
    PAIRWISE,
    SIGNAL_IDS,
    Counter,
    highest_id,
    receiver,
    signal_faults,
)
from ascendir.dialects.target import Chip, Core, Pipe
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.builder import Builder
from ascendir.passes.lowering.scalars import Scalars

Reserved = Mapping[Counter, str]
"""The counters that the kernel's library calls use, with the name of each one's user."""


def sync_all_counters(chip: Chip, cores: str, *, is_one_to_one: bool = False) -> list[Counter]:
    """Those of a hard barrier across the `cube`, the `vector` or `all` cores."""
    among_cubes = Counter(Core.CUBE, False, 11)
    if cores != "all":
        return [among_cubes if cores == "cube" else Counter(Core.VECTOR, False, 14)]
    pairwise = chip.is_like_a5 and not is_one_to_one
    arrivals = (12, 12 + SIGNAL_IDS) if pairwise else (12,)
    return [
        among_cubes,
        *(Counter(Core.CUBE, pairwise, each) for each in arrivals),
        Counter(Core.VECTOR, pairwise, 13),
    ]


def check_signal(
    builder: Builder,
    chip: Chip,
    core: Core,
    pipe: Pipe,
    flag_id: Index,
    mode: int,
    *,
    sets: bool,
    reserved: Reserved,
) -> bool:
    """Add the requirements of an author's set or wait. False if the chip has no such call."""
    scalars = Scalars(builder)
    require = scalars.require
    if fault := next(signal_faults(chip, core, mode, pipe, sets=sets), None):
        require(1, 0, Code.BAD_OPERAND, *fault)
        return False
    if not sets and not chip.is_like_a5:
        mode = ALL_OF_A_KIND
    limit = highest_id(core, mode)
    problem = "names the cross-core id {value}, and the highest is {limit}"
    require(flag_id, limit, Code.FLAG_ID, problem, f"use 0 to {limit}")
    target = receiver(core, mode) if sets else core, mode == PAIRWISE
    for counter, user in reserved.items():
        if counter[:2] != target:
            continue
        # A cube core reaches its second vector core by adding 16.
        is_twofold = sets and limit >= SIGNAL_IDS
        for taken in (counter.id, counter.id + SIGNAL_IDS)[: 1 + is_twofold]:
            problem = f"uses the cross-core id {taken}, which {user} uses too"
            clashes = scalars.select(scalars.equal(flag_id, taken), 1, 0)
            require(clashes, 0, Code.FLAG_ID, problem, "choose an id that no library call takes")
    return True
