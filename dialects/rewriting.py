"""How ops get canonicalization patterns, and what xdsl's own ops have to respect of ours.

The patterns stand apart from the op definitions, and are added as traits when a dialect is
imported. Stock `xdsl-opt` thus finds them as well.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from xdsl.dialects import arith, scf
from xdsl.ir import Operation
from xdsl.irdl import traits_def
from xdsl.pattern_rewriter import GreedyRewritePatternApplier, PatternRewriter, RewritePattern
from xdsl.traits import (
    EffectInstance,
    HasCanonicalizationPatternsTrait,
    MemoryEffect,
    MemoryEffectKind,
    NoMemoryEffect,
    OpTrait,
)

from ascendir.dialects.interfaces import HANDLES, Effects, EndsWithBlock, states

_Rewrite = TypeVar("_Rewrite", bound=Callable[[Any, PatternRewriter], None])

_TYPES_OF_HANDLES = ("pto.", "ascendc.", "emitasc.")


def add_traits(op_class: type[Operation], *traits: OpTrait) -> None:
    """Unlike `OpTraits.add_trait`, it spares the classes that share the op's base."""
    op_class.traits = traits_def(*op_class.traits, *traits)


@dataclass(frozen=True)
class _Pattern(RewritePattern, HasCanonicalizationPatternsTrait):
    rewrite: Callable[[Any, PatternRewriter], None]

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        self.rewrite(op, rewriter)

    def get_patterns(self, op: type[Operation]) -> tuple[RewritePattern, ...]:
        return (self,)

    @classmethod
    def get_canonicalization_patterns(cls) -> tuple[RewritePattern, ...]:
        return ()


def canonicalizes(*op_classes: type[Operation]) -> Callable[[_Rewrite], _Rewrite]:
    """Makes a function of an op and a rewriter a canonicalization pattern of these ops."""

    def register(rewrite: _Rewrite) -> _Rewrite:
        for op_class in op_classes:
            add_traits(op_class, _Pattern(rewrite))
        return rewrite

    return register


def _copies_handles(op: Operation) -> bool:
    return any(each.name.startswith(_TYPES_OF_HANDLES) for each in op.result_types)


class _CopiesHandles(MemoryEffect):
    """A handle that passes through a select or a yield is a copy, which changes on its own."""

    @classmethod
    def get_effects(cls, op: Operation) -> Effects:
        if not _copies_handles(op):
            return frozenset()
        return {EffectInstance(MemoryEffectKind.ALLOC, each, HANDLES) for each in op.results}


def _guarded(stock: HasCanonicalizationPatternsTrait) -> _Pattern:
    """Folding would put a handle in the place of its copy, and inlining put off a destructor."""

    def rewrite(op: Operation, rewriter: PatternRewriter) -> None:
        inner = (each for region in op.regions for block in region.blocks for each in block.ops)
        if not _copies_handles(op) and not any(states(each, EndsWithBlock) for each in inner):
            patterns = GreedyRewritePatternApplier([*stock.get_patterns(type(op))])
            patterns.match_and_rewrite(op, rewriter)

    return _Pattern(rewrite)


@cache
def adapt_standard_ops() -> None:
    for op_class in (arith.SelectOp, scf.IfOp, scf.ForOp, scf.WhileOp):
        stock = op_class.get_traits_of_type(HasCanonicalizationPatternsTrait)
        kept = [trait for trait in op_class.traits if trait not in stock]
        op_class.traits = traits_def(*kept, _CopiesHandles(), *map(_guarded, stock))
    # xdsl states no effects for these two, and so would neither merge nor drop them.
    add_traits(arith.RemUIOp, NoMemoryEffect())
    add_traits(arith.ExtSIOp, NoMemoryEffect())
