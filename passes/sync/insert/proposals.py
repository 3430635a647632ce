"""Proposes, for each access and each pipe that it must wait for, the least that would order it.

Each proposal is made as if it were the only one. Together they are more than enough, and pruning
then drops those that the others imply.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from math import lcm

from ascendir.dialects.location import position_of
from ascendir.dialects.target import EVENT_IDS, Pipe
from ascendir.passes.analysis.happens_before import Race
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.scalar.polynomial import Kind
from ascendir.passes.analysis.tree import (
    Access,
    Block,
    Branch,
    Freedom,
    Loop,
    ProgramPoint,
    Statement,
)
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note
from ascendir.passes.sync.insert.cuts import Cutter, ancestry, lifted
from ascendir.passes.sync.insert.plan import (
    Anchor,
    Channel,
    Item,
    LoopCarried,
    PlannedBarrier,
    set_at,
    wait_at,
)
from ascendir.passes.sync.insert.workload import Workload

_MAX_PERIOD = 24
"""The checker keeps a path for each iteration of the period of a loop's ids and buffers."""


class Proposer:
    def __init__(
        self,
        analysis: Analysis,
        workload: Workload,
        end: ProgramPoint,
        can_rotate: Callable[[Loop], bool],
    ) -> None:
        """`end` is the last point of the kernel that sync may go in."""
        self._analysis, self._workload, self._end = analysis, workload, end
        self._can_rotate = can_rotate
        self._sites = Counter(site.statement for site in analysis.graph.whole_sites)
        self._periods = dict(analysis.graph.moduli)
        self._rotated: set[tuple[Access, Access]] = set()
        """The pairs that an earlier round has left to the flags of an inner loop's slots."""
        self._consumers: defaultdict[tuple[Access, Pipe, Loop | None], list[Access]]
        self._refills: defaultdict[object, list[Race]]

    def propose(self, races: Iterable[Race]) -> list[Item]:
        needs: defaultdict[tuple[Access, Pipe], list[Race]] = defaultdict(list)
        self._consumers, self._refills = defaultdict(list), defaultdict(list)
        for race in self._innermost(races):
            self._refills[_refill(race)].append(race)
            needs[race.later.statement, race.earlier.pipe].append(race)
            key = race.earlier.statement, race.later.pipe, _carrier(race)
            if race.later.statement not in self._consumers[key][-1:]:
                self._consumers[key].append(race.later.statement)
        unique: dict[object, Item] = {}
        for (consumer, source), group in sorted(
            needs.items(), key=lambda n: n[0][0].before.position
        ):
            for item in self._order(consumer, source, group):
                pipes = (item.source, item.destination) if isinstance(item, Channel) else item.pipe
                unique.setdefault((pipes, *item.ops()), item)
        items = list(unique.values())
        _let_drains_carry([item for item in items if isinstance(item, Channel)])
        return items

    def _innermost(self, races: Iterable[Race]) -> Iterator[Race]:
        """Each race between two runs of an inner loop on that loop's back edge, where it can be."""
        tried = set(self._rotated)
        for race in races:
            pair = race.earlier.statement, race.later.statement
            if (loop := _inner_loop(race)) is None:
                yield race
            elif self._sites[race.later.statement] == 1:
                yield _sunk(race, loop)
            elif pair not in tried and (slots := _slots(race, loop)) and self._can_rotate(loop):
                self._rotated.add(pair)
                yield race._replace(carrier=loop, iterations=slots)
            else:
                yield race

    def _order(self, consumer: Access, source: Pipe, races: list[Race]) -> Iterator[Item]:
        place = next(
            each for each in ancestry(consumer) if each.block.freedom is not Freedom.NOTHING
        )
        for race in races:
            if (
                place is not consumer
                and not race.carrier
                and place.encloses(race.earlier.statement)
            ):
                raise FindingsError(self._no_place(race))
        if source is consumer.pipe:
            yield PlannedBarrier(source, _hoisted(place, races).before, races[0])
            return
        kernel, body = self._analysis.kernel, self._analysis.kernel.body
        relays = kernel.chip.relays(kernel.core, source, consumer.pipe)
        relays.sort(key=lambda pipe: self._workload.held_up(pipe, body.points[0], body.points[-1]))
        for channel in self._channels(place, (source, [*relays, consumer.pipe][0]), races):
            yield channel
            for point, _ in channel.waits if relays else ():
                hop = [Anchor(point, 2)], [Anchor(point, 3)]
                yield Channel(relays[0], consumer.pipe, point.block, *hop, channel.reason)

    def _channels(
        self, place: Statement, pipes: tuple[Pipe, Pipe], races: list[Race]
    ) -> Iterator[Channel]:
        same_iteration = [race for race in races if _carrier(race) is None]
        latest = max(
            same_iteration, key=lambda race: race.earlier.statement.before.position, default=None
        )
        if latest:
            yield self._forward(place, pipes, same_iteration, latest)
        for loop in place.block.loops:
            carried = [race for race in races if _carrier(race) is loop]
            # A set in this iteration also stands for the earlier iterations.
            if carried and not (latest and loop.encloses(latest.earlier.statement)):
                yield self._backward(place, pipes, carried, loop, latest)

    def _cutter(self, pipes: tuple[Pipe, Pipe], races: list[Race], beside: Statement) -> Cutter:
        """Besides the access itself, it serves its counterparts on the other side of branches."""
        consumer = races[0].later.statement
        carrier = _carrier(races[0])

        def is_counterpart(other: Access) -> bool:
            return (
                isinstance(beside, Branch) and beside.encloses(other) and _exclude(consumer, other)
            )

        alike = (each for race in races if carrier for each in self._refills[_refill(race)])
        races = [*races, *(race for race in alike if is_counterpart(race.later.statement))]
        producers = list({race.earlier.statement: None for race in races})
        others = (
            other
            for producer in producers
            for other in self._consumers[producer, consumer.pipe, carrier]
            if is_counterpart(other)
        )
        return Cutter(self._workload, pipes, producers, [consumer, *others])

    def _forward(
        self, place: Statement, pipes: tuple[Pipe, Pipe], races: list[Race], latest: Race
    ) -> Channel:
        producer = latest.earlier.statement
        consumer = next(
            each
            for each in ancestry(place)
            if _holds(each.block, producer) or _splits(each, producer)
        )
        block, producers = consumer.block, lifted([producer], consumer.block)
        if block.freedom is not Freedom.ANY:
            return _side_by_side(place, pipes, latest)
        cutter = self._cutter(pipes, races, consumer)
        sets = cutter.sets_after(producers[0]) if producers else [set_at(block.points[0])]
        # A wait on S holds up every pipe, so the other side of a branch is spared its twin.
        within = takewhile(lambda each: each is not consumer, ancestry(place))
        for inner in [*within][::-1] if pipes[1] is Pipe.S else ():
            top, is_side = inner.block.points[0], isinstance(inner.block.parent, Branch)
            if not is_side or self._workload.between(pipes[0], sets[0].point, top):
                break
            consumer, block, sets = inner, inner.block, [set_at(top)]
        return Channel(*pipes, block, sets, cutter.waits_before(consumer), latest)

    def _backward(
        self,
        place: Statement,
        pipes: tuple[Pipe, Pipe],
        races: list[Race],
        loop: Loop,
        before_loop: Race | None,
    ) -> Channel:
        nearest = min(
            races, key=lambda race: (race.iterations, -race.earlier.statement.before.position)
        )
        consumer = next(each for each in ancestry(place) if each.block.parent is loop)
        block = consumer.block
        if block.freedom is not Freedom.ANY:
            return _side_by_side(place, pipes, nearest)
        stages = self._stages(loop, place, races, nearest.iterations)
        if stages > 1:
            races = [race for race in races if race.iterations == nearest.iterations]
        cutter = self._cutter(pipes, races, consumer)
        if not all(_holds(block, race.earlier.statement) for race in races):
            # The two halves of a `while` do not run equally often.
            return Channel(
                *pipes, block, [set_at(block.points[0])], cutter.waits_before(consumer), nearest
            )
        waits, sets = cutter.round_trip(block, on_every_path=stages > 1)
        return Channel(
            *pipes, block, sets, waits, nearest, self._carried(loop, stages, before_loop)
        )

    def _stages(self, loop: Loop, place: Statement, races: list[Race], distance: int) -> int:
        if distance == 1 or not self._can_rotate(loop):
            return 1
        sides = (each.block for each in ancestry(place) if each.block.loops[-1:] == (loop,))
        has_one_buffer = len({race.later for race in races}) == 1
        if has_one_buffer and any(
            isinstance(side.parent, Branch)
            and all(_holds(side, r.earlier.statement) for r in races)
            for side in sides
            if side is not loop.body
        ):
            # The branch itself rotates, and so does a flag within it.
            return 1
        divisors = [stages for stages in range(2, EVENT_IDS + 1) if distance % stages == 0]
        stages = max(divisors, default=min(distance, EVENT_IDS))
        period = lcm(stages, self._periods.get(loop.counter, 1))
        if period > _MAX_PERIOD:
            return 1
        self._periods[loop.counter] = period
        return stages

    def _carried(self, loop: Loop, stages: int, before_loop: Race | None) -> LoopCarried:
        """Prime as early as is safe and drain as late, so that neither delays anything."""
        for statement in ancestry(loop):
            block = statement.block
            producers = lifted([before_loop.earlier.statement] if before_loop else [], block)
            # A `while` that has the producer in its header cannot be primed from outside.
            follows_header = before_loop and _splits(statement, before_loop.earlier.statement)
            # Rotating ids start over with each run, which only a proof that knows them can follow.
            starts_over = self._analysis.graph.moduli.get(loop.counter, 1) % stages != 0
            if producers or follows_header or block.parent is None or starts_over:
                prime = producers[0].after if producers else block.points[0]
                drain = self._end if block.parent is None else block.points[-1]
                return LoopCarried(loop, set_at(prime), wait_at(drain), stages)
        raise AssertionError("the last ancestor is in the kernel's body")

    def _no_place(self, race: Race) -> Finding:
        return Finding(
            Code.UNSUPPORTED,
            f"two steps of {self._analysis.name_of(race.later.statement)} conflict, and nothing "
            "can be inserted between them",
            position_of(race.later.statement.op),
            (Note("give the op buffers that do not overlap"),),
        )


