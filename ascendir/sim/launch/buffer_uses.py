"""What can be told of a program's use of its buffers before it runs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.target import Core, Pipe, Space
from ascendir.dialects.value_flow import incoming_values, yielded
from ascendir.passes.worklist import reachable
from ascendir.sim.launch.parameters import Program, Share, parameters_of


class Survey(NamedTuple):
    written: set[str]
    scalar_read: set[str]
    steers_by_data: bool
    """Whether a branch, a bound or an address rests on what the kernel itself computed."""
    users: dict[str, set[tuple[Core, Pipe]]]
    """The pipes that may touch each buffer."""


def _buffers_of(program: Program) -> dict[SSAValue, str]:
    return {
        arg: parameter.name
        for function in program.functions.values()
        for arg, parameter in zip(function.args, parameters_of(function), strict=True)
        if parameter.is_buffer
    }


def polled_buffers(program: Program) -> set[str]:
    """Those in which the library's barriers and semaphores count."""
    ops = (op for function in program.functions.values() for op in function.walk())
    polling = (op for op in ops if isinstance(op, aicore.WatchOp | aicore.SyncAllOp))
    addresses = (_address(view) for op in polling for view in op.operands if _space(view))
    found, buffers = (
        _ancestors(a for a in addresses if not isinstance(a, int)),
        _buffers_of(program),
    )
    return {buffers[value] for value in found if value in buffers}


def survey(program: Program, shares: Mapping[str, Share] = MappingProxyType({})) -> Survey:
    ops = [op for function in program.functions.values() for op in function.walk()]
    buffers = _buffers_of(program)

    def buffers_behind(views: Iterable[SSAValue]) -> set[str]:
        names: set[str] = set()
        for address in {_address(view) for view in views if _space(view) is Space.GM}:
            found = _ancestors([] if isinstance(address, int) else [address])
            names |= {buffers[value] for value in found if value in buffers} or {*buffers.values()}
        owners = {shares[name].owner for name in names if name in shares}
        return names | {name for name, share in shares.items() if share.owner in owners}

    stores = [op for op in ops if isinstance(op, aicore.StoreOp)]
    outs = [
        view for op in ops if isinstance(op, aicore.Instruction) for view in (*op.outs, *op.scratch)
    ]
    written = buffers_behind([*outs, *(op.view for op in stores)])
    scalar_read = buffers_behind(
        op.view for op in ops if isinstance(op, aicore.LoadOp | aicore.WatchOp)
    )
    steering = [value for op in ops for value in _steering_operands(op)]
    steering += [op.value for op in stores if _space(op.view) is Space.STACK]
    sources = [value.owner for value in _ancestors(steering)]
    loaded = [each.view for each in sources if isinstance(each, aicore.LoadOp)]
    is_local = any(_space(view) not in (Space.GM, Space.STACK) for view in loaded)
    is_local |= any(isinstance(each, aicore.AccessOp) for each in sources)
    users: dict[str, set[tuple[Core, Pipe]]] = {name: set() for name in buffers.values()}
    for user, views in _views_by_pipe(program).items():
        for name in buffers_behind(views):
            users[name].add(user)
    return Survey(written, scalar_read, is_local or bool(buffers_behind(loaded) & written), users)


def _views_by_pipe(program: Program) -> dict[tuple[Core, Pipe], list[SSAValue]]:
    views: defaultdict[tuple[Core, Pipe], list[SSAValue]] = defaultdict(list)
    for kind, function in program.functions.items():
        for op in function.walk():
            if isinstance(op, aicore.Instruction):
                views[kind, op.pipe.data] += op.operands
            elif isinstance(op, aicore.LoadOp | aicore.StoreOp):
                views[kind, Pipe.S].append(op.view)
    return views


def _space(view: SSAValue) -> Space | None:
    return view.type.space if isinstance(view.type, aicore.ViewType) else None


def _address(view: SSAValue) -> aicore.Index:
    return view.owner.geometry.address if isinstance(view.owner, aicore.ViewOp) else view


def _steering_operands(op: Operation) -> Iterable[SSAValue]:
    if isinstance(op, scf.ForOp):
        return op.lb, op.ub, op.step
    if isinstance(op, scf.IfOp | scf.ConditionOp):
        return op.operands[:1]
    steers = aicore.ViewOp | aicore.FlagOp | aicore.LockingOp | aicore.SignalOp | aicore.AwaitOp
    return op.operands if isinstance(op, steers) else ()


def _ancestors(values: Iterable[SSAValue]) -> list[SSAValue]:
    """The values and all that they are computed from, short of going through memory."""
    return reachable(values, _parents)


def _parents(value: SSAValue) -> Iterable[SSAValue]:
    op = value.owner.parent_op() if isinstance(value.owner, Block) else value.owner
    if op is None or isinstance(op, aicore.LoadOp | aicore.AccessOp):
        return ()
    if isinstance(op, scf.WhileOp):
        # Its condition decides when it ends, so each value may depend on all that it carries.
        return *op.operands, *yielded(op.before_region.block), *yielded(op.after_region.block)
    return incoming_values(value) if op.regions else op.operands
