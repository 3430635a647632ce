"""The loop in which an AIC serves its queues in strict rotation, until all have quit."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import MemRefType
from xdsl.dialects.func import CallOp

from ascendir.dialects.aicore import Until
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.groups import CubeMsgState
from ascendir.passes.lowering.ascendc.context import Context
from ascendir.passes.lowering.ascendc.group_layout import Group, apply
from ascendir.passes.lowering.ascendc.group_messages import claim_table, watch
from ascendir.passes.lowering.ascendc.launch import core_index
from ascendir.passes.lowering.ascendc.library_flow import call_back, repeat_while, when
from ascendir.passes.lowering.builder import Cell, Handle, Origin


def _callbacks(context: Context, op: ApiOp) -> tuple[CallOp | None, CallOp]:
    graph, objects = context.program.graph, [each.type for each in op.all("objects")]
    named = graph.callbacks.get(op, {})
    if "call" not in named:
        raise context.builder.unsupported("the group has no callback", "name one: {call = @f}")
    for key, rest, words in (("init", [], "tiling"), ("call", [op.result.type], "message, group")):
        if key in named:
            given = [*graph.callees[named[key]].body.block.arg_types]
            pointer = given.pop(len(objects)) if len(given) > len(objects) else None
            if not isinstance(pointer, MemRefType) or given != [*objects, *rest]:
                raise context.builder.unsupported(
                    f"@{named[key].callee.string_value()} does not take what the group passes",
                    f"give it the parameters (objects..., {words})",
                )
    return named.get("init"), named["call"]


class Server:
    def __init__(self, context: Context, op: ApiOp) -> None:
        self._context, self._calls = context, context.builder.origin.calls
        self._init, self._call = _callbacks(context, op)
        self._objects = [context.builder.values[each] for each in op.all("objects")]
        self._tiling = context.builder.values[op["tiling"]]

    def run_if_member(self, group: Group) -> None:
        context, scalars, origin = (
            self._context,
            self._context.scalars,
            self._context.builder.origin,
        )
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
        mask = scalars.sub(apply(context, arith.ShLIOp, 1, group.columns(context)), 1)
        handle, live = Cell(group.handle, builder.scope), Cell(Handle(0, (mask,)), builder.scope)

        def visit() -> None:
            bit = apply(context, arith.ShLIOp, 1, Group.of(handle.handle).column)
            is_live = scalars.at_least(apply(context, arith.AndIOp, live.handle.parts[0], bit), 1)
            rest = Handle(0, (scalars.sub(live.handle.parts[0], bit),))
            when(context, is_live, lambda: self._receive(handle, live, rest))
            self._advance(handle)

        repeat_while(context, lambda: scalars.at_least(live.handle.parts[0], 1), visit)

    def _receive(self, handle: Cell, live: Cell, without_queue: Handle) -> None:
        context, builder, group = self._context, self._context.builder, Group.of(handle.handle)
        message, free = group.address(context, group.row, group.column), int(CubeMsgState.FREE)
        state = builder.emit(watch(context, group, Until.NEWS, message, free, group.column)).result

        def call() -> None:
            pointer = Cell(Handle("pointer", (message,)), builder.scope)
            call_back(context, self._call, self._calls, [*self._objects, pointer, handle])

        quits = context.scalars.equal(state, int(CubeMsgState.QUIT))
        when(context, quits, lambda: builder.assign(live, without_queue), call)

    def _advance(self, handle: Cell) -> None:
        context, scalars, group = self._context, self._context.scalars, Group.of(handle.handle)
        column = scalars.add(group.column, 1)
        wraps = scalars.at_least(scalars.sub(column, group.columns(context)), 0)
        row = scalars.select(wraps, group.next_row(context), group.row)
        moved = group._replace(column=scalars.select(wraps, 0, column), row=row)
        context.builder.assign(handle, moved.handle)
