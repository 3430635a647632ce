"""Reads a lowered function into a tree, once, so that no analysis iterates over xdsl ops.

Scalars are evaluated symbolically on the way. Each loop gets a counter from 0, and its induction
variables become polynomials in that counter, as in scalar evolution.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from xdsl import ir
from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IntegerAttr, StringAttr, UnrealizedConversionCastOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Operation, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore.functions import is_register
from ascendir.dialects.aicore.instructions import ORDERS_NOTHING
from ascendir.dialects.location import position_of
from ascendir.dialects.target import Chip, Pipe
from ascendir.passes.analysis.alias.footprint import SymbolicView
from ascendir.passes.analysis.alias.tensor_lists import TensorLists
from ascendir.passes.analysis.premises import Premises
from ascendir.passes.analysis.scalar.algebra import Algebra
from ascendir.passes.analysis.scalar.arithmetic import Arithmetic, as_held, is_unsigned, width_of
from ascendir.passes.analysis.scalar.guards import Guards
from ascendir.passes.analysis.scalar.induction import increments, saturating_decrement
from ascendir.passes.analysis.scalar.polynomial import (
    ZERO,
    Atom,
    Bound,
    Kind,
    Poly,
    is_non_negative,
)
from ascendir.passes.analysis.scalar.requirements import Claim, Requirements, fails_on_a_choice
from ascendir.passes.analysis.scalar.solver import bearing_on
from ascendir.passes.analysis.tree import (
    Access,
    Barrier,
    Block,
    Branch,
    Carried,
    CrossCoreOp,
    FailedRequirement,
    Flag,
    Freedom,
    Group,
    KernelTree,
    Lock,
    Loop,
    MemoryOperand,
    QueueCall,
    Requirement,
    Statement,
    UnsetFlag,
)
from ascendir.passes.diagnostics import Code, Finding, FindingsError

SharedCall = Callable[[Operation], Operation | None]
"""Gives the call that an op was inlined through, if the callee has other callers too."""

_LAUNCH_RANGES: dict[str, tuple[int, int | None]] = {
    aicore.LaunchValue.BLOCK_IDX: (0, None),
    aicore.LaunchValue.BLOCK_NUM: (1, None),
    aicore.LaunchValue.SUBBLOCK_IDX: (0, 1),
    aicore.LaunchValue.SUBBLOCK_NUM: (1, 2),
}
_WITHOUT_ORDER = (
    aicore.AssumeOp,
    aicore.CacheHintOp,
    aicore.ClaimOp,
    aicore.FenceOp,
    scf.YieldOp,
    scf.ConditionOp,
    ReturnOp,
)
_BESIDE_OTHERS = (aicore.QueueOp, aicore.RequireOp)
"""They cannot be sealed in with their source op's other steps, which use their results."""


def extract(
    function: FuncOp, chip: Chip, origin_of: Callable[[Operation], object], shared_call: SharedCall
) -> KernelTree:
    return _Extractor(origin_of, shared_call).kernel(function, chip)


