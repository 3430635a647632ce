"""Tries launches on several cores until each suspected fault is shown, or the budget is spent.

Fixed samples come first. z3 then proposes launches from what the proof could not refute, and from
the rules that earlier launches broke.
"""

from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from ascendir.dialects.aicore import LaunchValue
from ascendir.passes.analysis.cores.channels import Channels
from ascendir.passes.analysis.cores.cuts import Clause
from ascendir.passes.analysis.cores.team import Role, SymbolicCore
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.scalar.algebra import value_of
from ascendir.passes.analysis.scalar.polynomial import Atom, Poly, leaves_of
from ascendir.passes.analysis.scalar.solver import NoModel, Solver
from ascendir.passes.diagnostics import Note, Witness
from ascendir.passes.verify.cores.recording import Recording
from ascendir.passes.verify.cores.replay import Core, Pair, Replay, watched_by
from ascendir.passes.verify.witness.findings import needs_of, witness_of
from ascendir.passes.verify.witness.scalars import Launch
from ascendir.passes.verify.witness.search import sample_values
from ascendir.passes.verify.witness.unknowns import Unknowns

_STEPS, _STEPS_PER_CORE, _STEPS_PER_STATEMENT = 400_000, 15_000, 8
_SAMPLES = (2, 2), (5, 3), (1, 2), (40, 2)
"""The value of each count, and the number of blocks."""
_REPAIRS, _FEW_BLOCKS, _QUERY_LIMIT = 4, 8, 100_000
_SIZES = 64, 4096, 1 << 20


Shows = Callable[[Replay], object]


class Setting(NamedTuple):
    """A launch, in the names that its functions share."""

    trips: int
    """For the counts that have no value here."""
    values: Mapping[str, int]
    blocks: int
    suspects: Collection[int] = ()
    """The blocks to run beside the first and the last ones, if not all have to run."""


class Trial(NamedTuple):
    setting: Setting
    replay: Replay


