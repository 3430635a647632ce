"""Runs xdsl's verifiers, adds dominance, and reports the first failure at its op."""

from collections import deque

from xdsl.dialects.builtin import IntegerAttr, ModuleOp, ShapedType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsTerminator, NoTerminator
from xdsl.utils.exceptions import DiagnosticException
from xdsl.utils.hints import isa

from ascendir.dialects.location import position_of
from ascendir.passes.diagnostics import Code, Finding, FindingsError

_PREDICATES = {"arith.cmpi": 10, "arith.cmpf": 16}


class InvalidOp(FindingsError):
    """It keeps the op, for a caller that has no position to show."""

    op: Operation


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
    error = InvalidOp(Finding(code, f"{op.name}: {message}", position))
    error.op = op
    return error


def _verify_op(op: Operation) -> None:
    for block in _blocks(op):
        terminated = block.last_op is not None and block.last_op.has_trait(IsTerminator)
        if not terminated and not op.has_trait(NoTerminator):
            raise _refusal(op, "its body must end with a terminator, such as `return`")
    if problem := _overlooked(op):
        raise _refusal(op, problem)
    try:
        op.verify_()
    except (DiagnosticException, ValueError) as error:
        raise _refusal(op, " ".join(str(error).split())) from None


def _overlooked(op: Operation) -> str | None:
    """What xdsl's verifiers let through, or crash on. By name, so that no dialect is imported."""
    if op.name == "scf.if":
        for region in op.regions:
            end = region.first_block.last_op if region.first_block else None
            if (end.operand_types if end else ()) != op.result_types:
                return "each branch must yield one value of the right type for each result"
    elif op.name in ("memref.load", "memref.store"):
        memory, *indices = op.operands[op.name == "memref.store" :] or [None]
        shaped = memory.type if memory else None
        if isinstance(shaped, ShapedType) and shaped.get_num_dims() != len(indices):
            return f"give one index for each dimension of {shaped}"
    elif op.name in _PREDICATES:
        predicate, count = op.properties.get("predicate"), _PREDICATES[op.name]
        if not isa(predicate, IntegerAttr) or predicate.value.data not in range(count):
            return f"its predicate must be a number from 0 to {count - 1}"
    return None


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