def _carrier(race: Race) -> Loop | None:
    """An access before a loop is in no earlier iteration of it, however often that has run."""
    loop = race.carrier
    return loop if loop and loop.encloses(race.earlier.statement) else None


def _hoisted(place: Statement, races: list[Race]) -> Statement:
    """The outermost loop around it before which all the earlier accesses have been issued."""

    def is_within(race: Race, loop: Loop) -> bool:
        carrier = _carrier(race)
        return loop.encloses(race.earlier.statement) and (not carrier or loop.encloses(carrier))

    loops = place.block.loops
    return next((loop for loop in loops if not any(is_within(r, loop) for r in races)), place)


def _inner_loop(race: Race) -> Loop | None:
    """The innermost loop around both accesses, if they are in successive runs of it."""
    carrier = _carrier(race)
    loops = [
        each for each in race.later.statement.block.loops if each.encloses(race.earlier.statement)
    ]
    if carrier is None or carrier is loops[-1] or race.iterations > 1 or loops[-1].header:
        return None
    return loops[-1]


def _sunk(race: Race, loop: Loop) -> Race:
    """Moves the race onto the loop's own back edge.

    If one of the two has the same bytes in every iteration, a flag that is carried in there
    orders nothing that is free to overlap. Unlike one outside, it holds up no earlier op.
    """
    first, second, _ = race.conflict
    if min(first.footprint.depth, second.footprint.depth) >= loop.counter.depth:
        return race
    return race._replace(carrier=loop)


