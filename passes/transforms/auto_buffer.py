"""`--auto-buffer`: moves tiles apart and gives them slots, so that the pipes overlap."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ascendir.dialects.interfaces import PipeSync
from ascendir.dialects.location import position_of
from ascendir.dialects.pto.attributes import SPACES
from ascendir.dialects.target import Chip, Space
from ascendir.passes.analysis.module import fits_one_graph, graphs_of, trees_of
from ascendir.passes.analysis.paths.graph import Graph
from ascendir.passes.base import KernelSource, SourcePass
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note, Severity
from ascendir.passes.lowering import Lowered, chip_of, is_ascendc
from ascendir.passes.lowering.calls import CallGraph
from ascendir.passes.memory.allocate.placement import place_tiles
from ascendir.passes.memory.multibuffer.explanation import beyond_limits, explain
from ascendir.passes.memory.multibuffer.movable import (
    Tile,
    exposed_spaces,
    loses_track,
    lower_marked,
    movable_tiles,
)
from ascendir.passes.memory.multibuffer.moving import move
from ascendir.passes.memory.multibuffer.replanning import Plan, Surroundings, plan_memory
from ascendir.passes.memory.multibuffer.spreading import DEPTHS
from ascendir.passes.options import BuildOptions
from ascendir.passes.sync.build import build
from ascendir.passes.sync.remove.authored import has_broken_flags
from ascendir.passes.timing.forecast import Forecast, forecasts
from ascendir.passes.transforms.auto_sync import synchronize
from ascendir.passes.transforms.resync import replaceable_ops, strip_sync


@dataclass(frozen=True)
class AutoBufferPass(SourcePass, BuildOptions):
    """Plans a PTO kernel's addresses for overlap, and its sync with them. Advises on Ascend C."""

    name = "auto-buffer"

    memory_limit: tuple[str, ...] = ()
    """How far up it may use a memory, each as in `vec=65536`."""

    def run_on_source(self, source: KernelSource) -> list[Finding]:
        return self.run(source.module)

    def run(self, module: ModuleOp) -> list[Finding]:
        if is_ascendc(module):
            from ascendir.passes.memory.multibuffer.queue_advice import advise

            return advise(module, self)
        written, failures = module.clone(), list[FindingsError]()
        # The proof follows each turn of the slots, and may manage two where it cannot manage more.
        for most_depth in (DEPTHS[-1], 2, 1):
            placed = self._place(module)
            try:
                return self._replan(module, placed, most_depth)
            except FindingsError as error:
                if any(finding.code is Code.INTERNAL for finding in error.findings):
                    raise
                failures.append(error)
                _restore(module, written.clone())
        self._place(module)
        # A fault of the kernel's own is reported from here, at the author's addresses.
        synchronize(module.clone(), self)
        return [_given_up(module, failures[-1])]

    def _replan(self, module: ModuleOp, placed: Set[Operation], most_depth: int) -> list[Finding]:
        original = module.clone()
        plans = self._plans(module, placed, most_depth)
        findings = [finding for plan in plans for finding in beyond_limits(plan)]
        before = self._forecasts(module.clone(), adds_sync=True) if self.explain else {}
        after, found = before, list[Finding]()
        if places := [place for plan in plans for place in plan.places]:
            move(places)
            # Old sync is judged at the new addresses: an order between cores may have rested on
            # two tiles sharing their bytes.
            if _has_sync(module):
                strip_sync(module, self)
            if not self._is_simple(module) and self._is_simple(original):
                # Sync that is planned in slices takes time and memory out of all proportion.
                problem = "the turns of its slots multiply to too many paths"
                raise FindingsError(Finding(Code.NOT_PROVED, problem, position_of(module)))
            found = synchronize(module, self)
            after = self._forecasts(module, adds_sync=False) if self.explain else {}
        elif not module.is_structurally_equivalent(original):
            _restore(module, original)
        for number, plan in enumerate(plans if self.explain else ()):
            findings.append(explain(plan, before.get(number), after.get(number)))
        return findings + found

    def _is_simple(self, module: ModuleOp) -> bool:
        return fits_one_graph(build(module, self).lowered)

    def _forecasts(self, module: ModuleOp, *, adds_sync: bool) -> dict[int, Forecast]:
        """By the kernel's number. There is none if no sync is found."""
        try:
            if adds_sync:
                synchronize(module, self)
        except FindingsError:
            return {}
        return dict(enumerate(forecasts(trees_of(build(module, self).lowered), self.blocks)))

    def _place(self, module: ModuleOp) -> set[Operation]:
        chip = chip_of(module, self.target)
        return place_tiles(module, chip, memory_limits(self.memory_limit, chip))

    def plans(self, module: ModuleOp) -> list[Plan]:
        return self._plans(module, self._place(module), DEPTHS[-1])

    def _plans(self, module: ModuleOp, placed: Set[Operation], most_depth: int) -> list[Plan]:
        chip, replaceable = chip_of(module, self.target), self._replaceable_sync(module)
        tiles, calls = movable_tiles(module, chip, placed), CallGraph(module)
        lowered, graphs = self._marked_paths(module, tiles, chip)
        if any(loses_track(graph, tiles, lowered) for graph in graphs):
            tiles = [tile for tile in tiles if not tile.is_chosen]
            lowered, graphs = self._marked_paths(module, tiles, chip)
        dropped = {op for op, origin in lowered.origins.items() if origin.op in replaceable}
        exposed, limits = exposed_spaces(lowered, chip), memory_limits(self.memory_limit, chip)
        within = Surroundings(tiles, lowered.origins, exposed, limits, dropped, most_depth)
        plans: list[Plan] = []
        for graph in graphs:
            source = lowered.origins[graph.kernel.function].op
            assert isinstance(source, FuncOp)
            plans.append(plan_memory(graph, calls.reachable_ops(source), within))
        return plans

    def _marked_paths(
        self, module: ModuleOp, tiles: Sequence[Tile], chip: Chip
    ) -> tuple[Lowered, list[Graph]]:
        lowered = lower_marked(module, tiles, chip, self)
        return lowered, [graph for graph, _ in graphs_of(lowered, self.may_alias)]

    def _replaceable_sync(self, module: ModuleOp) -> set[Operation]:
        if not _has_sync(module):
            return set()
        built = build(module, self)
        if any(map(has_broken_flags, built.analyses)):
            # The paths end at such a fault, and so hide the readers behind it.
            strip_sync(module, self)
            return set()
        return set(replaceable_ops(built, closes=True))