class _Extractor:
    def __init__(self, origin_of: Callable[[Operation], object], shared_call: SharedCall) -> None:
        self._origin_of, self._shared_call = origin_of, shared_call
        self._algebra = Algebra()
        self._guards = Guards()
        self._arithmetic = Arithmetic(self._algebra, self._guards)
        self._requirements = Requirements(self._algebra)
        self._lists = TensorLists(self._algebra)
        self._values: dict[SSAValue, Poly] = {}
        self._windows: dict[SSAValue, SymbolicView] = {}
        self._stated: dict[SSAValue | str, Poly] = {}
        self._assumed: list[Poly] = []
        self._sources: dict[Atom, list[Poly]] = {}
        self._undefined: set[Poly] = set()
        self._block_numbers: set[Atom] = set()
        self._wrapping_tests: list[Operation] = []

    def kernel(self, function: FuncOp, chip: Chip) -> KernelTree:
        buffers: dict[Atom, str] = {}
        self._stated, assumptions = Premises(function).bind(self._algebra)
        self._assumed = [each.claim for each in assumptions]
        for arg in function.args:
            attributes = aicore.attributes_of_argument(function, arg.index)
            name, launch = attributes.get(aicore.ARG_NAME), attributes.get(aicore.ARG_LAUNCH)
            if aicore.ARG_BUFFER in attributes:
                pointer = self._algebra.fresh(Kind.POINTER, 0)
                buffers[pointer] = name.data if isinstance(name, StringAttr) else f"arg{arg.index}"
                self._values[arg] = pointer.poly
            elif isinstance(launch, StringAttr) and launch.data in _LAUNCH_RANGES:
                self._values[arg] = self._launch_value(launch.data)
            elif arg in self._stated:
                self._values[arg] = as_held(self._stated[arg], arg.type)
            elif is_unsigned(arg):
                self._values[arg] = self._algebra.unknown(0, 0)
            else:
                self._values[arg] = self._unknown(arg, 0)
                self._algebra.assume_at_least(self._values[arg].atoms[0], 0)
        body = self._block(function.body.block, Block(None, (), Freedom.ANY))
        self._find_non_negative_carried()
        points = body.numbered([])
        usable = function.attributes.get(aicore.USABLE_IDS)
        ids = usable.value.data if isinstance(usable, IntegerAttr) else None
        core, wraps = aicore.core_of(function), self._wrapping_tests
        algebra, values = self._algebra, self._stated | self._values
        memory = buffers | self._lists.named(buffers), self._lists
        return KernelTree(
            function, chip, core, algebra, body, points, *memory, ids, wraps, values, assumptions
        )

    def _launch_value(self, which: str) -> Poly:
        value = self._stated.get(which) or self._algebra.unknown(0, *_LAUNCH_RANGES[which])
        if which == aicore.LaunchValue.BLOCK_IDX:
            self._block_numbers.update(value.atoms)
        return value

    def _find_non_negative_carried(self) -> None:
        """By induction: suppose it of every carried value, and strike out those that fail."""
        candidates = {atom: (atom.interval, len(atom.lower)) for atom in self._sources}
        for atom in candidates:
            self._algebra.assume_at_least(atom, 0)
        while failed := [a for a in candidates if not all(map(is_non_negative, self._sources[a]))]:
            for atom in failed:
                atom.interval, bounds = candidates.pop(atom)
                del atom.lower[bounds:]

    def _unknown(self, value: SSAValue, depth: int) -> Poly:
        if is_register(value.type):
            return ZERO
        is_boolean = width_of(value.type) == 1
        return self._algebra.unknown(depth, 0, 1) if is_boolean else self._algebra.unknown(depth)

    def _index(self, index: aicore.Index) -> Poly:
        return Poly.of(index) if isinstance(index, int) else self._values[index]

    def _all(self, indices: Iterable[aicore.Index]) -> tuple[Poly, ...]:
        return tuple([self._index(index) for index in indices])

    def _block(self, source: ir.Block | None, block: Block) -> Block:
        if source is None:
            return block
        block.terminator = source.last_op
        if block.freedom is not Freedom.ANY:
            return self._fill(source.ops, block)
        for call, ops in groupby(source.ops, self._shared_call):
            if call is None:
                self._fill(ops, block)
            else:
                _append(block, self._group(call, ops, block, Freedom.SELF_CONTAINED))
        return block

    def _fill(self, ops: Iterable[Operation], block: Block) -> Block:
        """The steps of one source op become a group, since the source has no place between them."""
        for _, same_origin in groupby(ops, self._origin_of):
            steps = list(same_origin)
            if (
                block.freedom is not Freedom.NOTHING
                and len(steps) > 1
                and any(isinstance(op, _BESIDE_OTHERS) for op in steps)
            ):
                while aicore.IMPLICIT in steps[0].attributes:
                    _append(block, self._statement(steps.pop(0), block))
                group = self._group(steps[0], steps, block, Freedom.NOTHING)
                alone = (
                    group.body.statements[0] if group and len(group.body.statements) == 1 else None
                )
                _append(block, alone if alone and not alone.blocks else group)
            else:
                for op in steps:
                    _append(block, self._statement(op, block))
        return block

    def _group(
        self, op: Operation, ops: Iterable[Operation], block: Block, freedom: Freedom
    ) -> Group | None:
        group = Group(op)
        group.block = block
        group.body = self._fill(ops, Block(group, block.loops, freedom))
        return group if group.body.statements else None

    def _statement(self, op: Operation, block: Block) -> Statement | None:
        depth = len(block.loops)
        match op:
            case _ if op.name.startswith(("arith.", "math.")):
                self._scalar(op, depth)
            case aicore.RequireOp():
                return self._requirement(op)
            case aicore.ViewOp():
                self._windows[op.result] = self._window(op)
            case aicore.IntrinsicOp():
                self._computed(op, depth)
            case aicore.Instruction():
                self._computed(op, depth)
                return self._access(op, op.pipe.data, op.ins, (*op.outs, *op.scratch))
            case aicore.LoadOp():
                self._values[op.result] = self._unknown(op.result, depth)
                access = self._access(op, Pipe.S, [op.view], [])
                self._lists.note_load(self._values[op.result].atoms[0], access.touches[0].window)
                return access
            case aicore.StoreOp():
                return self._access(op, Pipe.S, [], [op.view])
            case aicore.FlagOp() if ORDERS_NOTHING in op.attributes:
                pass
            case aicore.FlagOp():
                raises = isinstance(op, aicore.SetFlagOp)
                if (flag_id := self._index(op.id)) in self._undefined:
                    return UnsetFlag(op, raises, op.source.data, op.destination.data, ZERO)
                return Flag(op, raises, op.source.data, op.destination.data, flag_id)
            case aicore.LockingOp():
                takes = isinstance(op, aicore.LockOp)
                waits = not takes or op.no_wait is None
                return Lock(op, takes, op.pipe.data, Pipe.ALL, self._index(op.id), waits)
            case aicore.BarrierOp():
                return Barrier(op, op.pipe.data)
            case aicore.SignalOp() | aicore.AwaitOp():
                return CrossCoreOp(op, op.pipe.data, self._index(op.id))
            case aicore.SyncAllOp():
                return CrossCoreOp(op, Pipe.S, window=self._window_of(op, op.counters))
            case aicore.FlushCacheOp():
                return CrossCoreOp(op, Pipe.S, window=self._window_of(op, op.view))
            case aicore.PublishOp():
                return CrossCoreOp(op, op.pipe.data, window=self._window_of(op, op.view))
            case aicore.WatchOp():
                self._values[op.result] = self._unknown(op.result, depth)
                return CrossCoreOp(op, Pipe.S, window=self._window_of(op, op.view))
            case aicore.ClockOp():
                self._values[op.result] = self._unknown(op.result, depth)
            case aicore.UndefinedOp():
                # Like an argument, so that the values which it is merged with keep their sign.
                self._values[op.result] = self._unknown(op.result, depth)
                for atom in self._values[op.result].atoms:
                    self._algebra.assume_at_least(atom, 0)
                    self._undefined.add(atom.poly)
            case aicore.LaunchValueOp():
                self._values[op.result] = self._launch_value(op.which.data)
            case aicore.QueueOp():
                return self._queue_call(op, depth)
            case aicore.AllocateOp():
                self._values[op.result] = self._allocation(op, depth)
            case aicore.SealedOp():
                return self._group(op, op.body.ops, block, Freedom.NOTHING)
            case scf.IfOp():
                return self._branch(op, block)
            case scf.ForOp():
                return self._for(op, block)
            case scf.WhileOp():
                return self._while(op, block)
            case UnrealizedConversionCastOp():
                self._scalar(op, depth)
            case _ if not isinstance(op, _WITHOUT_ORDER):
                raise _unsupported(op, f"the effects of {op.name} are not known")
            case _:
                pass
        return None

    def _computed(self, op: Operation, depth: int) -> None:
        """Nothing that bears on order rests on a register, but by way of a count."""
        for result in op.results:
            self._values[result] = value = self._unknown(result, depth)
            if isinstance(op, aicore.IntrinsicOp) and value.atom:
                self._algebra.assume_at_least(value.atom, 0)

    def _window(self, op: aicore.ViewOp) -> SymbolicView:
        address, *rest = op.geometry
        shape, strides, offsets, sizes = map(self._all, rest)
        start = self._index(address)
        if any(each.cases for each in start.atoms):
            start = start.substitute(_unless_null)
        window = SymbolicView(op.result.type, start, shape, strides, offsets, sizes)
        if not (within := self._all(op.within)):
            return window
        return window._replace(lead=within[0], buffer_length=within[0] + within[1])

    def _window_of(self, op: Operation, view: SSAValue | None) -> SymbolicView | None:
        if view is not None and view not in self._windows:
            raise _unsupported(op, "each view must come straight from an aicore.view")
        return None if view is None else self._windows[view]

    def _requirement(self, op: aicore.RequireOp) -> FailedRequirement | Requirement | None:
        value, limit = self._all(op.operands)
        guards, is_extent = self._guards, op.code.data == Code.OUT_OF_BOUNDS
        assumed = bearing_on((value - limit).closure(), self._assumed) if self._assumed else ()
        claim = Claim(value, limit, guards.claims, (*guards.loop_bounds, *assumed), is_extent)
        if violation := self._requirements.violation(claim):
            return FailedRequirement(op, violation)
        if op.code.data in (Code.OUT_OF_BOUNDS, Code.MEMORY_OVERFLOW) and op.warning is None:
            guards.take_to_fit(limit - value)
        may_fail = fails_on_a_choice(value - limit, self._sources)
        return Requirement(op, value, limit) if may_fail else None

    def _queue_call(self, op: aicore.QueueOp, depth: int) -> QueueCall:
        action, (state, slot) = aicore.QueueAction(op.action.data), self._all(op.operands)
        limit, atoms = op.depth.value.data, tuple[Atom, ...]()
        if state.terms or slot.terms:
            atoms = tuple(self._carried(result, depth) for result in op.results)
            self._sources |= {atom: [] for atom in atoms}
            values = [atom.poly for atom in atoms]
        else:
            values = map(Poly.of, aicore.step_queue(action, state.offset, slot.offset, limit)[:3])
        self._values.update(zip(op.results, values, strict=True))
        return QueueCall(op, action, state, slot, limit, atoms)

    def _allocation(self, op: aicore.AllocateOp, depth: int) -> Poly:
        """In a loop, another iteration's buffers may lie anywhere, so the address has to speak."""
        address = self._values[op.address]
        if depth:
            return address
        # Lengths are not negative, so it lies above all buffers of known length before it.
        lowest = address.offset
        pointer = self._algebra.fresh(Kind.POINTER, 0, [Bound(Poly.of(lowest))])
        pointer.generation, pointer.address = op.generation.value.data, address
        return pointer.poly

    def _scalar(self, op: Operation, depth: int) -> None:
        value = None
        if any(operand not in self._values for operand in op.operands):
            raise _unsupported(op, f"{op.name} takes a view; choose between addresses instead")
        args = [self._values[operand] for operand in op.operands]
        if len(op.results) == 1 and (width := width_of(op.results[0].type)):
            value = self._arithmetic.evaluate(op, args, width)
        if self._block_numbers and isinstance(op, arith.CmpiOp):
            rest = self._arithmetic.difference_tested(op, args) or ZERO
            if any(f < 0 and self._block_numbers.intersection(atoms) for atoms, f in rest.terms):
                self._wrapping_tests.append(op)
        # It changes from iteration to iteration only as its operands do.
        depth = max((each.depth for each in args), default=depth)
        for result in op.results:
            self._values[result] = value or self._unknown(result, depth)

    def _access(
        self, op: Operation, pipe: Pipe, read: Sequence[SSAValue], written: Sequence[SSAValue]
    ) -> Access:
        touches: list[MemoryOperand] = []
        for values, writes in ((read, False), (written, True)):
            for value in values:
                if isinstance(value.owner, aicore.ViewOp):
                    touches.append(MemoryOperand(value.owner, self._windows[value], writes))
                elif isinstance(value.type, aicore.ViewType):
                    raise _unsupported(op, "each view must come straight from an aicore.view")
        return Access(op, pipe, touches, self._guards.fits)

    def _yielded(self, source: ir.Block) -> tuple[Poly, ...]:
        terminator = source.last_op
        assert terminator is not None
        return self._scalars(terminator, terminator.operands)

    def _scalars(self, op: Operation, values: Sequence[SSAValue]) -> tuple[Poly, ...]:
        if any(value not in self._values for value in values):
            raise _unsupported(op, f"{op.name} passes on a view; pass its address instead")
        return self._all(values)

    def _branch(self, op: scf.IfOp, block: Block) -> Branch | None:
        branch = Branch(op, self._values[op.cond])
        branch.block = block
        blocks: list[Block] = []
        for region, holds in zip(op.regions, (True, False), strict=True):
            with self._guards.under(branch.condition, holds):
                side = Block(branch, block.loops, block.freedom)
                blocks.append(self._block(region.first_block, side))
        branch.then, branch.otherwise = blocks
        has_statements = bool(branch.then.statements or branch.otherwise.statements)
        choices = (self._yielded(region.block) for region in op.regions if op.results)
        for result, *sides in zip(op.results, *choices, strict=True):
            is_carried = any(a.kind is Kind.CARRIED for side in sides for a in side.closure())
            if has_statements and is_carried and sides[0] != sides[1]:
                # Settled as each side ends, so that neither has to remember the other's cursor.
                atom = self._carried(result, len(block.loops))
                self._values[result], self._sources[atom] = atom.poly, sides
                branch.results.append((atom, sides[0], sides[1]))
            else:
                self._values[result] = self._arithmetic.select(branch.condition, *sides)
        return branch if has_statements else None

    def _for(self, op: scf.ForOp, block: Block) -> Loop | None:
        algebra, source = self._algebra, op.body.block
        start, stop, step = self._all((op.lb, op.ub, op.step))
        iterations, last = None, list[Bound]()
        if step.constant is not None:
            if step.constant <= 0:
                raise _unsupported(op, "the step of an scf.for must be positive")
            iterations = algebra.floor(stop - start + (step.constant - 1), step.constant)
            last = [Bound(iterations - 1)]
        elif step.atom is not None and not step.atom.args:
            algebra.assume_at_least(step.atom, 1)
        loop = Loop(op, algebra.fresh(Kind.COUNTER, len(block.loops) + 1, [Bound(ZERO)], last))
        loop.block = block
        self._values[source.args[0]] = start + step * loop.counter.poly
        loop.condition = stop - self._values[source.args[0]] - 1
        first = self._scalars(op, op.iter_args)
        steps = self._enter(loop, source.args[1:], first)
        with self._guards.within(loop.condition):
            loop.body = self._block(source, Block(loop, (*block.loops, loop), block.freedom))
        following = self._close(loop, source.args[1:], first, source)
        for result, initial, change, value in zip(op.results, first, steps, following, strict=True):
            if change is not None and iterations is not None:
                self._values[result] = initial + change * algebra.maximum(iterations, ZERO)
            else:
                self._leave(loop, result, value, initial)
        return loop if loop.body.statements or loop.results else None

    def _while(self, op: scf.WhileOp, block: Block) -> Loop:
        header, body = op.before_region.block, op.after_region.block
        loop = Loop(op, self._algebra.fresh(Kind.COUNTER, len(block.loops) + 1, [Bound(ZERO)]))
        loop.block = block
        first = self._scalars(op, op.arguments)
        self._enter(loop, header.args, first)
        loop.header = self._block(header, Block(loop, (*block.loops, loop), block.freedom))
        loop.condition, *passed = self._yielded(header)
        self._values.update(zip(body.args, passed, strict=True))
        with self._guards.under(loop.condition):
            loop.body = self._block(body, Block(loop, (*block.loops, loop), block.freedom))
        self._close(loop, header.args, first, body)
        for result, value in zip(op.results, passed, strict=True):
            self._leave(loop, result, value, value)
        return loop

    def _enter(
        self, loop: Loop, args: Sequence[ir.BlockArgument], first: Sequence[Poly]
    ) -> list[Poly | None]:
        """Give the carried values their meaning. Returns the step of each, where it is fixed."""
        steps = [self._step(arg) for arg in args]
        for arg, initial, step in zip(args, first, steps, strict=True):
            if step is None and (countdown := saturating_decrement(arg)):
                rest = initial - loop.counter.poly * countdown
                self._values[arg] = self._algebra.maximum(rest, ZERO)
            elif step is None:
                self._values[arg] = self._carried(arg, loop.counter.depth).poly
            else:
                self._values[arg] = initial + step * loop.counter.poly
        return steps

    def _step(self, arg: ir.BlockArgument) -> Poly | None:
        if is_register(arg.type):
            return ZERO
        addends = increments(arg) if (width_of(arg.type) or 0) >= 32 else None
        if addends is None:
            return None
        for _, value in addends:
            if isinstance(value.owner, arith.ConstantOp):
                self._scalar(value.owner, 0)
        return sum((self._values[value] * sign for sign, value in addends), ZERO)

    def _carried(self, value: SSAValue, depth: int) -> Atom:
        template = self._unknown(value, depth).atoms[0]
        return self._algebra.fresh(Kind.CARRIED, depth, template.lower, template.upper)

    def _close(
        self, loop: Loop, args: Sequence[SSAValue], first: Sequence[Poly], body: ir.Block
    ) -> tuple[Poly, ...]:
        following = self._yielded(body)
        for arg, initial, value in zip(args, first, following, strict=True):
            atom = self._values[arg].atom
            if atom is not None and atom.kind is Kind.CARRIED and atom > loop.counter:
                loop.carried.append(Carried(atom, initial, value))
                self._sources[atom] = [initial, value]
        return following

    def _leave(self, loop: Loop, result: SSAValue, last: Poly, without_iterations: Poly) -> None:
        if is_register(result.type):
            self._values[result] = ZERO
            return
        atom = self._carried(result, loop.counter.depth - 1)
        self._values[result] = atom.poly
        self._sources[atom] = [last, without_iterations]
        loop.results.append(Carried(atom, without_iterations, last))


def _unless_null(atom: Atom) -> Poly:
    """A pointer that is either null or in a buffer is in that buffer where it is used."""
    if atom.kind is Kind.SELECT and len(cases := [c for c in atom.cases if c != ZERO]) == 1:
        case = cases[0].substitute(_unless_null)
        if any(each.kind is Kind.POINTER and each.address is None for each in case.atoms):
            return case
    return atom.poly


def _append(block: Block, statement: Statement | None) -> None:
    if statement is not None:
        statement.block, statement.index = block, len(block.statements)
        block.statements.append(statement)


def _unsupported(op: Operation, message: str) -> FindingsError:
    return FindingsError(Finding(Code.UNSUPPORTED, message, position_of(op)))
