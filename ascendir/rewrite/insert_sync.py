"""`--auto-sync` and `--cce-auto-sync` for C++: one patch that serves every variant and copy."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import replace

from xdsl.ir import Operation

from ascendir.dialects.location import Position
from ascendir.dialects.target import Core
from ascendir.frontend.loading import Loaded, load
from ascendir.frontend.parse.nodes import Node
from ascendir.passes.analysis.tree import Statement
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note, Status, status_of
from ascendir.passes.options import RewriteOptions
from ascendir.passes.sync.build import build
from ascendir.passes.sync.halves import faults_between_halves
from ascendir.passes.sync.insert.adjacent import Demand, demands
from ascendir.passes.sync.insert.plan import Item
from ascendir.passes.sync.insert.pruning import Proof
from ascendir.passes.sync.insert.server import refuse_races_with_server
from ascendir.passes.sync.insert.spelling import spelling_of
from ascendir.passes.sync.validation import (
    failed_validation,
    findings_of,
    without_faults,
)
from ascendir.passes.verify.checker import check_without_races, refusal
from ascendir.rewrite.builds.enumeration import SourceBuild, all_with_texts, noting, with_texts
from ascendir.rewrite.bystanders import Bystanders
from ascendir.rewrite.edits import Addition, Place, Side, with_additions
from ascendir.rewrite.hoisting import with_split_flags
from ascendir.rewrite.insertion_points import InsertionPoints, Statements, no_legal_point
from ascendir.rewrite.sync_text import SourceSync, additions_for

_OF_ORDER = (Code.DEADLOCK, Code.FLAG_REUSE, Code.FLAG_LEAK, Code.QUEUE, Code.NOT_PROVED)
_ANY_ARGUMENT = "the patched source takes any arguments, so sync is planned without --arg"


def auto_sync(loaded: Loaded, options: RewriteOptions) -> tuple[Loaded, list[Finding]]:
    """The source with the missing sync in its overrides, proved anew from that text."""
    served = [SourceBuild(loaded, options, ())]
    with noting(_ANY_ARGUMENT if loaded.source.settings.args else None):
        if loaded.source.settings.args:
            # The given values count too, since BiSheng's sync is modelled from what is known.
            served.append(SourceBuild(_for_any_argument(loaded), options, ()))
        patched, findings = synchronized(served, Bystanders(loaded, options))
    if len({each.kernel.core for each in served[0].built.analyses}) > 1:
        built = build(patched.translation.module, options)
        # No handshake is written into C++. The finding has the statements to add.
        findings += without_faults(faults_between_halves(built))
    return patched, findings


def synchronized(
    served: Sequence[SourceBuild], bystanders: Bystanders
) -> tuple[Loaded, list[Finding]]:
    """The first build, with one patch that gives all of them their missing sync."""
    tolerated: list[set[str]] = []
    for source in served:
        source.built.refuse_faults()
        faults = [f for each in source.built.analyses for f in check_without_races(each)]
        # A build that nobody asked for may well overrun a buffer, and still needs its sync.
        tolerated.append({f.code for f in faults if source.flags and f.code not in _OF_ORDER})
        if status_of(f for f in faults if f.code not in tolerated[-1]) is not Status.OK:
            if source.flags:  # No command of the author's would replay a witness of this build.
                raise FindingsError(*dict.fromkeys(faults))
            raise refusal(source.built.analyses)
    hoisted, others = with_split_flags(served, bystanders)
    if hoisted is not served:
        # Without them, what cannot be written is reported at the author's lines.
        with suppress(FindingsError):
            return _completed(hoisted, others, tolerated)
    return _completed(served, bystanders, tolerated)


def _completed(
    served: Sequence[SourceBuild], bystanders: Bystanders, tolerated: Sequence[Set[str]]
) -> tuple[Loaded, list[Finding]]:
    """With a barrier or an adjacent flag for each race."""
    plan = _Plan(served)
    explains = served[0].options.explain
    comments = {sync: plan.reason(sync) if explains else "" for sync in plan.needed()}
    if comments:
        texts = _patched(plan.kernels, plan.statements, comments, bystanders)
        try:
            served = all_with_texts(served, texts)
        except FindingsError as error:
            raise _failure(served[0].loaded, error.findings) from None
    findings = [_proved(*each, plan.doubts) for each in zip(served, tolerated, strict=True)]
    return served[0].loaded, findings[0]


def _proved(source: SourceBuild, tolerated: Set[str], doubts: Sequence[Operation]) -> list[Finding]:
    try:
        findings = findings_of(source.built)
    except FindingsError as error:
        findings = list(error.findings)
    findings = [each for each in findings if each.code not in tolerated]
    if wrong := [f for f in findings if f.status is Status.FAULT or f.code is Code.POSSIBLE_RACE]:
        if doubts and any(f.code in (Code.RACE, Code.POSSIBLE_RACE) for f in wrong):
            raise no_legal_point(doubts[0])
        raise _failure(source.loaded, wrong)
    return without_faults(findings)


def cce_auto_sync(loaded: Loaded, options: RewriteOptions) -> tuple[Loaded, list[Finding]]:
    """The source with BiSheng's sync written out."""
    options, statements = replace(options, cce_auto_sync=True), Statements()
    with noting(_ANY_ARGUMENT if loaded.source.settings.args else None):
        general = _for_any_argument(loaded)
        built = build(general.translation.module, options)
        built.refuse_faults()
    comments = {
        SourceSync(statements.to_precede(general, origin), Core.VECTOR, source, destination): ""
        for compiler_sync in built.compiler_sync_by_function.values()
        for _, origin, source, destination, _ in compiler_sync.entries
    }
    findings = [each for each in built.findings if each.code is not Code.PROGRAMMING_MODEL]
    if not comments:
        return loaded, findings
    kernels = [InsertionPoints(general, each, statements) for each in built.analyses]
    texts = _patched(kernels, statements, comments, Bystanders(loaded, options))
    try:
        patched = with_texts(general, texts)
    except FindingsError as error:
        raise _failure(loaded, error.findings) from None
    for compiler_sync in build(
        patched.translation.module, options
    ).compiler_sync_by_function.values():
        if compiler_sync.dependences:
            raise no_legal_point(compiler_sync.entries[0].origin.op)
    return patched if general is loaded else with_texts(loaded, texts), findings


