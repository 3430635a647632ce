"""Takes a module and a request through placement, lowering, binding, the run and the comparison."""

from contextlib import suppress
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp

from ascendir.passes.diagnostics import Code, FindingsError, invalid_input
from ascendir.passes.lowering import chip_of
from ascendir.passes.memory.allocate.placement import place_tiles
from ascendir.passes.sync.build import build
from ascendir.sim.engine import simulate
from ascendir.sim.launch.assumed import refuse_unmet
from ascendir.sim.launch.binding import bind, by_name, convert_each, kernel_position
from ascendir.sim.launch.comparison import reference_for, with_comparisons
from ascendir.sim.launch.parameters import Launch, Schedule, select_program
from ascendir.sim.launch.request import Request
from ascendir.sim.results import Run

MAX_PLANNED_OPS = 1_000
"""A run of a larger kernel does not wait for the plan of the compiler's sync."""


def run_request(module: ModuleOp, request: Request) -> Run:
    _refuse_contradictions(request)
    return Runnable(module, request).run(request)


class Runnable:
    """A kernel that is lowered once, for any number of launches."""

    def __init__(self, module: ModuleOp, request: Request) -> None:
        """It takes the request's build and entry, and gives addresses to tiles that have none."""
        place_tiles(module, chip_of(module, request.target))
        self._built = build(module, replace(request.build, target=request.target), plans=False)
        self._built.refuse_faults()
        entries = tuple(each.removeprefix("@") for each in request.entry)
        self.program = select_program(self._built.lowered.module, entries)
        self._is_planned = False

    def run(self, request: Request) -> Run:
        _refuse_contradictions(request)
        program = self.program
        launch = bind(program, request)
        refuse_unmet(program, launch, by_name(program, request.args))
        references = convert_each(
            program,
            by_name(program, request.expect),
            lambda each, values: reference_for(each, values, launch.buffers.get(each.name)),
        )
        run = self._with_compiler_sync(launch)
        run = replace(run, findings=self._built.findings + run.findings)
        return with_comparisons(run, references, kernel_position(program))

    def _with_compiler_sync(self, launch: Launch) -> Run:
        """The plan that the checker uses is closer to the compiler, but it takes a proof.

        Without it the cores add the sync as they go. The plan also covers the paths not taken, and
        so may order more: a race counts only if it shows with the plan too, or if there is none.
        """
        built = self._built
        if sum(1 for function in built.unplanned for _ in function.walk()) <= MAX_PLANNED_OPS:
            self._plan()
        run = simulate(built.lowered, self.program, launch, built.unplanned)
        if not self._is_planned and any(each.code is Code.RACE for each in run.findings):
            self._plan()
            if built.compiler_sync_by_function:
                return simulate(built.lowered, self.program, launch, built.unplanned)
        return run

    def _plan(self) -> None:
        if not self._is_planned:
            self._is_planned = True
            with suppress(FindingsError):
                self._built.add_compiler_sync()


def _refuse_contradictions(request: Request) -> None:
    if request.timeline and request.schedule is not Schedule.TIMED:
        message = f"the {request.schedule} schedule has no time: use the timed one for a timeline"
        raise invalid_input(message, None)
    if request.expect and not request.data:
        message = "a run without data has no results to compare: run with data, or expect nothing"
        raise invalid_input(message, None)
