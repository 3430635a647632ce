"""Lowers `scf` ops and `arith.select`, through which handles pass as their varying parts."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from xdsl.dialects import arith, scf
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ascendir.dialects.aicore import Index, ViewType
from ascendir.dialects.aicore.view import NO_STORAGE
from ascendir.dialects.location import GUARD
from ascendir.passes.lowering.builder import Builder, Cell, Handle, Origin, part_type
from ascendir.passes.lowering.scalars import Scalars

_Carrier = int | Cell
"""What crosses an edge: the source's operand at a position, or a cell that the region changes."""
_State = dict[_Carrier, SSAValue | Handle]
_Slot = tuple[_Carrier, int | None]
"""One lowered operand of an edge: a scalar, or one part of a handle."""


class ControlFlow:
    def __init__(self, builder: Builder, lower_block: Callable[[Block], Operation]) -> None:
        """`lower_block` lowers up to the terminator, makes it the origin and returns it."""
        self._builder = builder
        self._scalars = Scalars(builder)
        self._lower_block = lower_block
        self._carried: dict[Origin, tuple[list[_Slot], _State]] = {}

    def lower_select(self, op: arith.SelectOp) -> None:
        builder = self._builder
        condition = builder.scalar(op.cond)
        then, otherwise = self._state([op.lhs]), self._state([op.rhs])
        then, otherwise = _placed(then, otherwise), _placed(otherwise, then)
        slots = self._differing(then, otherwise)
        pairs = zip(self._operands(then, slots), self._operands(otherwise, slots), strict=True)
        chosen = [builder.emit(arith.SelectOp(condition, *pair)).result for pair in pairs]
        self._receive(op.results, then, slots, chosen)

    def lower_if(self, op: scf.IfOp) -> None:
        builder = self._builder
        origin = builder.origin
        blocks = (Block(), Block())
        ends: list[tuple[Origin, _State]] = []
        for region, block in zip(op.regions, blocks, strict=True):
            with builder.inside(block) as changes:
                yielded = self._lower_block(region.block).operands if region.blocks else ()
                end, state = builder.origin, self._state(yielded)
            state.update(changes.items())
            ends.append((end, state))
        cells = [key for _, state in ends for key in state if isinstance(key, Cell)]
        then, otherwise = (self._state((), cells) | state for _, state in ends)
        then, otherwise = _placed(then, otherwise), _placed(otherwise, then)
        slots = self._differing(then, otherwise)
        has_else = bool(op.false_region.blocks or slots)
        for block, (end, _), state in zip(blocks, ends, (then, otherwise), strict=True):
            if block is blocks[0] or has_else:
                with builder.inside(block):
                    builder.origin = end
                    builder.emit(scf.YieldOp(*self._operands(state, slots)))
        builder.origin = origin
        regions = (Region(blocks[0]), Region(blocks[1]) if has_else else Region())
        lowered = self._emit(op, [builder.scalar(op.cond)], _types(then, slots), regions)
        lowered.attributes |= {key: value for key, value in op.attributes.items() if key == GUARD}
        self._receive(op.results, then, slots, lowered.results)

    def lower_for(self, op: scf.ForOp) -> None:
        builder = self._builder
        counter, *arguments = op.body.block.args

        def attempt(entry: _State, slots: list[_Slot]) -> tuple[list[Block], _State]:
            block = Block(arg_types=[counter.type, *_types(entry, slots)])
            with builder.inside(block):
                builder.bind(counter, block.args[0])
                self._receive(arguments, entry, slots, block.args[1:])
                return [block], self._lower_back_edge(op.body.block, entry, slots)

        entry, slots, blocks = self._settle(op.iter_args, attempt)
        bounds = map(builder.scalar, (op.lb, op.ub, op.step))
        operands = [*bounds, *self._operands(entry, slots)]
        lowered = self._emit(op, operands, _types(entry, slots), [Region(blocks)])
        self._receive(op.results, entry, slots, lowered.results)

    def lower_while(self, op: scf.WhileOp) -> None:
        builder = self._builder
        before, after = op.before_region.block, op.after_region.block
        exits: list[tuple[_State, list[_Slot]]] = []

        def attempt(entry: _State, slots: list[_Slot]) -> tuple[list[Block], _State]:
            test = Block(arg_types=_types(entry, slots))
            with builder.inside(test):
                self._receive(before.args, entry, slots, test.args)
                condition, *forwarded = self._lower_block(before).operands
                state = self._state(forwarded, builder.scope.overwritten)
                passed = _computed_in(test, state)
                operands = self._operands(state, passed)
                builder.emit(scf.ConditionOp(builder.scalar(condition), *operands))
            exits.append((state, passed))
            body = Block(arg_types=_types(state, passed))
            with builder.inside(body):
                self._receive(after.args, state, passed, body.args)
                return [test, body], self._lower_back_edge(after, entry, slots)

        entry, slots, blocks = self._settle(op.operands, attempt)
        state, passed = exits[-1]
        regions = [Region(block) for block in blocks]
        lowered = self._emit(op, self._operands(entry, slots), _types(state, passed), regions)
        self._receive(op.results, state, passed, lowered.results)

    def _settle(
        self,
        initial: Sequence[SSAValue],
        attempt: Callable[[_State, list[_Slot]], tuple[list[Block], _State]],
    ) -> tuple[_State, list[_Slot], list[Block]]:
        """Lower a loop again until it carries all that varies, so that the rest stays constant.

        What a loop carried is remembered: a nest would otherwise take exponential time.
        """
        builder = self._builder
        entry = self._state(initial)
        slots = self._differing(entry, entry)
        known, end = self._carried.get(builder.origin, ([], {}))
        for slot in known:
            if slot not in slots and (isinstance(slot[0], int) or slot[0].scope.is_open):
                slots.append(slot)
        while True:
            entry = self._state(initial, (key for key, _ in slots if isinstance(key, Cell)))
            entry = _placed(entry, end)
            blocks, end = attempt(entry, slots)
            start = _placed(self._state(initial, (k for k in end if isinstance(k, Cell))), end)
            missing = [slot for slot in self._differing(start, end) if slot not in slots]
            if not missing and all(start[key] == value for key, value in entry.items()):
                return entry, slots, blocks
            builder.discard(blocks)
            slots = slots + missing
            self._carried[builder.origin] = slots, end

    def _lower_back_edge(self, source: Block, entry: _State, slots: list[_Slot]) -> _State:
        builder = self._builder
        yielded = self._lower_block(source).operands
        cells = [key for key in entry if isinstance(key, Cell)]
        end = self._state(yielded, [*cells, *builder.scope.overwritten])
        end = _placed(end, entry)
        self._differing(_placed(entry, end), end)
        builder.emit(scf.YieldOp(*self._operands(end, slots)))
        return end

    def _emit(
        self,
        source: Operation,
        operands: Sequence[SSAValue],
        result_types: Sequence[Attribute],
        regions: Sequence[Region],
    ) -> Operation:
        return self._builder.emit(
            source.create(operands=operands, result_types=result_types, regions=regions)
        )

    def _state(self, sources: Iterable[SSAValue], cells: Iterable[Cell] = ()) -> _State:
        state: _State = {}
        for position, source in enumerate(sources):
            if isinstance(source.type, ViewType):
                raise self._builder.unsupported(
                    "a view cannot pass through a loop, a branch or a select",
                    "pass its address, and make the view where it is used",
                )
            value = self._builder.values[source]
            state[position] = value.handle if isinstance(value, Cell) else value
        return state | {cell: cell.handle for cell in cells}

    def _differing(self, first: _State, second: _State) -> list[_Slot]:
        """Every scalar, and the parts in which the handles differ."""
        slots: list[_Slot] = []
        for key, value in first.items():
            other = second[key]
            if not isinstance(value, Handle):
                slots.append((key, None))
            elif isinstance(other, Handle) and _shape(value) == _shape(other):
                pairs = enumerate(zip(value.parts, other.parts, strict=True))
                slots += [(key, part) for part, (left, right) in pairs if left != right]
            else:
                raise self._builder.unsupported(
                    "the paths that meet here give different kinds of tile, view or queue",
                    "use each of them within its own branch",
                )
        return slots

    def _operands(self, state: _State, slots: Sequence[_Slot]) -> list[SSAValue]:
        def operand(value: SSAValue | Handle, part: int) -> SSAValue:
            if isinstance(value, Handle):
                return self._scalars.value(value.parts[part], part_type(part))
            return value

        return [operand(state[key], part or 0) for key, part in slots]

    def _receive(
        self,
        sources: Sequence[SSAValue],
        state: _State,
        slots: Sequence[_Slot],
        received: Sequence[SSAValue],
    ) -> None:
        """Bind the source's results or block arguments, and the cells, to what an edge brings."""
        arrived = dict(zip(slots, received, strict=True))
        for key, value in state.items():
            if not isinstance(value, Handle):
                assert isinstance(key, int)
                self._builder.bind(sources[key], arrived[key, None])
                continue
            handle = Handle(value.kind, _replace_parts(key, value, arrived))
            if isinstance(key, Cell):
                self._builder.assign(key, handle)
            else:
                self._builder.bind(sources[key], handle)


