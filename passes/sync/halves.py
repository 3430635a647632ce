"""`--auto-sync` between the cube and the vector half of a kernel.

Handshakes are added before the sync within each core. That may make some of them redundant, so each
is then tried without, as the flags of one core are.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from ascendir.dialects.aicore import LaunchValue
from ascendir.dialects.interfaces import CrossCoreSync
from ascendir.dialects.location import position_of
from ascendir.dialects.target import Core, Space
from ascendir.passes.analysis.cores.launch import launch_values
from ascendir.passes.analysis.cores.team import teams_of
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.diagnostics import Code, Finding, Note, Severity
from ascendir.passes.sync.build import Build, build
from ascendir.passes.sync.insert.handshake_writer import write_handshakes
from ascendir.passes.sync.insert.handshakes import HandshakePlanner
from ascendir.passes.sync.insert.spelling import JoinsHalves
from ascendir.passes.verify.cores.checker import CoresCheck

_MOST_TRIALS = 12
_PAIRED = Note("a slot is refilled in each iteration, so the k-th load takes the k-th store")
_FIRST_ONLY = Note("it never reads its subblock's number, so only the first vector core works")
_NO_BASE = Note("before a5, PTOAS also needs pto.set_ffts, with the address that the host supplies")


class Joined(NamedTuple):
    """A kernel that has been changed."""

    kernel: FuncOp
    handshakes: list[list[Operation]]
    """The ops of each."""
    notes: Sequence[Note]

    @property
    def remark(self) -> Finding:
        count = len(self.handshakes)
        message = (
            f"@{self.kernel.sym_name.data} gets {count or 'no'} handshake{'s' * (count != 1)} "
            "between its cube and vector cores"
        )
        position = position_of(self.kernel)
        return Finding(Code.HANDSHAKE, message, position, tuple(self.notes), Severity.REMARK)


def join_halves(built: Build, spelling: JoinsHalves) -> Iterator[Joined]:
    for team in teams_of(built.analyses):
        sources = {each.origin(each.kernel.function).op for each in team}
        ops = (op for each in team for op in each.kernel.function.walk())
        if len(team) < 2 or len(sources) > 1 or any(op.has_trait(CrossCoreSync) for op in ops):
            continue
        (kernel,), races = sources, CoresCheck(team, only_halves=True).races
        assert isinstance(kernel, FuncOp)
        planned = HandshakePlanner(races, spelling.is_section).plan()
        written = write_handshakes(kernel, planned, spelling, explains=built.options.explain)
        notes = [_PAIRED] * any(each.is_paired for each in planned)
        if any(map(_works_twice, team)):
            spelling.keep_to_first_vector_core(kernel)
            notes.append(_FIRST_ONLY)
        if planned and not (races.team.chip.is_like_a5 or spelling.has_base_address(kernel)):
            notes.append(_NO_BASE)
        if planned or notes:
            pairs = sorted(zip(planned, written, strict=True), key=lambda pair: not pair[0].loops)
            yield Joined(kernel, [ops for _, ops in pairs], notes)


def _works_twice(analysis: Analysis) -> bool:
    """Whether both vector cores would make the same stores."""
    kernel = analysis.kernel
    places = (which for which, value in launch_values(kernel) if value.uses)
    touches = (each for access in analysis.paths.operands.touches for each in access.touches)
    return (
        kernel.core is Core.VECTOR
        and LaunchValue.SUBBLOCK_IDX not in places
        and any(each.writes and each.window.type.space is Space.GM for each in touches)
    )


def _checks(built: Build) -> Iterator[CoresCheck]:
    teams = (team for team in teams_of(built.analyses) if len(team) > 1)
    return (CoresCheck(team, only_halves=True) for team in teams)


def faults_between_halves(built: Build) -> list[Finding]:
    return [each for check in _checks(built) for each in check.findings()]


def faults_between_blocks(built: Build) -> Iterator[Finding]:
    """As warnings, since it takes another split of the work to mend them."""
    for team in (each for each in teams_of(built.analyses) if len(each) > 1):
        errors = (each for each in CoresCheck(team).findings() if each.severity is Severity.ERROR)
        yield from (replace(each, severity=Severity.WARNING) for each in errors)


def prune_handshakes(built: Build, joined: Joined, spelling: JoinsHalves) -> None:
    """The kernel has to be proved as it stands. Those that a loop carries are tried first."""
    for ops in joined.handshakes[:_MOST_TRIALS] if len(joined.handshakes) > 2 else ():
        places = [(op, _take_out(op)) for op in ops]
        if all(check.is_proved() for check in _checks(build(built.source, built.options))):
            joined.handshakes.remove(ops)
            for holder in {place.block.parent_op() for _, place in places}:
                if holder and spelling.is_section(holder) and not holder.regions[0].block.ops:
                    Rewriter.erase_op(holder)
        else:
            for op, place in reversed(places):
                Rewriter.insert_op(op, place)


def _take_out(op: Operation) -> InsertPoint:
    place = InsertPoint.after(op)
    op.detach()
    return place