def _for_any_argument(loaded: Loaded) -> Loaded:
    source = loaded.source
    if not source.settings.args:
        return loaded
    return load(replace(source, settings=replace(source.settings, args={})))


class _Plan:
    def __init__(self, served: Sequence[SourceBuild]) -> None:
        self.statements = Statements()
        self.kernels = [
            InsertionPoints(each.loaded, analysis, self.statements)
            for each in served
            for analysis in each.built.analyses
        ]
        self.doubts: list[Operation] = []
        """Consumers whose statement seems to hold one of their producers too."""
        self._demands: dict[SourceSync, dict[InsertionPoints, Demand]] = defaultdict(dict)
        self._places: dict[tuple[SourceSync, InsertionPoints], list[Statement]] = defaultdict(list)
        for points in self.kernels:
            refuse_races_with_server(points.analysis, races := Proof(points.analysis).races)
            own = [(each, self._places_for(points, each)) for each in demands(races)]
            depths: Counter[object] = Counter()
            for demand, nodes in own:
                key = nodes[0], demand.source, demand.destination
                depths[key] = max(depths[key], len(demand.place.block.loops))
            for demand, nodes in own:
                # What only a call after a loop needs goes before that call, and spares the loop.
                depth = depths[nodes[0], demand.source, demand.destination]
                node = next((n for n in nodes if points.loop_depth(n) <= depth), nodes[0])
                self._add(
                    points, demand, nodes[0] if _holds_producer(points, demand, node) else node
                )

    def _places_for(self, points: InsertionPoints, demand: Demand) -> list[Node]:
        """The statements around its place, the innermost first."""
        origin = points.analysis.origin(demand.place.op)
        if nodes := list(self.statements.all_to_precede(points.loaded, origin)):
            return nodes
        raise no_legal_point(origin.op)

    def _add(self, points: InsertionPoints, demand: Demand, node: Node) -> None:
        analysis, place = points.analysis, demand.place
        sync = SourceSync(node, analysis.kernel.core, demand.source, demand.destination)
        self._demands[sync].setdefault(points, demand)
        if _holds_producer(points, demand, node):
            # Unrolled iterations look the same. Only the final proof tells them apart.
            self.doubts.append(analysis.origin(place.op).op)
        else:
            place = points.copy_around(node, place)
        self._places[sync, points].append(place)

    def needed(self) -> list[SourceSync]:
        """All that some copy cannot do without, given that every copy gets them."""
        items = {
            (s, points): self._items(s, points) for s in self._demands for points in self.kernels
        }
        proofs = {
            points: Proof(points.analysis, [i for s in self._demands for i in items[s, points]])
            for points in self.kernels
            if any(points in askers for askers in self._demands.values())
        }
        needed: list[SourceSync] = []
        # Barriers are tried last, because a flag that stayed instead would stall a second pipe.
        for sync in sorted(self._demands, key=lambda each: each.source is each.destination):
            askers_first = sorted(proofs, key=lambda points: points not in self._demands[sync])
            if any(proofs[points].drop(items[sync, points]) for points in askers_first):
                needed.append(sync)
        return needed

    def _items(self, sync: SourceSync, points: InsertionPoints) -> list[Item]:
        if points.analysis.kernel.core is not sync.core:
            return []
        demand = next(iter(self._demands[sync].values()))
        places = dict.fromkeys([*points.copies[sync.before], *self._places[sync, points]])
        return [demand.met_at(place.before) for place in places]

    def reason(self, sync: SourceSync) -> str:
        points, demand = next(iter(self._demands[sync].items()))
        race, name_of = demand.races[0], points.analysis.name_of
        return f"{name_of(race.later.statement)} waits for {name_of(race.earlier.statement)}"


