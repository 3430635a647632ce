"""Rules for the ops that set a queue up, as authors write them and as PTOAS lowers them."""

from xdsl.dialects.builtin import i32
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from ascendir.dialects import pto
from ascendir.dialects.aicore import Index, LaunchValue
from ascendir.dialects.aicore.signal_rules import CUBE_AND_VECTORS, SIGNAL_IDS, Counter, receiver
from ascendir.dialects.pto.queue_setup import UNIT_FLAG
from ascendir.dialects.target import Core
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.builder import Cell, Handle
from ascendir.passes.lowering.calls import CallGraph
from ascendir.passes.lowering.pto.context import LAUNCH_PREFIX, Context, RuleTable
from ascendir.passes.lowering.pto.ordering import JOINED_CORES
from ascendir.passes.lowering.pto.ring import Cursors, Queue, Ring
from ascendir.passes.lowering.signals import sync_all_counters

RULES = RuleTable()

_VECTOR_TO_CUBE, _BOTH_WAYS = 2, 3


def reservation_of(op: pto.ReservedBufferOp, graph: CallGraph) -> pto.ReserveBufferOp | None:
    if not isinstance(op, pto.ImportReservedBufferOp):
        return op if isinstance(op, pto.ReserveBufferOp) else None
    name = (op.peer_func.root_reference, *op.peer_func.nested_references)[-1].data
    peer = graph.resolve(name, op)
    for other in graph.reachable_ops(peer) if peer else ():
        if isinstance(other, pto.ReserveBufferOp) and other.buffer_name == op.buffer_name:
            return other
    return None


@RULES.rule(pto.ReservedBufferOp)
def lower_reserved_buffer(context: Context, op: pto.ReservedBufferOp) -> None:
    builder = context.builder
    reservation = reservation_of(op, context.program.graph)
    if reservation is None:
        raise builder.unsupported(
            f"the peer function reserves no buffer {op.buffer_name}",
            "define the peer in this module, with a reserve_buffer of that name",
        )
    if reservation.base is None:
        raise builder.unsupported(
            f"the buffer {op.buffer_name} has no address",
            "give it a `base`, or place it first with `-p place-tiles`",
        )
    builder.bind(op.result, context.scalars.value(reservation.base.value.data, i32))


def _address(context: Context, source: SSAValue | None) -> Index | None:
    if source is None:
        return None
    if isinstance(source.type, pto.ShapedType):
        return context.window(source).start(context.scalars)
    return context.builder.index(source)


def _own_ring(context: Context, address: Index | None) -> Index | None:
    """PyPTO's wrapper hands each block its own part of the buffer behind all the queues."""
    names = (each.name_hint for each in context.program.kernel.args)
    if address is None or LAUNCH_PREFIX + LaunchValue.BLOCK_IDX not in names:
        return address
    queues = (op for op in context.program_ops if isinstance(op, pto.InitializeQueueOp))
    size = sum(
        op.slots * op.slot_size.value.data * (1 + (op.dir_mask.value.data == _BOTH_WAYS))
        for op in queues
    )
    block = context.launch_value(LaunchValue.BLOCK_IDX)
    return context.scalars.add(address, context.scalars.mul(block, size))


def _function_name(op: Operation) -> str:
    parent = op.parent_op()
    if isinstance(parent, FuncOp):
        return parent.sym_name.data
    return _function_name(parent) if parent else ""


def _identity(op: pto.InitializeQueueOp, graph: CallGraph) -> tuple[list[tuple[str, str]], int]:
    """What the two ends of a queue agree on: its reserved buffers, or else its `id`."""
    owners = (operand.owner for operand in op.operands)
    reserved = (reservation_of(o, graph) for o in owners if isinstance(o, pto.ReservedBufferOp))
    buffers = sorted((_function_name(op), op.buffer_name.data) for op in reserved if op)
    return buffers, op.queue_id if isinstance(op, pto.InitializeCoreQueueOp) else 0


def _flag_base(context: Context, op: pto.InitializeQueueOp) -> int:
    """Unless it is written, the queues of a core take two ids for each direction, in turn."""
    if isinstance(op, pto.InitializeQueueHandleOp) and op.flag_base is not None:
        return op.flag_base.value.data
    graph = context.program.graph
    queues = [other for other in context.program_ops if isinstance(other, pto.InitializeQueueOp)]
    queues.sort(key=lambda other: _identity(other, graph))
    earlier = queues[: queues.index(op)]
    return sum(4 if other.dir_mask.value.data == _BOTH_WAYS else 2 for other in earlier)


