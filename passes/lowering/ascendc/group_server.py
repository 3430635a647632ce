"""The loop in which an AIC serves its queues in strict rotation, until all have quit."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import MemRefType
from xdsl.dialects.func import CallOp
from xdsl.ir import SSAValue

from ascendir.dialects.aicore import Index, Until
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.groups import CubeMsgState
from ascendir.passes.lowering.ascendc.context import Context
from ascendir.passes.lowering.ascendc.conversions import bits_of, from_bits
from ascendir.passes.lowering.ascendc.group_layout import SLOTS, Group, apply
from ascendir.passes.lowering.ascendc.group_messages import claim_table, watch
from ascendir.passes.lowering.ascendc.launch import core_index
from ascendir.passes.lowering.ascendc.library_flow import call_back, repeat_while, when
from ascendir.passes.lowering.builder import Cell, Handle, Origin

_NUMBER = "kept number"


def _results(context: Context, call: CallOp | None) -> list[SSAValue]:
    end = context.program.graph.callees[call].body.block.last_op if call else None
    return list(end.operands) if end else []


def _callbacks(context: Context, op: ApiOp) -> tuple[CallOp | None, CallOp]:
    graph, objects = context.program.graph, [each.type for each in op.all("objects")]
    named = graph.callbacks.get(op, {})
    if "call" not in named:
        raise context.builder.unsupported("the group has no callback", "name one: {call = @f}")
    kept, changed = ([v.type for v in _results(context, named.get(k))] for k in ("init", "call"))
    for key, first, rest, words in (
        ("init", objects, [], "tiling"),
        ("call", objects + kept, [op.result.type], "kept..., " * bool(kept) + "message, group"),
    ):
        if key in named:
            given = [*graph.callees[named[key]].body.block.arg_types]
            pointer = given.pop(len(first)) if len(given) > len(first) else None
            if not isinstance(pointer, MemRefType) or given != [*first, *rest]:
                raise context.builder.unsupported(
                    f"@{named[key].callee.string_value()} does not take what the group passes",
                    f"give it the parameters (objects..., {words})",
                )
    if changed and changed != kept[-len(changed) :]:
        raise context.builder.unsupported(
            f"@{named['call'].callee.string_value()} returns what the group does not keep",
            "return new values for the last of init's results, or nothing",
        )
    return named.get("init"), named["call"]


class Server:
    def __init__(self, context: Context, op: ApiOp) -> None:
        self._context, self._calls = context, context.builder.origin.calls
        self._init, self._call = _callbacks(context, op)
        self._objects = [context.builder.values[each] for each in op.all("objects")]
        self._tiling = context.builder.values[op["tiling"]]
        self._carried: list[Cell] = []
        """What each call of the callback hands on to the next."""

    def run_if_member(self, group: Group) -> None:
        context = self._context
        scalars, origin = context.scalars, context.builder.origin
        table = scalars.sub(core_index(context), group.first_aic)
        above = scalars.sub(scalars.sub(group.aics, table), 1)
        is_member = scalars.at_least(apply(context, arith.MinSIOp, table, above), 0)
        context.builder.finish_op()
        # The loop counts as part of the callback: the source has no place for sync within it.
        context.builder.origin = Origin(origin.op, (*origin.calls, self._call))
        when(context, is_member, lambda: self._serve(group._replace(table=table)))
        context.builder.origin = origin

    def _serve(self, group: Group) -> None:
        context, scalars, builder = self._context, self._context.scalars, self._context.builder
        claim_table(context, group)
        if self._init is not None:
            call_back(context, self._init, self._calls, [*self._objects, self._tiling])
            self._keep(_results(context, self._init))
        mask = scalars.sub(apply(context, arith.ShLIOp, 1, group.columns(context)), 1)
        live, turn = (Cell(Handle("count", (first,)), builder.scope) for first in (mask, 0))

        def visit() -> None:
            (queues,), (visits,) = live.handle.parts, turn.handle.parts
            here = self._place(group, visits)
            handle = Cell(here.handle, builder.scope)
            bit = apply(context, arith.ShLIOp, 1, here.column)
            is_live = scalars.at_least(apply(context, arith.AndIOp, queues, bit), 1)
            rest = scalars.sub(queues, bit)
            when(context, is_live, lambda: self._receive(handle, live, rest))
            skipped = scalars.sub(Group.of(handle.handle).column, here.column)
            context.update(turn, scalars.add(visits, scalars.add(skipped, 1)))

        repeat_while(context, lambda: scalars.at_least(live.handle.parts[0], 1), visit)

    def _keep(self, results: list[SSAValue]) -> None:
        builder = self._context.builder
        fixed = len(results) - len(_results(self._context, self._call))
        self._objects += [builder.values[each] for each in results[:fixed]]
        self._carried = [Cell(self._packed(each), builder.scope) for each in results[fixed:]]

    def _packed(self, source: SSAValue) -> Handle:
        value = self._context.builder.values[source]
        if isinstance(value, Cell):
            return value.handle
        return Handle(_NUMBER, (bits_of(self._context, value),))

    def _call_back(self, message: Cell, handle: Cell) -> None:
        context, results = self._context, _results(self._context, self._call)
        carried = [
            from_bits(context, cell.handle.parts[0], result.type)
            if cell.handle.kind == _NUMBER
            else cell
            for cell, result in zip(self._carried, results, strict=True)
        ]
        call_back(context, self._call, self._calls, [*self._objects, *carried, message, handle])
        for cell, value in zip(self._carried, [*map(self._packed, results)], strict=True):
            context.builder.assign(cell, value)

    def _place(self, group: Group, visits: Index) -> Group:
        """From one count that only grows: the checker would follow each value of two cursors."""
        context, scalars = self._context, self._context.scalars
        columns = group.columns(context)
        position = apply(context, arith.RemSIOp, visits, scalars.mul(columns, SLOTS))
        row = apply(context, arith.DivSIOp, position, columns)
        return group._replace(row=row, column=apply(context, arith.RemSIOp, visits, columns))

    def _receive(self, handle: Cell, live: Cell, without_queue: Index) -> None:
        context, builder, group = self._context, self._context.builder, Group.of(handle.handle)
        message, free = group.address(context, group.row, group.column), int(CubeMsgState.FREE)
        state = builder.emit(watch(context, group, Until.NEWS, message, free, group.column)).result

        def call() -> None:
            self._call_back(Cell(Handle("pointer", (message,)), builder.scope), handle)

        quits = context.scalars.equal(state, int(CubeMsgState.QUIT))
        when(context, quits, lambda: context.update(live, without_queue), call)