def _holds_producer(points: InsertionPoints, demand: Demand, node: Node) -> bool:
    place, producers = demand.place, (race.earlier.statement for race in demand.races)
    first = points.copy_around(node, place)
    return any(
        first.before.position <= each.before.position < place.before.position
        or (first is not place and first.encloses(each))
        for each in producers
    )


def _patched(
    kernels: Sequence[InsertionPoints],
    statements: Statements,
    comments: Mapping[SourceSync, str],
    bystanders: Bystanders,
) -> dict[str, str]:
    """The overrides, with this sync."""
    loaded = kernels[0].loaded
    spelling = spelling_of(loaded.translation.module)
    texts = {f: t for each in kernels for f, t in each.loaded.unit.texts.items()}
    others, held = bystanders.seen_from(statements)
    additions: defaultdict[Place, list[Addition]] = defaultdict(list)
    for sync in sorted(comments, key=lambda each: (each.source is not each.destination, each[1:])):
        everyone, place = [*kernels, *others], Place(sync.before, Side.BEFORE)
        additions[place] += additions_for(sync, everyone, held, spelling, comments[sync])
    return {**loaded.source.overrides, **with_additions(texts, additions)}


def _failure(loaded: Loaded, wrong: Sequence[Finding]) -> FindingsError:
    # The new statements may be the first to use a declaration that never compiled.
    errors, messages = loaded.unit.errors, {each.message for each in wrong}
    if own := [each for each in errors.findings(errors.all) if each.message in messages]:
        return FindingsError(*own)
    message = "the sync that was planned for this source fails verification"
    note = Note("the lines below are those of the text with that sync")
    return failed_validation(message, Position(loaded.source.path, 1, 1), wrong, note)