def _is_split(context: Context, op: pto.InitializeQueueOp) -> bool:
    if op.nosplit is not None:
        return not op.nosplit.value.data
    users = [use.operation for result in op.results for use in result.uses]
    if isinstance(op, pto.InitializeCoreQueueOp):
        users = [
            other
            for other in context.program_ops
            if isinstance(other, pto.CoreQueueOp) and other.queue_id == op.queue_id
        ]
    return any(isinstance(user, pto.QueueOp) and user.split.value.data for user in users)


def queue_counters(context: Context, op: pto.InitializeQueueOp) -> list[Counter]:
    """Each direction has one id on which its consumer waits, and the next for its producer."""
    consumers = {_VECTOR_TO_CUBE: [Core.CUBE], _BOTH_WAYS: [Core.VECTOR, Core.CUBE]}
    waiters = [
        core
        for consumer in consumers.get(op.dir_mask.value.data, [Core.VECTOR])
        for core in (consumer, receiver(consumer, CUBE_AND_VECTORS))
    ]
    is_pairwise = context.chip.cores_share_local_memory
    counters = [
        Counter(core, is_pairwise, number)
        for number, core in enumerate(waiters, _flag_base(context, op))
    ]
    if is_pairwise and _is_split(context, op):
        of_cube = (each for each in counters[:] if each.core is Core.CUBE)
        counters += [each._replace(id=each.id + SIGNAL_IDS) for each in of_cube]
    return counters


def barrier_counters(context: Context) -> dict[Counter, str]:
    """Those of the kernel's hard barriers across cores."""
    return {
        counter: op.name
        for op in context.program.graph.reachable_ops(context.program.kernel)
        if isinstance(op, pto.SyncAllOp) and op.gm_workspace is None
        for counter in sync_all_counters(context.chip, JOINED_CORES[op.core_type.data])
    }


def _require_ids(context: Context, op: pto.InitializeQueueOp) -> None:
    last = _flag_base(context, op) + (3 if op.dir_mask.value.data == _BOTH_WAYS else 1)
    problem = "needs the cross-core id {value}, and the highest is {limit}"
    hint = "lower its flag_base, or use fewer queues"
    context.require(last, SIGNAL_IDS - 1, problem, hint, Code.FLAG_ID)
    reserved = barrier_counters(context)
    if taken := next((each for each in queue_counters(context, op) if each in reserved), None):
        problem = f"uses the cross-core id {taken.id}, which {reserved[taken]} uses too"
        context.reject(problem, hint, Code.FLAG_ID)


def _open(
    context: Context,
    op: pto.InitializeQueueOp,
    global_ring: SSAValue | None,
    vector_buffer: SSAValue | None,
    cube_buffer: SSAValue | None,
) -> Cell:
    builder = context.builder
    if global_ring is None and not context.chip.cores_share_local_memory:
        raise builder.unsupported(
            f"on {context.chip.name} the cores exchange tiles only through global memory",
            "give the queue a `gm_slot_buffer`, or choose the target a5",
        )
    _require_ids(context, op)
    epilogue = op.attributes.get("acc_push_epilogue")
    queue = Queue(
        slots=op.slots,
        local_slots=op.local_slots,
        slot_size=op.slot_size.value.data,
        flag_base=_flag_base(context, op),
        is_two_way=op.dir_mask.value.data == _BOTH_WAYS,
        is_split=_is_split(context, op),
        global_ring=_own_ring(context, _address(context, global_ring)),
        vector_buffer=_address(context, vector_buffer),
        cube_buffer=_address(context, cube_buffer),
        epilogue=epilogue.data if isinstance(epilogue, pto.AccPushEpilogueAttr) else None,
        has_unit_flag=UNIT_FLAG in op.attributes,
    )
    cell = Cell(Handle(queue, tuple(Cursors())), builder.scope)
    builder.at_exit.append(Ring(context, cell).close)
    return cell


@RULES.rule(pto.InitializeCoreQueueOp)
def lower_core_queue(context: Context, op: pto.InitializeCoreQueueOp) -> None:
    global_ring = op.gm_slot_tensor
    if global_ring is None and not context.chip.cores_share_local_memory:
        global_ring = op.gm_slot_buffer
    cell = _open(context, op, global_ring, op.c2v_consumer_buf, op.v2c_consumer_buf)
    context.queues[op.queue_id] = cell


@RULES.rule(pto.InitializeQueueHandleOp)
def lower_queue_handle(context: Context, op: pto.InitializeQueueHandleOp) -> None:
    addresses: list[SSAValue | None] = list(op.operands)
    if not isinstance(op, pto.InitializeL2G2LPipeOp):
        addresses.insert(0, None)
    global_ring, local, peer = [*addresses, None, None][:3]
    if op.dir_mask.value.data == _VECTOR_TO_CUBE:
        local, peer = None, local
    context.builder.values[op.result] = _open(context, op, global_ring, local, peer)