def _slots(race: Race, loop: Loop) -> int | None:
    """How many slots the loop's counter rotates through, if both accesses follow it alike.

    A flag for each slot then lets the next run start while this one still uses the other slots.
    """
    first, second = (
        next(touch.window.address for touch in site.statement.touches if touch.view is use.view)
        for site, use in zip((race.earlier, race.later), race.conflict[:2], strict=True)
    )
    match first.atoms:
        case [atom] if atom.kind is Kind.MOD and first.terms == second.terms:
            number, slots = atom.args
            return slots.offset if (number - number.offset).atom == loop.counter else None
        case _:
            return None


def _refill(race: Race) -> object:
    """What the races have in common that concern one buffer on the sides of a branch."""
    return (
        race.earlier.pipe,
        race.later.pipe,
        _carrier(race),
        race.iterations,
        race.conflict.later.footprint,
    )


def _holds(block: Block, statement: Statement) -> bool:
    return block.points[0].position <= statement.before.position < block.points[-1].position


def _splits(statement: Statement, other: Statement) -> bool:
    """Whether the two are in different halves of one `while`."""
    parent = statement.block.parent
    return isinstance(parent, Loop) and parent.encloses(other)


def _exclude(first: Statement, second: Statement) -> bool:
    """Whether the two are on different sides of a branch."""
    around = next(
        each for each in ancestry(first) if each.encloses(second) or not each.block.parent
    )
    return isinstance(around, Branch) and _holds(around.then, first) != _holds(around.then, second)


def _side_by_side(place: Statement, pipes: tuple[Pipe, Pipe], reason: Race) -> Channel:
    return Channel(*pipes, place.block, [set_at(place.before)], [wait_at(place.before)], reason)


def _let_drains_carry(channels: list[Channel]) -> None:
    """A drain that comes before an access after the loop can spare that access its own flag."""
    rings: defaultdict[tuple[Loop, Pipe, Pipe], list[Channel]] = defaultdict(list)
    for channel in channels:
        if channel.carried:
            rings[channel.carried.loop, channel.source, channel.destination].append(channel)
    for channel in channels:
        if channel.carried or len(channel.waits) > 1:
            continue
        producer, wait = channel.reason.earlier.statement, channel.waits[0]
        for loop in producer.block.loops:
            for other in rings.get((loop, channel.source, channel.destination), ()):
                carried = other.carried
                assert carried is not None
                if (
                    carried.drain.point.block is wait.point.block
                    and loop.after.position <= wait.point.position < carried.drain.point.position
                    and other.reason.earlier.statement is producer
                ):
                    other.carried = carried._replace(drain=wait)
