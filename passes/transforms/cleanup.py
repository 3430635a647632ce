"""`canonicalize`, `cse` and `dce`: xdsl's passes, which go by the effects that our ops state."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType, ModuleOp, UnknownLoc
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
)
from xdsl.transforms.canonicalize import CanonicalizationRewritePattern
from xdsl.transforms.common_subexpression_elimination import cse
from xdsl.transforms.dead_code_elimination import region_dce
from xdsl.utils.hints import isa

from ascendir.dialects import integers
from ascendir.passes.base import KernelPass
from ascendir.passes.diagnostics import Finding
from ascendir.passes.lowering import is_ascendc

_DIVISIONS: dict[type[Operation], Callable[[int, int], int]] = {
    arith.DivSIOp: int.__floordiv__,
    arith.DivUIOp: int.__floordiv__,
    arith.RemSIOp: int.__mod__,
    arith.RemUIOp: int.__mod__,
}


def _natural(value: SSAValue) -> int | None:
    """A constant that is the same number whether it is read as signed or as unsigned."""
    number = integers.literal(value)
    width = value.type.bitwidth if isa(value.type, IntegerType) else 64
    return number if number is not None and 0 <= number < 1 << (width - 1) else None


def _folded(op: Operation) -> int | None:
    numbers = [number for each in op.operands if (number := _natural(each)) is not None]
    if not numbers or len(numbers) < len(op.operands):
        return None
    if isinstance(op, arith.CmpiOp):
        predicate = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
        return int(getattr(operator, predicate[-2:])(*numbers))
    if divide := _DIVISIONS.get(type(op)):
        return divide(*numbers) if numbers[1] else None
    return integers.fold(op, dict(zip(op.operands, numbers, strict=True)))


class _FoldIntegers(RewritePattern):
    """The comparisons, divisions and casts of constants, which xdsl leaves."""

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if op.dialect_name() == arith.Arith.name and (number := _folded(op)) is not None:
            if isa(integer := op.results[0].type, IntegerType | IndexType):
                rewriter.replace(op, arith.ConstantOp(IntegerAttr(number, integer)))


@dataclass
class _KeepLocations(RewritePattern):
    """What a pattern makes stands where the matched op stood, for later findings."""

    pattern: RewritePattern

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        made: list[Operation] = []
        rewriter.operation_insertion_handler.append(made.append)
        self.pattern.match_and_rewrite(op, rewriter)
        rewriter.operation_insertion_handler.pop()
        for each in made:
            if isinstance(each.location, UnknownLoc):
                each.location = op.location


@dataclass(frozen=True)
class _Cleanup(KernelPass, ABC):
    @abstractmethod
    def rewrite(self, module: ModuleOp) -> None: ...

    def run(self, module: ModuleOp) -> list[Finding]:
        if not is_ascendc(module):
            self.rewrite(module)
            return []
        from ascendir.passes.lowering.ascendc.kernel_types import keeping_kernel_types

        with keeping_kernel_types(module):
            self.rewrite(module)
        return []


@dataclass(frozen=True)
class CanonicalizePass(_Cleanup):
    """Fold constants, simplify branches and loops, and drop dead code."""

    name = "canonicalize"
    needs_verifying = True  # An index that it folds may be out of range.

    def rewrite(self, module: ModuleOp) -> None:
        context = Context()
        context.load_dialect(arith.Arith)
        patterns: list[RewritePattern] = [CanonicalizationRewritePattern(), _FoldIntegers()]
        greedy = GreedyRewritePatternApplier(patterns, context, folding_enabled=True)
        walker = PatternRewriteWalker(_KeepLocations(greedy), post_walk_func=region_dce)
        walker.rewrite_module(module)


@dataclass(frozen=True)
class CSEPass(_Cleanup):
    """Merge ops that give the same value and have no effect."""

    name = "cse"

    def rewrite(self, module: ModuleOp) -> None:
        cse(module)


@dataclass(frozen=True)
class DCEPass(_Cleanup):
    """Drop ops that have no effect and whose results nothing uses."""

    name = "dce"

    def rewrite(self, module: ModuleOp) -> None:
        # What only a dead loop or branch used is dead in the next round.
        while region_dce(module.body):
            pass