def _has_sync(module: ModuleOp) -> bool:
    return any(op.has_trait(PipeSync) for op in module.walk())


def _restore(module: ModuleOp, original: ModuleOp) -> None:
    module.body.detach_block(0)
    original.body.move_blocks(module.body)


def _given_up(module: ModuleOp, error: FindingsError) -> Finding:
    cause = max(error.findings, key=lambda finding: finding.status)
    message = "the tiles stay where they are, since no sync was found for a faster layout"
    notes = (
        Note(f"with that layout: {cause.message}", cause.position),
        Note("--auto-sync handles the kernel as it is; a --memory-limit gives fewer slots"),
    )
    return Finding(Code.BUFFERING, message, position_of(module), notes, Severity.WARNING)


def memory_limits(texts: tuple[str, ...], chip: Chip) -> dict[Space, int]:
    limits: dict[Space, int] = {}
    names = [name for name, space in SPACES.items() if space in chip.memories]
    for text in texts:
        name, _, number = text.partition("=")
        if name not in names or not (number.isascii() and number.isdigit()):
            hint = Note(f"write MEMORY=BYTES, with one of {', '.join(names)}")
            message = f"'{text}' is no memory limit"
            raise FindingsError(Finding(Code.INVALID_INPUT, message, None, (hint,)))
        limits[SPACES[name]] = int(number)
    return limits
