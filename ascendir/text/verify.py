"""Runs xdsl's verifiers, adds dominance, and reports the first failure at its op."""

from collections import deque

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsTerminator, NoTerminator
from xdsl.utils.exceptions import DiagnosticException

from ascendir.dialects.location import position_of
from ascendir.passes.diagnostics import Code, Finding, FindingsError


def verify_module(module: ModuleOp) -> None:
    _verify_dominance(module, set())
    # Outer ops go first: the verifiers of calls and returns rely on sound functions.
    pending = deque[Operation]([module])
    while pending:
        op = pending.popleft()
        _verify_op(op)
        pending.extend(child for block in _blocks(op) for child in block.ops)


def _blocks(op: Operation) -> list[Block]:
    return [block for region in op.regions for block in region.blocks]


def _refusal(op: Operation, message: str, code: Code = Code.INVALID_INPUT) -> FindingsError:
    # An implicit `scf.yield` stands nowhere in the text.
    parent = op.parent_op()
    position = position_of(op) or (parent and position_of(parent))
    return FindingsError(Finding(code, f"{op.name}: {message}", position))


def _verify_op(op: Operation) -> None:
    for block in _blocks(op):
        terminated = block.last_op is not None and block.last_op.has_trait(IsTerminator)
        if not terminated and not op.has_trait(NoTerminator):
            raise _refusal(op, "its body must end with a terminator, such as `return`")
    try:
        op.verify_()
    except (DiagnosticException, ValueError) as error:
        raise _refusal(op, " ".join(str(error).split())) from None


def _verify_dominance(parent: Operation, visible: set[SSAValue]) -> None:
    """`visible` holds the values that dominate `parent`."""
    if any(len(region.blocks) > 1 for region in parent.regions):
        message = "regions of several blocks are not supported: use scf for control flow"
        raise _refusal(parent, message, Code.UNSUPPORTED)
    if isinstance(parent, FuncOp | ModuleOp):
        visible = set()
    for block in _blocks(parent):
        visible.update(block.args)
        for op in block.ops:
            if not visible.issuperset(op.operands):
                message = "an operand is defined below it or outside its function: define it above"
                raise _refusal(op, message)
            if op.regions:
                _verify_dominance(op, visible)
            visible.update(op.results)
        visible.difference_update(block.args, *(op.results for op in block.ops))