class Search:
    def __init__(self, channels: Channels, pairs: Collection[Pair]) -> None:
        self._team, self._launch, self._pairs = channels.team, channels.team.launch, pairs
        self._channels = channels
        self._steps, self._solver = _STEPS, Solver(self._launch.assumptions)
        """Its own, since the proof may have used up the launch's."""
        self._demands: dict[Clause, None] = {}
        self._tried: dict[object, Trial | None] = {}

    @cached_property
    def _unknowns(self) -> dict[Analysis, Unknowns]:
        return {each: Unknowns(each.kernel) for each in self._team.analyses}

    def trial(self, shows: Shows, claims: Sequence[Clause] | None) -> Trial | None:
        """One in which `shows` finds something, on as few blocks as will do.

        Without `claims`, only the samples are tried.
        """
        found = next((each for each in self._trials(claims) if each and shows(each.replay)), None)
        if found and found.setting.blocks > 2 and self._allows(2):
            fewer = self._try(found.setting._replace(blocks=2, suspects=()))
            return fewer if fewer and shows(fewer.replay) else found
        return found

    def spares_a_count(self, trial: Trial, shows: Shows, counts: Sequence[int]) -> bool:
        """Whether the kernel may be written for a number of blocks that does not show it."""
        if self._launch.knows_its_count:
            return False
        others = (trial.setting._replace(blocks=n, suspects=()) for n in counts if self._allows(n))
        return any(each and not shows(each.replay) for each in map(self._try, others))

    def _allows(self, blocks: int) -> bool:
        low, high = self._launch.blocks.interval()
        return low <= blocks <= high

    def _trials(self, claims: Sequence[Clause] | None) -> Iterator[Trial | None]:
        yield from list(self._tried.values())
        low, high = self._launch.blocks.interval()
        for count, blocks in _SAMPLES:
            yield self._try(Setting(count, {}, int(max(low, min(blocks, high)))))
        for _ in range(_REPAIRS):
            known = len(self._demands)
            if claims is None or self._steps <= 0 or (setting := self._proposal(claims)) is None:
                return
            yield self._try(setting)
            if known == len(self._demands):
                return

    def _proposal(self, claims: Sequence[Clause]) -> Setting | None:
        """With small values, none of which is 0 unless a kernel without a tiling needs that."""
        launch, team = self._launch, self._team
        clauses = [*claims, *self._demands]
        leaves = leaves_of([*(poly for each in clauses for poly in each), *launch.assumptions])
        named = {name: atom for name, atom in launch.arguments.items() if atom in leaves}
        positive = [each.poly - 1 for each in named.values() if each.interval[1] >= 1]
        few = [-launch.blocks + max(_FEW_BLOCKS, int(launch.blocks.interval()[0]))]
        tries = [[*positive, *few, *(-a.poly + size for a in named.values())] for size in _SIZES]
        sizes = [each.poly - 1 for name, each in named.items() if self._is_size(name)]
        small = [*few, *(-each.poly + _SIZES[-1] for each in named.values())]
        for wishes in (*tries, [*small, *(sizes if team.has_tiling else ())]):
            model = self._solver.solve([*clauses, *wishes], _QUERY_LIMIT)
            if not isinstance(model, NoModel):
                return self._setting(dict(model), named)
        return None

    def _is_size(self, name: str) -> bool:
        return any(
            own.arguments[atom] == name
            for own in self._unknowns.values()
            for atom in (*own.counts, *own.lengths)
        )

    def _setting(self, model: dict[Atom, int], named: Mapping[str, Atom]) -> Setting:
        team = self._team
        places = [team.block, team.later_block] if team.has_many_blocks else []
        known = (each for each in places if model.keys() >= set(each.atoms))
        suspects = [each.evaluate(lambda atom: value_of(atom, model)) for each in known]
        count = self._launch.blocks
        blocks = model.get(count.atom, 2) if count.atom else count.offset
        values = {name: model[atom] for name, atom in named.items() if atom in model}
        return Setting(2, values, blocks, tuple(suspects))

    def _try(self, setting: Setting) -> Trial | None:
        """None if the simulator would refuse the launch, or stop in it for another reason."""
        key = setting._replace(values=frozenset(setting.values.items()))
        if key not in self._tried and self._steps > 0:
            cores = list(self._cores(setting))
            is_valid = all(each is not None for each in cores)
            replay = (
                Replay(self._channels, list(filter(None, cores)), self._pairs) if is_valid else None
            )
            self._tried[key] = replay and Trial(setting, replay)
        return self._tried.get(key)

    def _cores(self, setting: Setting) -> Iterator[Core | None]:
        values, watched = self._values(setting), watched_by(self._pairs)
        blocks = set(range(setting.blocks))
        if not self._channels.spans_blocks:
            blocks &= {*range(3), setting.blocks - 1, *setting.suspects}
        for block in sorted(blocks):
            for role in self._team.roles.values():
                unknowns = self._unknowns[role.analysis]
                launch = self._launch_of(role, values, setting, block)
                if self._steps <= 0 or any(
                    launch.value(a.claim) < 0 for a in role.kernel.assumptions
                ):
                    yield None
                    return
                steps = _STEPS_PER_CORE + _STEPS_PER_STATEMENT * len(unknowns.statements)
                recording = Recording(unknowns, watched[role], launch, steps)
                trace = recording.run()
                self._steps -= trace.steps
                if trace.stop:
                    frame = self._team.frame(SymbolicCore(role, Poly.of(block)))
                    demands = (clause for each in trace.demands.values() for clause in each)
                    self._demands |= dict.fromkeys(map(frame.all, demands))
                    yield None
                    return
                yield Core(role, block, trace, deque(recording.events))

    def _values(self, setting: Setting) -> dict[str, int]:
        """A size in one function outranks a count in the other."""
        values: dict[str, int] = {}
        for unknowns in self._unknowns.values():
            sample = sample_values(unknowns, setting.trips, 1)
            for atom, name in unknowns.arguments.items():
                values[name] = max(values.get(name, sample[atom]), sample[atom])
        return values | dict(setting.values)

    def _launch_of(
        self, role: Role, values: Mapping[str, int], setting: Setting, block: int
    ) -> Launch:
        unknowns = self._unknowns[role.analysis]
        own = sample_values(unknowns, setting.trips, 1)
        own |= {atom: values[name] for atom, name in unknowns.arguments.items()}
        place = {
            LaunchValue.BLOCK_IDX: block,
            LaunchValue.BLOCK_NUM: setting.blocks,
            LaunchValue.SUBBLOCK_IDX: role.subblock,
        }
        for which, poly in unknowns.places.items():
            if poly.atom:
                own[poly.atom] = place.get(which, role.forms[poly].offset)
        return Launch(own)

    def witness(self, trial: Trial, core: Core) -> tuple[Witness, list[Note]]:
        """With what it takes for granted beyond its arguments."""
        program = [each.kernel.function for each in self._team.analyses]
        args: dict[str, tuple[float, ...]] = {}
        needs: dict[Note, None] = {}
        witness = None
        for each in (*trial.replay.cores, core):
            unknowns = self._unknowns[each.role.analysis]
            witness = witness_of(each.trace, unknowns, each.role.analysis, program)
            known = unknowns.named.keys() | unknowns.kernel.buffers.values()
            args |= {name: v for name, v in witness.args if name in known or name not in args}
            needs |= dict.fromkeys(needs_of(each.trace, unknowns, each.role.analysis))
        assert witness is not None
        blocks, is_complete = trial.setting.blocks, not needs
        witness = replace(witness, args=tuple(args.items()), blocks=blocks, block=core.block)
        return replace(witness, is_complete=is_complete), list(needs)