def _placed(state: _State, other: _State) -> _State:
    """A tensor without storage is in no memory yet, so it takes the kind of one that it meets."""
    placed = dict(state)
    for key, value in state.items():
        if isinstance(value, Handle) and value.parts[:1] == (NO_STORAGE,):
            if isinstance(met := other.get(key), Handle) and met.parts[:1] != (NO_STORAGE,):
                placed[key] = value._replace(kind=met.kind)
    return placed


def _shape(handle: Handle) -> tuple[object, int]:
    return handle.kind, len(handle.parts)


def _replace_parts(
    key: _Carrier, handle: Handle, arrived: Mapping[_Slot, SSAValue]
) -> tuple[Index, ...]:
    return tuple(arrived.get((key, part), old) for part, old in enumerate(handle.parts))


def _types(state: _State, slots: Sequence[_Slot]) -> list[Attribute]:
    return [
        value.type if isinstance(value := state[key], SSAValue) else part_type(part or 0)
        for key, part in slots
    ]


def _computed_in(block: Block, state: _State) -> list[_Slot]:
    """Every scalar, and the parts of handles that are not visible outside the block."""
    slots: list[_Slot] = []
    for key, value in state.items():
        if not isinstance(value, Handle):
            slots.append((key, None))
            continue
        for position, part in enumerate(value.parts):
            if isinstance(part, SSAValue) and block in (part.owner, part.owner.parent):
                slots.append((key, position))
    return slots
