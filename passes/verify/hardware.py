"""What the target forbids: pipes, flags, ids and bytes that the core does not have."""

from collections.abc import Iterator

from ascendir.dialects import aicore
from ascendir.dialects.target import EVENT_IDS, Pipe, Space
from ascendir.passes.analysis.alias.footprint import Footprint, SymbolicView, footprint_of
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.paths.graph import FlagStep
from ascendir.passes.analysis.scalar.polynomial import ONE, ZERO
from ascendir.passes.analysis.tree import Access, Barrier, Branch, Flag, KernelTree, Lock, Statement
from ascendir.passes.diagnostics import Code, Note
from ascendir.passes.verify.operand_overlap import overlap_faults
from ascendir.passes.verify.reporting import Candidate, Fault, finding_at


def hardware_faults(analysis: Analysis) -> list[Candidate]:
    kernel = analysis.kernel
    faults = [(each, fault) for each in kernel.body.walk() for fault in _unit_faults(each, kernel)]
    # Where a kernel is on the wrong core, one op for each cause makes the point.
    first = {fault: each for each, fault in reversed(faults)}
    faults = [
        (s, fault) for s, fault in faults if fault[0] is not Code.WRONG_CORE or first[fault] is s
    ]
    for steps in {id(node.steps): node.steps for node in analysis.graph.nodes}.values():
        for step in steps:
            if isinstance(step, FlagStep) and not is_known_id(step, kernel):
                cause = f"names id {step.name.id}, which does not exist"
                faults.append((step.statement, (Code.FLAG_ID, cause, f"use 0 to {EVENT_IDS - 1}")))
    checked: set[tuple[SymbolicView, bool]] = set()
    for site in analysis.graph.sites:
        # A single element may lie anywhere.
        is_whole = isinstance(site.statement.op, aicore.Instruction) or any(
            use.window.shape != (-ONE,) for use in site.uses
        )
        for view, window, footprint, _ in site.uses:
            aligns = is_whole and view.unaligned is None
            if (window, aligns) not in checked:
                checked.add((window, aligns))
                found = (
                    *_memory_faults(window, footprint, kernel),
                    *_shape_faults(window, site.statement),
                )
                faults += [
                    (site.statement, f) for f in found if aligns or f[0] is not Code.MISALIGNED
                ]
    return [
        Candidate(finding_at(analysis, at, code, f"{analysis.name_of(at)} {cause}", Note(hint)), at)
        for at, (code, cause, hint) in faults
    ] + overlap_faults(analysis)


def is_known_id(step: FlagStep, kernel: KernelTree) -> bool:
    """The ids of locks are for `locks.py` to check."""
    flag_id = step.name.id
    is_symbolic = kernel.usable_ids is not None and flag_id >= aicore.FIRST_BORROWED_ID
    is_implicit = flag_id == aicore.IMPLICIT_ID and {*step.name[:2]} == {Pipe.M, Pipe.FIX}
    is_real = flag_id in range(EVENT_IDS)
    return is_real or is_symbolic or is_implicit or isinstance(step.statement, Lock)


def _unit_faults(statement: Statement, kernel: KernelTree) -> Iterator[Fault]:
    chip, core = kernel.chip, kernel.core
    this_core = f"an {chip.name} {core} core"
    move = "move it to a kernel or section of the other kind"
    match statement:
        case Access() | Barrier():
            pipes = [statement.pipe]
        case Lock():
            pipes = [statement.source]
        case Flag():
            pipes = [statement.source, statement.destination]
        case _:
            pipes = [statement.op.pipe.data] if isinstance(statement.op, aicore.SignalOp) else []
    if isinstance(statement, Barrier) and statement.pipe is Pipe.ALL:
        return
    if missing := [pipe for pipe in pipes if not chip.has_pipe(core, pipe)]:
        yield Code.WRONG_CORE, f"needs the pipe {missing[0]}, which {this_core} lacks", move
    elif isinstance(statement, Barrier) and statement.pipe is Pipe.S:
        yield (
            Code.BARRIER,
            "names the pipe S, which takes no barrier",
            "remove it: S keeps its order",
        )
    elif isinstance(statement, Lock) or Pipe.SERVER in pipes:
        return
    elif isinstance(statement, Flag) and (pipes[0], pipes[1]) not in chip.flag_pairs[core]:
        relays = chip.relays(core, *pipes) if pipes[0] is not pipes[1] else []
        hint = f"pass it on through {' or '.join(relays)}" if relays else "use a barrier"
        yield Code.FLAG_PAIR, f"uses a flag {'->'.join(pipes)}, which {this_core} lacks", hint
    elif isinstance(statement, Access):
        for view, window, _ in statement.touches:
            memory = chip.memories.get(window.type.space)
            is_shared = (
                view.owner is not None
                or window.type.space is Space.UB
                or statement.pipe is Pipe.MTE3
            )
            if (
                memory
                and memory.core is not core
                and not (is_shared and chip.cores_share_local_memory)
            ):
                cause = f"uses {window.type.space.upper()}, which {this_core} cannot reach"
                yield Code.WRONG_CORE, cause, move
                return


def _shape_faults(window: SymbolicView, access: Access) -> Iterator[Fault]:
    """Where constants, or the counters of loops that always reach it, take it past its tile."""
    is_always = not any(isinstance(each, Branch) for each in access.enclosing)
    counted = {each.counter for each in access.block.loops if each.constant_trip_count}
    axes = zip(window.shape, window.offsets, window.sizes, strict=True)
    for axis, (length, offset, size) in enumerate(axes if window.type.space != Space.GM else ()):
        is_known = all(is_always and len(t) == 1 and t[0] in counted for t, _ in offset.terms)
        if is_known and (length.constant or 0) > 0 and (size.constant or 0) > 0:
            if (end := int((offset + size).interval()[1])) > length.offset:
                cause = f"reaches index {end - 1} along axis {axis} of a tile with {length.offset}"
                yield Code.OUT_OF_BOUNDS, cause, "lower the index, or make the tile larger"


def _memory_faults(
    window: SymbolicView, footprint: Footprint, kernel: KernelTree
) -> Iterator[Fault]:
    memory, name = kernel.chip.memories.get(footprint.space), footprint.space.upper()
    if memory is None:
        return
    address = footprint.address
    if address.divided(memory.alignment) is not None and address.offset % memory.alignment:
        where = f"address {address.offset}" if window.address.constant is not None else "an address"
        cause = f"uses a tile at {where} of {name}, which is no multiple of {memory.alignment}"
        yield Code.MISALIGNED, cause, f"align the tile to {memory.alignment} bytes"
    tile = window._replace(offsets=tuple(ZERO for _ in window.shape), sizes=window.shape)
    for each in (footprint, footprint_of(tile, kernel.algebra)):
        if each is not None and each.is_constant and each.buffer is None:
            low, high = each.hull()
            if low < 0 or high >= memory.size:
                cause = f"uses a tile at bytes {low}-{high} of {name}, which has {memory.size}"
                yield Code.OUT_OF_BOUNDS, cause, "move the tile, or make it smaller"
                return
