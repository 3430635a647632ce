"""Says what `--auto-buffer` did to a kernel, and what kept it from doing more."""

from collections.abc import Iterable, Iterator
from enum import StrEnum

from ascendir.dialects.location import position_of
from ascendir.dialects.pto.attributes import SPACE_NAMES
from ascendir.passes.analysis.messages import line_of
from ascendir.passes.diagnostics import Code, Finding, Note, Severity
from ascendir.passes.memory.multibuffer.movable import Tile
from ascendir.passes.memory.multibuffer.replanning import Plan
from ascendir.passes.memory.multibuffer.rotations import wraps
from ascendir.passes.memory.multibuffer.spreading import Place
from ascendir.passes.memory.multibuffer.units import Unit
from ascendir.passes.timing.forecast import Forecast


class Obstacle(StrEnum):
    """Why a tile that passes between pipes has no further slot."""

    FIXED = "may hold data from before the kernel, or shares data with a tile that cannot move"
    EXPOSED = "lies in a memory into which another core may write at addresses that it expects"
    LOCKED = "is in a kernel that orders its pipes by buffer ids, which are never replanned"
    CARRIED = "carries data from iteration to iteration, or its loop has no iteration number"
    NO_ROOM = "has no room for another slot"
    MOST_SLOTS = "has the most slots that its loops allow"


def explain(plan: Plan, before: Forecast | None, after: Forecast | None) -> Finding:
    """The forecasts are of the kernel with its sync, where it has got any."""
    function = plan.graph.kernel.function
    name, timed = f"@{function.sym_name.data}", after or before
    if not plan.places:
        cycles = f" on its {timed.cycles:.0f} modelled cycles" if timed else ""
        message = f"{name} stays as it is: no layout gains{cycles}"
    elif before and after:
        message = (
            f"{name} goes from {before.cycles:.0f} to {after.cycles:.0f} modelled cycles, "
            f"{before.cycles / after.cycles:.2f} times as fast"
        )
    else:
        assert after is not None
        message = f"{name} now takes {after.cycles:.0f} modelled cycles"
    moves = sorted(plan.places, key=lambda each: each[0].live)
    notes = [
        *(premises(timed) if timed else ()),
        *_usage(plan),
        *(note for unit, place in moves for note in _move(unit, place)),
        *(Note(f"{_name(tile)} {why}", position_of(tile.op)) for tile, why in obstacles(plan)),
        *_skipped_loops(plan),
    ]
    return Finding(
        Code.BUFFERING, message, position_of(function), tuple(dict.fromkeys(notes)), Severity.REMARK
    )


def premises(forecast: Forecast) -> Iterator[Note]:
    """The launch that the cycles are of."""
    given = "".join(f" --arg {name}={value}" for name, value in forecast.arguments.items())
    blocks = f"{forecast.blocks} blocks" if forecast.blocks > 1 else "one block"
    events = (event for each in forecast.traces for event in each.events)
    is_sized = all(shape.is_sized for event in events for shape in event.shapes)
    yield Note(
        f"the cycles are a model's, for a launch of {blocks}{given and ' with'}{given}"
        + ("" if is_sized else ", at the largest shapes")
    )
    for each in forecast.traces:
        for loop, count in each.trip_counts.items():
            yield Note(f"they assume {count} iterations of this loop", position_of(loop.op))
        for branch in each.branches:
            yield Note("they assume the side of this branch with more work", position_of(branch.op))


def _skipped_loops(plan: Plan) -> Iterator[Note]:
    for value in plan.fixed:
        if value.skipped and (tile := value.touches[0].tile):
            yield Note(
                f"{_name(tile)} is read unwritten if this loop has no iteration: "
                "rule that out with --assume",
                position_of(value.skipped.op),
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
        if place.rotation:
            lines = " and ".join(line_of(digit.loop.op) for digit in place.rotation)
            change = (
                f"gets {place.slots} slots from {address}, {place.stride} bytes apart, "
                f"{'which rotate in' if wraps(place.rotation) else 'one for each iteration of'} "
                f"the loop{'s' * (len(place.rotation) > 1)} at {lines}"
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
            elif place.rotation and not wraps(place.rotation):
                continue
            elif place.rotation == unit.rotations[-1]:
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
