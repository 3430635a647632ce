"""Whether a fault between cores is the kernel's own, or rests on values that its host may rule out.

Two accesses meet for certain if they do so in some blocks and iterations whatever the arguments
are. The first, the second and the last iteration of each loop are tried.
"""

from collections.abc import Iterator
from functools import partial
from itertools import islice, product
from random import Random

from xdsl.dialects.scf import ForOp
from xdsl.ir import BlockArgument

from ascendir.dialects import aicore
from ascendir.passes.analysis.alias.footprint import Footprint
from ascendir.passes.analysis.alias.overlap import Certainty
from ascendir.passes.analysis.cores.protocol import Doubt, Flaw
from ascendir.passes.analysis.cores.races import Races, Rivalry
from ascendir.passes.analysis.cores.sharing import Hazard
from ascendir.passes.analysis.cores.symbols import depends_on, uninterpreted_in
from ascendir.passes.analysis.cores.team import CUBE, Team, is_unnamed
from ascendir.passes.analysis.scalar.algebra import value_of
from ascendir.passes.analysis.scalar.polynomial import (
    ONE,
    ZERO,
    Atom,
    Kind,
    Poly,
    is_non_negative,
    leaves_of,
)

_MOST_INSTANCES, _SAMPLES = 48, 4
_BLOCKS = (0, 1), (1, 1), (0, 2)
"""The earlier block, and how far the later one is from it."""


def arguments_in(team: Team, polys: list[Poly]) -> dict[str, Atom]:
    leaves = leaves_of(polys)
    return {name: atom for name, atom in team.launch.arguments.items() if atom in leaves}


def deciding(rivalry: Rivalry) -> list[Poly]:
    """What it rests on whether the two meet: their distance, their sizes, and how far loops go."""
    first, second = (side.footprint for side in rivalry.question[:2])
    polys = [second.start - first.start, first.span, second.span]
    for poly in polys:
        counters = sorted(each for each in poly.leaves() if each.kind is Kind.COUNTER)
        polys += [bound for each in counters for bound, _ in each.upper if bound not in polys]
    return polys


def blocks_meant(team: Team, rivalry: Rivalry) -> int | None:
    """A loop from the block's number in steps of k shares its work out among k blocks.

    A step of 1 is an oversight, unless a generator fixed it with the count, as PyPTO does.
    """
    launch, steps = team.launch, list[int]()
    for touch, _ in rivalry.parties if launch.blocks.terms and not rivalry.is_within_block else ():
        values, forms = touch.role.kernel.values, touch.role.forms
        is_generated = any(
            isinstance(v, BlockArgument) for _, v in launch.places[touch.role.kernel]
        )
        for op in (loop.op for loop in touch.access.block.loops):
            if isinstance(op, ForOp) and forms[values[op.lb]] == launch.block.poly:
                step = values[op.step].constant
                steps += [step] if step and (step > 1 or is_generated) else []
    return min(steps, default=None)


def meets_for_certain(races: Races, rivalry: Rivalry) -> bool:
    team = races.team
    first, second = (side.footprint for side in rivalry.question[:2])
    guards = [each for position in rivalry.cut for each in races.cuts.guards(position)]
    places = team.later_block.atoms if team.has_many_blocks else ()
    is_steered = any(depends_on(a.poly, b) for a in uninterpreted_in(guards) for b in places)
    if rivalry.hazard is Hazard.CACHE or first.buffer != second.buffer:
        return False
    if is_steered or _may_be_left_to_one(team, rivalry, guards):
        return False
    if _may_be_told_its_place(team, rivalry, guards):
        return False
    if (meant := blocks_meant(team, rivalry)) and races.refutes(
        rivalry, -team.launch.blocks + meant
    ):
        return False
    polys = deciding(rivalry)
    if not (arguments_in(team, polys) or uninterpreted_in(polys)):
        return True
    distance = second.start - first.start
    for values in islice(_instances(team, distance), _MOST_INSTANCES):
        if _may_always_meet(distance, first, second, values):
            for atom in sorted(values):
                values[atom] = team.launch.symbols.replace(values[atom], dict(values))
            here = partial(team.launch.symbols.replace, values=values)
            if _always_meet(team, first.map(here), second.map(here)):
                if team.launch.overlaps.can_hold([*map(here, guards)]):
                    return True
    return False


