"""Tries a few layouts for each memory of a kernel in the cycle model, and keeps the best.

It tries like layouts in all memories at once, then makes one round of coordinate descent, a memory
at a time, and last takes away the slots that buy nothing.
"""

from collections.abc import Mapping, Sequence
from math import prod
from typing import NamedTuple

from ascendir.dialects.target import Space
from ascendir.passes.analysis.paths.graph import Site
from ascendir.passes.memory.allocate.packing import Arena
from ascendir.passes.memory.multibuffer.rotations import wraps
from ascendir.passes.memory.multibuffer.spreading import DEPTHS, Place, spread
from ascendir.passes.memory.multibuffer.units import Unit, join_in_place
from ascendir.passes.memory.multibuffer.values import TileUse
from ascendir.passes.timing.estimate import Estimate, Location

Layout = Mapping[Unit, Place]

LEAST_GAIN = 1.02
"""The estimate leaves out sync, so a smaller gain may well be a loss."""
_NOTICEABLE = 1.005
_STEPS = 100_000
"""How many steps of estimates a kernel may spend on dropping slots that buy nothing."""
_MEMORY_STARTS = {space: number << 32 for number, space in enumerate(Space)}


class Choice(NamedTuple):
    layouts: dict[Space, Layout]
    """Of the memories that change."""
    cycles: tuple[float, ...]
    """In each scenario of the estimate."""

    def gains(self, other: "Choice") -> list[float]:
        return [(1 + old) / (1 + new) for new, old in zip(self.cycles, other.cycles, strict=True)]

    def is_worth(self, present: "Choice") -> bool:
        """Whether it gains in some scenario, and loses in none."""
        gains = self.gains(present)
        return max(gains) > LEAST_GAIN and min(gains) * _NOTICEABLE > 1


class Search:
    def __init__(
        self, estimate: Estimate, touches: Mapping[Site, Sequence[TileUse | None]], most_depth: int
    ) -> None:
        self._estimate, self._touches = estimate, touches
        self._depths = [depth for depth in DEPTHS if depth <= most_depth]
        self._present = {
            touch: _location(touch, 0) for each in touches.values() for touch in each if touch
        }
        self.present = self._choice({})

    def _choice(self, layouts: Mapping[Space, Layout | None]) -> Choice:
        changed = {space: layout for space, layout in layouts.items() if layout}
        moved = dict(self._present)
        for unit, place in (item for layout in changed.values() for item in layout.items()):
            digits = tuple((digit.loop.counter.depth, digit.radix) for digit in place.rotation)
            for touch in unit.touches:
                start, stop, *_ = _location(touch, place.address - unit.bytes.start)
                moved[touch] = Location(start, stop, digits, place.stride)
        locations = {
            site: [touch and moved[touch] for touch in self._touches[site]]
            for site in self._estimate.work
        }
        return Choice(changed, self._estimate.cycles(locations))

    def best(self, memories: Mapping[Space, tuple[Sequence[Unit], Arena]]) -> Choice:
        """Plainer layouts come first, and stay unless a later one is noticeably better."""
        options = {space: self._layouts(*memory) for space, memory in memories.items()}
        best, rows = self.present, list[tuple[Layout | None, ...]]()
        for row in zip(*options.values(), strict=True):
            if row not in rows:
                rows.append(row)
                best = _better(best, self._choice(dict(zip(options, row, strict=True))))
        for space, layouts in options.items() if len(options) > 1 else ():
            chosen, best = best, self._choice({**best.layouts, space: None})
            for layout in _distinct(layouts):
                is_known = layout is chosen.layouts.get(space)
                best = _better(
                    best, chosen if is_known else self._choice({**best.layouts, space: layout})
                )
        return self._with_fewer_slots(best)

    def _layouts(self, units: Sequence[Unit], arena: Arena) -> list[Layout | None]:
        """Tiles of one pipe stay in place, which costs nothing. Others may, to save memory."""
        groupings = (
            join_in_place(units, lambda a, b: len(a.pipes | b.pipes) == 1),
            join_in_place(units, lambda a, b: True),
        )
        distinct = groupings[: 1 + (len(groupings[0]) != len(groupings[1]))]
        rows = ([spread(each, arena, d, self._estimate) for each in distinct] for d in self._depths)
        return [layout for row in rows for layout in (row[0], row[-1])]

    def _with_fewer_slots(self, best: Choice) -> Choice:
        """Each slot costs memory, and an id for each flag that guards it."""
        fastest, tries = best, _STEPS // (1 + len(self._estimate))
        rotating = [u for each in best.layouts.values() for u, at in each.items() if at.rotation]
        for unit in sorted(rotating, key=lambda unit: -len(unit.bytes)):
            while tries > 0 and (place := best.layouts[unit.space][unit]).rotation:
                # Slots that are never used again need no flags, so only none would be plainer.
                rung = unit.rotations.index(place.rotation) if wraps(place.rotation) else 1
                fewer = {
                    **best.layouts[unit.space],
                    unit: place._replace(rotation=unit.rotations[rung - 1]),
                }
                trial, tries = self._choice({**best.layouts, unit.space: fewer}), tries - 1
                if max(fastest.gains(trial)) > _NOTICEABLE:
                    break
                best = trial
        return best


def _location(touch: TileUse, shift: int) -> Location:
    start = _MEMORY_STARTS[touch.space] + shift
    return Location(start + touch.runs[0][0], start + touch.runs[-1][1])


def _better(incumbent: Choice, challenger: Choice) -> Choice:
    return challenger if prod(challenger.gains(incumbent)) > _NOTICEABLE else incumbent


def _distinct(layouts: Sequence[Layout | None]) -> list[Layout]:
    return [each for at, each in enumerate(layouts) if each and each not in layouts[:at]]
