"""Says what `--auto-buffer` did to a kernel, and what kept it from doing more."""

from collections.abc import Iterable, Iterator
from enum import StrEnum

from ascendir.dialects.location import position_of
from ascendir.dialects.pto.attributes import SPACE_NAMES
from ascendir.passes.analysis.messages import line_of
from ascendir.passes.diagnostics import Code, Finding, Note, Severity
from ascendir.passes.memory.multibuffer.movable import Tile
from ascendir.passes.memory.multibuffer.replanning import Plan
from ascendir.passes.memory.multibuffer.spreading import SLOTS, Place
from ascendir.passes.memory.multibuffer.units import Unit
from ascendir.passes.timing.trace import ASSUMED_ITERATIONS

MODELLED = (
    "cycles are a model's estimate for one core, with sync taken as free and "
    f"{ASSUMED_ITERATIONS} iterations of each loop whose length the launch decides"
)


class Obstacle(StrEnum):
    """Why a tile that passes between pipes has no further slot."""

    FIXED = "may hold data from before the kernel, or shares data with a tile that cannot move"
    EXPOSED = "lies in a memory into which another core may write at addresses that it expects"
    LOCKED = "is in a kernel that orders its pipes by buffer ids, which are never replanned"
    CARRIED = "carries data from iteration to iteration, or its loop has no iteration number"
    NO_ROOM = "has no room for another slot"
    MOST_SLOTS = f"has {SLOTS[-1]} slots, the most that are given"


def explain(plan: Plan) -> Finding:
    function = plan.graph.kernel.function
    name, before, after = function.sym_name.data, plan.before.cycles, plan.after.cycles
    message = f"@{name} stays as it is: no layout gains on its {before:.0f} modelled cycles"
    if plan.places:
        message = (
            f"@{name} goes from {before:.0f} to {after:.0f} modelled cycles, "
            f"{before / after:.2f} times as fast"
        )
    moves = sorted(plan.places, key=lambda each: each[0].live)
    notes = [
        *_usage(plan),
        *(note for unit, place in moves for note in _move(unit, place)),
        *(Note(f"{_name(tile)} {why}", position_of(tile.op)) for tile, why in obstacles(plan)),
        Note(MODELLED),
    ]
    return Finding(
        Code.BUFFERING, message, position_of(function), tuple(dict.fromkeys(notes)), Severity.REMARK
    )


def _name(tile: Tile) -> str:
    name = tile.op.result.name_hint
    return f"%{name}" if name else "this tile"


def _bytes_in(stretches: Iterable[range]) -> int:
    total = end = 0
    for stretch in sorted(stretches, key=lambda stretch: stretch.start):
        total, end = total + max(0, stretch.stop - max(end, stretch.start)), max(end, stretch.stop)
    return total


def _usage(plan: Plan) -> Iterator[Note]:
    for space, memory in plan.graph.kernel.chip.memories.items():
        before, after = (_bytes_in(plan.occupied(space, c)) for c in (plan.before, plan.after))
        if before:
            limit = f", of which {plan.limits[space]} are allowed" if space in plan.limits else ""
            yield Note(
                f"{space.name}: {before} bytes before, {after} after, of {memory.size}{limit}"
            )


def _move(unit: Unit, place: Place) -> Iterator[Note]:
    for tile in unit.tiles:
        address = tile.address - unit.bytes.start + place.address
        if place.slots > 1 and unit.refilled_by:
            change = (
                f"gets {place.slots} slots from {address}, {place.stride} bytes apart, which "
                f"rotate in the loop at {line_of(unit.refilled_by.op)}"
            )
        elif address != tile.address:
            change = f"moves to {address}"
        else:
            continue
        yield Note(f"{_name(tile)} at {tile.address} {change}", position_of(tile.op))


def obstacles(plan: Plan) -> Iterator[tuple[Tile, Obstacle]]:
    for value in plan.fixed:
        why = Obstacle.EXPOSED if value.touches[0].space in plan.exposed else Obstacle.FIXED
        if tile := next((touch.tile for touch in value.touches if touch.tile), None):
            yield tile, Obstacle.LOCKED if plan.has_locks else why
    for space, arena in plan.arenas.items():
        free = sum(map(len, arena.gaps(plan.occupied(space, plan.after))))
        for unit, place in plan.layout(space, plan.after).items():
            if len(unit.pipes) == 1 or not unit.loops:
                continue
            if unit.refilled_by is None:
                yield unit.tiles[0], Obstacle.CARRIED
            elif place.slots == SLOTS[-1]:
                yield unit.tiles[0], Obstacle.MOST_SLOTS
            elif free < place.slots * len(unit.bytes):
                yield unit.tiles[0], Obstacle.NO_ROOM


def beyond_limits(plan: Plan) -> Iterator[Finding]:
    """A limit binds what moves. Tiles that lay beyond it may have had to stay."""
    function = plan.graph.kernel.function
    for space, limit in plan.limits.items():
        end = max((stretch.stop for stretch in plan.occupied(space, plan.after)), default=0)
        if end > limit:
            yield Finding(
                Code.BUFFERING,
                f"@{function.sym_name.data} still uses {space.name} up to byte {end}, as it did, "
                f"beyond the limit {SPACE_NAMES[space]}={limit}",
                position_of(function),
                (Note("no faster layout fits below the limit: raise it, or use smaller tiles"),),
                Severity.WARNING,
            )
