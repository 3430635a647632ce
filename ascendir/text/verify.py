"""Runs xdsl's verifiers and reports the first failure at its op."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.traits import IsTerminator, NoTerminator
from xdsl.utils.exceptions import DiagnosticException

from ascendir.dialects.location import position_of
from ascendir.passes.diagnostics import Code, Finding, FindingsError


def _refuse(op: Operation, message: str, code: Code = Code.INVALID_INPUT) -> FindingsError:
    return FindingsError(Finding(code, f"{op.name}: {message}", position_of(op)))


def verify_module(module: ModuleOp) -> None:
    _verify(module, set())


def _verify(op: Operation, visible: set[SSAValue]) -> None:
    """`visible` holds the values that dominate the op."""
    if not visible.issuperset(op.operands):
        raise _refuse(op, "an operand is defined below it or outside its function: define it above")
    for region in op.regions:
        if len(region.blocks) > 1:
            message = "regions of several blocks are not supported: use scf for control flow"
            raise _refuse(op, message, Code.UNSUPPORTED)
        for block in region.blocks:
            if block.is_empty and not op.has_trait(NoTerminator):
                raise _refuse(op, "its body is empty: end it with a terminator")
            inner = set[SSAValue]() if isinstance(op, FuncOp | ModuleOp) else visible
            inner.update(block.args)
            for child in block.ops:
                _verify(child, inner)
                inner.update(child.results)
            inner.difference_update(block.args, *(child.results for child in block.ops))
            last = block.last_op
            if last and not op.has_trait(NoTerminator) and not last.has_trait(IsTerminator):
                raise _refuse(op, "its body must end with a terminator, such as `return`")
    try:
        op.verify_()
    except (DiagnosticException, ValueError) as error:
        raise _refuse(op, " ".join(str(error).split())) from None
