"""Puts cores, and the signals that they lack, into the author's terms."""

from itertools import count

from ascendir.dialects.target import Pipe, Space
from ascendir.passes.analysis.cores.channels import Channels, FlagId
from ascendir.passes.analysis.cores.sharing import Memory, Touch
from ascendir.passes.analysis.cores.team import CUBE, Role, Team
from ascendir.passes.analysis.messages import line_of
from ascendir.passes.diagnostics import Note
from ascendir.passes.lowering.statements import Statements, statements
from ascendir.passes.verify.cores.replay import Core

BY_COUNT = Note("not every number of blocks shows it: state the one that is meant with --blocks")


def name_of_role(role: Role) -> str:
    return "the cube core" if role.name == CUBE else f"vector core {role.subblock}"


def name_of_core(team: Team, core: Core) -> str:
    if len(team.roles) == 1:
        return f"block {core.block}"
    return f"{name_of_role(core.role)} of block {core.block}"


def name_of_memory(memory: Memory) -> str:
    if memory.space is not Space.GM:
        return f"the {memory.space.upper()} of {memory.name}"
    return "GM" if memory.name is None else f"%{memory.name}"


def name_of_touch(touch: Touch) -> str:
    return touch.role.analysis.name_of(touch.access)


def spelling(team: Team) -> Statements:
    analysis = team.analyses[0]
    return statements(analysis.origin(analysis.kernel.function).op, has_tiling=team.has_tiling)


def handshake(channels: Channels, earlier: Touch, later: Touch) -> str:
    """The statements that order two accesses of a cube core and its vector cores."""
    spelled = spelling(channels.team)
    counters = (each for own in channels.waits.values() for each in own)
    ids = (*counters, *(meeting.counter for meeting in channels.meetings))
    taken = {each.number for each in ids if isinstance(each, FlagId)}
    number = next(n for n in count(spelled.first_free_id) if n not in taken)
    pipe = earlier.access.pipe
    if pipe in (Pipe.S, Pipe.SERVER):
        pipe = Pipe.FIX if earlier.role.name == CUBE else Pipe.MTE3
    sets = spelled.set_flag.format(pipe=pipe, id=number)
    waits = spelled.wait_flag.format(pipe=later.access.pipe, id=number)
    after, before = line_of(earlier.access.op), line_of(later.access.op)
    return f"add `{sets}` after {after}, and `{waits}` before {before}"


def barrier(team: Team, *touches: Touch) -> str:
    spelled = spelling(team)
    needs_cube = len(team.analyses) > 1 and any(each.role.name == CUBE for each in touches)
    return spelled.mixed_barrier if needs_cube else spelled.barrier