def _may_always_meet(
    distance: Poly, first: Footprint, second: Footprint, instance: dict[Atom, Poly]
) -> bool:
    """A few samples of the arguments rule most instances out, at the cost of an evaluation."""
    for random in map(Random, range(_SAMPLES)):
        values: dict[Atom, int] = {}

        def at(poly: Poly, values: dict[Atom, int] = values, random: Random = random) -> int:
            for atom in sorted(poly.leaves() - values.keys()):
                values[atom] = at(instance[atom]) if atom in instance else _draw(atom, random)
            return poly.evaluate(lambda atom: value_of(atom, values))

        sizes = at(first.span), at(second.span)
        if min(sizes) > 0 and not -sizes[1] < at(distance) < sizes[0]:
            return False
    return True


def _draw(atom: Atom, random: Random) -> int:
    wanted = 0 if atom.kind is Kind.COUNTER else random.choice((3, 32, 100, 5000))
    return int(max(atom.interval[0], min(wanted, atom.interval[1])))


def _may_be_told_its_place(team: Team, rivalry: Rivalry, guards: list[Poly]) -> bool:
    """A wrapper may pass a vector core its number. PTOAS drops the name that would say so."""
    are_vectors = all(each.touch.role.name != CUBE for each in rivalry.parties)
    start = rivalry.question[0].footprint.start
    is_open = any(map(is_unnamed, arguments_in(team, [start, *guards])))
    return rivalry.is_within_block and are_vectors and is_open


def _may_be_left_to_one(team: Team, rivalry: Rivalry, guards: list[Poly]) -> bool:
    """Code that shares nothing out, behind `if (block < usedCores)`, is for a count of 1."""
    if not team.has_tiling or rivalry.is_within_block:
        return False
    places = set(team.later_block.atoms)
    starts = [side.footprint.start for side in rivalry.question[:2]]
    tests = (a.args[0] for g in guards for a in g.closure() if a.kind is Kind.NON_NEGATIVE)
    for each in (*guards, *tests) if places.isdisjoint(leaves_of(starts)) else ():
        block, count = each.split(lambda atoms, _: places.issuperset(atoms))
        is_field = count.terms and not count.depth and places.isdisjoint(count.leaves())
        if block.terms and is_field and count.atoms != team.launch.blocks.atoms:
            return True
    return False


def _instances(team: Team, distance: Poly) -> Iterator[dict[Atom, Poly]]:
    counters = sorted(each for each in distance.leaves() if each.kind is Kind.COUNTER)
    places = team.later_block.atoms if team.has_many_blocks else ()
    for iterations in product(range(3), repeat=len(counters)):
        for numbers in _BLOCKS if places else [()]:
            values = {atom: Poly.of(number) for atom, number in zip(places, numbers, strict=True)}
            for counter, choice in zip(counters, iterations, strict=True):
                last = counter.upper[0][0]
                values[counter] = (ZERO, last, ONE if last.terms or last.offset else ZERO)[choice]
            yield values


def _always_meet(team: Team, first: Footprint, second: Footprint) -> bool:
    """For arguments of 1 or more, since a tiling of zeros proves nothing."""
    symbols, distance = team.launch.symbols, second.start - first.start
    if distance == ZERO:
        return True
    if len(distance.terms) > 1 or uninterpreted_in([distance]):
        return False
    if first.is_number and second.is_number:
        overlap = team.launch.overlaps.unguarded.between(first, second, None)
        return overlap.certainty is Certainty.CERTAIN
    positive = {atom: atom.poly + 1 for atom in team.launch.arguments.values()}
    margins = first.runs[1] - distance - 1, second.runs[1] + distance - 1
    return all(is_non_negative(symbols.replace(each, positive)) for each in margins)


def is_kernels_own(team: Team, doubt: Doubt) -> bool:
    """A host may match its count of blocks to its tiling, and one field of that to another."""
    polys = [each for clause in doubt.claims for each in clause]
    if uninterpreted_in(polys):
        return False
    if doubt.flaw is Flaw.CYCLES:
        return True
    names = arguments_in(team, [doubt.surplus])
    if not team.has_tiling:
        # Two functions may have different names for one count.
        known = (aicore.named_arguments(each.kernel.function) for each in team.analyses)
        return len(names) < 2 or all(names.keys() <= each.keys() for each in known)
    if doubt.flaw is Flaw.OVERFLOWS or not names:
        return not names
    is_by_block = any(each not in names.values() for each in doubt.surplus.leaves())
    return len(names) == 1 and not is_by_block
