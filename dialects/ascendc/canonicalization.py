"""The canonicalization patterns of `ascendc` and `emitasc`."""

from collections.abc import Mapping

from xdsl.dialects import memref
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.traits import MemoryEffect

from ascendir.dialects.ascendc import emitasc
from ascendir.dialects.ascendc.api_op import ApiOp
from ascendir.dialects.ascendc.structs import ConstructOp
from ascendir.dialects.integers import literal
from ascendir.dialects.interfaces import Effects, EndsWithBlock, ScalarLoad, SideEffect, is_fixed
from ascendir.dialects.rewriting import adapt_standard_ops, add_traits, canonicalizes


class _LoadsFromGM(MemoryEffect):
    """To xdsl it is a plain read, so a loop that spins on a word of GM would be dead code."""

    @classmethod
    def get_effects(cls, op: Operation) -> Effects:
        is_on_stack = isinstance(op.operands[0].owner, memref.AllocaOp | emitasc.VariableOp)
        return frozenset() if is_on_stack else ScalarLoad.get_effects(op)


class _DeclaresParameter(MemoryEffect):
    """Each field that is read of the host's struct is a parameter, which launches name."""

    @classmethod
    def get_effects(cls, op: Operation) -> Effects:
        is_own = isinstance(op.operands[0].owner, ConstructOp)
        return frozenset() if is_own else SideEffect.get_effects(op)


@canonicalizes(emitasc.PtrOffsetOp)
def fold_zero_offset(op: emitasc.PtrOffsetOp, rewriter: PatternRewriter) -> None:
    elements = literal(op.offset) if op.offset else op.elements
    if elements == 0 and op.base.type == op.result.type:
        rewriter.replace(op, (), [op.base])


def fold_same_tensor(op: ApiOp, rewriter: PatternRewriter) -> None:
    """`x[0]`, and a cast to the tensor's own type."""
    tensor, *index = op.operands
    is_same = tensor.type == op.result.type and all(literal(each) == 0 for each in index)
    if is_same and is_fixed(tensor) and is_fixed(op.result):
        rewriter.replace(op, (), [tensor])


def register(ops: Mapping[str, type[ApiOp]]) -> None:
    adapt_standard_ops()
    add_traits(memref.LoadOp, _LoadsFromGM())
    add_traits(emitasc.MemberOp, _DeclaresParameter())
    canonicalizes(ops["local_tensor.subindex"], ops["reinterpret_cast"])(fold_same_tensor)
    for mnemonic in ("pipe", "kfc_workspace"):
        add_traits(ops[mnemonic], EndsWithBlock())
