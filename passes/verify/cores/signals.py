"""Reports the signals between cores that do not pair up, that overflow, or that end in a hang."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ascendir.dialects.aicore import AwaitOp
from ascendir.dialects.aicore.signal_rules import MAX_SIGNAL_COUNT
from ascendir.dialects.location import position_of
from ascendir.passes.analysis.cores.certainty import arguments_in, is_kernels_own
from ascendir.passes.analysis.cores.channels import BarrierId, Channels
from ascendir.passes.analysis.cores.protocol import Doubt, Flaw
from ascendir.passes.analysis.cores.semaphores import WordId
from ascendir.passes.analysis.cores.team import CUBE, Team
from ascendir.passes.analysis.tree import Branch
from ascendir.passes.diagnostics import Code, Finding, Note, Severity, times
from ascendir.passes.verify.cores.replay import Core, Hang, Replay, Surplus
from ascendir.passes.verify.cores.search import Search
from ascendir.passes.verify.cores.wording import BY_COUNT, name_of_core, name_of_role
from ascendir.passes.verify.reporting import finding_at
from ascendir.passes.verify.witness.findings import NOT_SHOWN, as_warning

_MOST_NOTES = 4
_COUNTS = 2, 8
_BACK_PRESSURE = Note("have the receiver answer, and wait for that before sending more")
_Shown = tuple[Finding, Core]


def signal_faults(team: Team, doubts: Sequence[Doubt], search: Search) -> Iterator[Finding]:
    """A hang leaves flags over and later waits without sets, so it is reported alone."""
    for doubt in sorted(doubts, key=lambda each: each.flaw in (Flaw.LEAKS, Flaw.OVERFLOWS)):
        finding = _judged(team, doubt, search)
        yield finding
        if finding.code is Code.DEADLOCK and finding.severity is Severity.ERROR:
            return


def _judged(team: Team, doubt: Doubt, search: Search) -> Finding:
    if doubt.flaw is Flaw.LEAKS and isinstance(doubt.counter, WordId):
        return _word_left_set(doubt)
    shows, is_own = partial(_shown, team, doubt), is_kernels_own(team, doubt)
    trial = search.trial(shows, doubt.claims if is_own else None)
    if trial is None or (shown := _shown(team, doubt, trial.replay)) is None:
        finding = _suspected(team, doubt)
        return as_warning(finding, (finding.code, doubt.counter), NOT_SHOWN)
    finding, core = shown
    witness, needs = search.witness(trial, core)
    cause = finding.code, finding.position
    finding = replace(finding, notes=(*finding.notes, *needs), witness=witness, cause=cause)
    if finding.severity is Severity.WARNING:
        return finding
    if is_own:
        is_spared = search.spares_a_count(trial, shows, _COUNTS)
        return as_warning(finding, cause, BY_COUNT) if is_spared else finding
    names = ", ".join(arguments_in(team, [doubt.surplus])) or "what the kernel loads"
    hint = f"it rests on {names}: if the host rules that out, state it with --assume or --blocks"
    return as_warning(finding, cause, Note(hint))


def _shown(team: Team, doubt: Doubt, replay: Replay) -> _Shown | None:
    if doubt.flaw is Flaw.OVERFLOWS:
        surplus = replay.overflows.get(doubt.statement)
        return surplus and (_overflow(team, surplus), surplus.sender)
    if doubt.flaw is Flaw.LEAKS:
        surplus = next((each for each in replay.leaks() if each.counter == doubt.counter), None)
        return surplus and (_leak(team, surplus), surplus.sender)
    hangs = replay.hangs()
    return (_hang(team, hangs), hangs[0].core) if hangs else None


def _name_of_wait(hang: Hang) -> str:
    return hang.core.role.analysis.name_of(hang.statement)


def _awaited(team: Team, hang: Hang) -> str:
    """Whom it waits for, and why in vain."""
    counter, laggard = hang.counter, hang.laggard
    if isinstance(counter, WordId):
        return f"{counter}, which no core gets to do"
    if laggard is None:
        return f"{counter}, which no core sets for it"
    other, is_barrier = name_of_core(team, laggard), isinstance(counter, BarrierId)
    what = "the other cores" if is_barrier else str(counter)
    if hang.waits <= hang.sets or not laggard.trace.is_finished:
        return f"{what}, and {other} waits elsewhere"
    does = "comes to a barrier" if is_barrier else "sets it"
    counts = f"{does} {times(hang.sets)}" if hang.sets else f"never {does}"
    state = "has returned, and " * laggard.has_returned
    return f"{what}, {times(hang.waits)} in all, but {other} {state}{counts}"


def _hang(team: Team, hangs: Sequence[Hang]) -> Finding:
    places: dict[object, Hang] = {}
    for each in hangs:
        places.setdefault(each.statement, each)
    first, *rest = places.values()
    first_words, *words = (
        f"{name_of_core(team, each.core)} waits in {_name_of_wait(each)} for {_awaited(team, each)}"
        for each in (first, *rest)
    )
    notes = [Note(text, position_of(e.statement.op)) for text, e in zip(words, rest, strict=True)]
    if isinstance(first.counter, WordId):
        hint = "give each wait a set with the same block and event, and let one core set first"
    elif first.waits <= first.sets:
        hint = "let one of the cores set its flag before it waits"
    elif isinstance(first.counter, BarrierId):
        hint = "let every core come to the barrier equally often, with work or without"
    elif isinstance(op := first.statement.op, AwaitOp) and op.of_queue:
        hint = "give each push a pop and a free, on every core and every path"
    else:
        hint = "give each wait a set by every sender, on every path"
    return finding_at(
        first.core.role.analysis,
        first.statement,
        Code.DEADLOCK,
        f"the kernel hangs: {first_words}",
        *notes[:_MOST_NOTES],
        Note(f"to fix it, {hint}"),
    )


def _overflow(team: Team, surplus: Surplus) -> Finding:
    sender, statement, counter, receiver, *_ = surplus
    analysis = sender.role.analysis
    message = (
        f"{analysis.name_of(statement)} can count {counter} of {name_of_core(team, receiver)} "
        f"past {MAX_SIGNAL_COUNT}"
    )
    return finding_at(analysis, statement, Code.FLAG_REUSE, message, _BACK_PRESSURE)


def _leak(team: Team, surplus: Surplus) -> Finding:
    sender, statement, counter, receiver, sets, waits = surplus
    taken = f"waits {times(waits)}" if waits else "never waits"
    message = (
        f"{name_of_core(team, sender)} sets {counter}, {times(sets)} in all, but "
        f"{name_of_core(team, receiver)} {taken} for it"
    )
    hint = Note("pair each set with a wait: a count that is left lets a later wait through")
    finding = finding_at(sender.role.analysis, statement, Code.FLAG_LEAK, message, hint)
    return replace(finding, severity=Severity.WARNING)


def _word_left_set(doubt: Doubt) -> Finding:
    analysis = doubt.role.analysis
    message = f"{analysis.name_of(doubt.statement)} may leave its word set, with no core to wait"
    hint = Note("pair each set with a wait, or zero the words before each launch")
    finding = finding_at(analysis, doubt.statement, Code.FLAG_LEAK, message, hint)
    return replace(finding, severity=Severity.WARNING)


def _suspected(team: Team, doubt: Doubt) -> Finding:
    analysis = doubt.role.analysis
    name = analysis.name_of(doubt.statement)
    name += f" of {name_of_role(doubt.role)}" if len(team.roles) > 1 else ""
    code, problem = {
        Flaw.STARVES: (Code.DEADLOCK, f"may wait for {doubt.counter} more often than it is set"),
        Flaw.CYCLES: (Code.DEADLOCK, "may wait for a core that in turn waits for this one"),
        Flaw.LEAKS: (Code.FLAG_LEAK, f"may set {doubt.counter} more often than it is waited for"),
        Flaw.OVERFLOWS: (Code.FLAG_REUSE, f"may count {doubt.counter} past {MAX_SIGNAL_COUNT}"),
    }[doubt.flaw]
    if doubt.flaw is Flaw.STARVES and isinstance(doubt.counter, BarrierId):
        problem = "may be reached more often by one core than by another"
    notes = [
        Note(f"{name_of_role(each.core.role)} may wait here", position_of(each.statement.op))
        for each in doubt.others
        if each.statement
    ]
    return finding_at(analysis, doubt.statement, code, f"{name} {problem}", *notes[:_MOST_NOTES])


def unfollowed_waits(channels: Channels) -> Iterator[Finding]:
    for role, wait in channels.unfollowed[:1]:
        message = (
            f"{role.analysis.name_of(wait)} waits for other cores through words of GM, and the "
            "proof does not follow what it orders or whether it ends"
        )
        hint = Note("ascend-run checks both for one launch")
        finding = finding_at(role.analysis, wait, Code.NOT_PROVED, message, hint)
        yield replace(finding, severity=Severity.WARNING)


def oversubscription(channels: Channels) -> Iterator[Finding]:
    """Blocks beyond the chip's cores start only once others have ended."""
    team = channels.team
    cores = team.chip.costs.cube_cores * (1 if CUBE in team.roles else 2)
    blocks = int(team.launch.blocks.interval()[0])
    for (role, meeting), sets in channels.sets.items() if blocks > cores else ():
        waits = channels.waits_of(role, meeting.counter)
        is_for_all = meeting.spans_blocks and (role, meeting) not in channels.members
        if is_for_all and waits.statements and sets.statements:
            wait = min(waits.statements, key=lambda each: each.before.position)
            message = (
                f"the kernel hangs: {role.analysis.name_of(wait)} waits for all {blocks} blocks, "
                f"and {team.chip.name} runs {cores} at a time"
            )
            finding = finding_at(role.analysis, wait, Code.DEADLOCK, message, Note("launch fewer"))
            is_reached = not any(isinstance(each, Branch) for each in wait.enclosing)
            yield finding if is_reached else replace(finding, severity=Severity.WARNING)
            return
