"""Finds the loops whose counter cannot meet their end, mostly because it wraps first.

A loop that may wrap is an `scf.while`, which computes what C++ does. So only those are looked at.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from math import gcd
from typing import TYPE_CHECKING

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType, ModuleOp
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ascendir.dialects import aicore
from ascendir.dialects.location import callers_of, position_of, record_position
from ascendir.frontend.irgen.values import Scalar
from ascendir.frontend.parse.ctypes import LONG, CType, IntType
from ascendir.passes.diagnostics import Code, Finding, Note, Severity

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_LONGEST = {32: 2**32 - 2**16, 64: 2**63 - 2}
"""By its width, the greatest bound that an author can have meant."""
_CASTS = (arith.ExtSIOp, arith.ExtUIOp, arith.TruncIOp, arith.IndexCastOp)
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
_WIDER = "give the counter a type that can pass the bound, such as int64_t"
_NO_FURTHER = "subtract at most what is left, or count up"


@dataclass(frozen=True)
class _Counter:
    """A loop that goes on while `counter RELATION limit`, and has no other way to end."""

    width: int
    is_signed: bool
    """How the counter is widened for the comparison."""
    compared: IntType
    relation: str
    limit: int
    start: SSAValue
    step: SSAValue | None
    """What each iteration adds or subtracts, if that is always the same."""
    subtracts: bool

    def goes_on(self, bits: int) -> bool:
        value = self.compared.wrap(IntType(self.width, self.is_signed).wrap(bits))
        return getattr(operator, self.relation)(value, self.compared.wrap(self.limit))

    @property
    def stride(self) -> int | None:
        step = None if self.step is None else _constant(self.step)
        if step is None:
            return None
        return IntType(self.width, True).wrap(-step if self.subtracts else step)

    def never_ends(self) -> bool:
        """The test is monotonic between the places where the counter wraps, so few values tell."""
        size, start, stride = 1 << self.width, _constant(self.start), self.stride
        first, spacing = (0, 1) if start is None or stride is None else (start, gcd(stride, size))
        edges = [edge + first % spacing for edge in (0, -spacing, size // 2, size // 2 - spacing)]
        at_limit = [self.limit] if (self.limit - first) % spacing == 0 else []
        return all(map(self.goes_on, (*edges, *at_limit)))

    def steps_over_zero(self) -> bool:
        start, stride = _constant(self.start), self.stride
        if start is None or stride is None or stride >= 0 or not self.counts_down_unsigned:
            return False
        return (
            self.goes_on(start)
            and self.goes_on(last := start % (1 << self.width) % -stride)
            and (self.goes_on(last + stride))
        )

    @property
    def counts_down_unsigned(self) -> bool:
        is_down = self.subtracts or (self.stride or 0) < 0
        is_unsigned = not self.compared.is_signed and self.width >= 32
        return is_down and is_unsigned and self.relation in ("gt", "ge", "ne")


def mark_endless_loops(module: ModuleOp) -> None:
    """Before each stands a requirement that fails, so that checker and run report it alike."""
    for loop in [op for op in module.walk() if isinstance(op, scf.WhileOp)]:
        if (fault := _fault(loop)) is None or (position := position_of(loop)) is None:
            continue
        one, zero = (arith.ConstantOp(IntegerAttr(n, IndexType())) for n in (1, 0))
        # An empty loop may be meant to halt the core.
        is_halt = loop.after_region.block.first_op is loop.after_region.block.last_op
        failure = aicore.RequireOp(
            one.result, zero.result, Code.ENDLESS_LOOP, *fault, warns=is_halt
        )
        for op in (one, zero, failure):
            record_position(op, position, callers_of(loop))
            Rewriter.insert_op(op, InsertPoint.before(loop))


def require_unwrapped_bound(t: Translator, bound: Scalar) -> None:
    """Of a loop that counts up to an unsigned `n - 1`, which for n = 0 is all but endless."""
    kind, emitter = bound.type, t.emitter
    assert isinstance(kind, IntType)
    if isinstance(bound.value, SSAValue) and not isinstance(bound.value.owner, arith.SubiOp):
        return
    is_wrapped = t.arithmetic.binary(">", bound, Scalar(kind, _LONGEST[kind.width]))
    if is_wrapped.value == 0:
        return
    number = emitter.operand(t.arithmetic.convert(is_wrapped, LONG))
    value = emitter.add(arith.IndexCastOp(number, IndexType())).result
    problem = "this loop's unsigned bound wraps where it would be negative, as n - 1 does for n = 0"
    hint = "test for that first, or add to the counter instead, as in i + 1 < n"
    zero = emitter.constant(0, IndexType())
    emitter.add(aicore.RequireOp(value, zero, Code.ENDLESS_LOOP, problem, hint, warns=False))


def require_reachable_bound(t: Translator, bound: Scalar, counter: CType) -> None:
    assert isinstance(counter, IntType)
    emitter = t.emitter
    value = emitter.add(arith.IndexCastOp(emitter.operand(bound), IndexType())).result
    most = emitter.constant((1 << counter.width) - 1, IndexType())
    problem = f"this loop never ends: its {counter.width}-bit counter wraps before {{value}}"
    emitter.add(aicore.RequireOp(value, most, Code.ENDLESS_LOOP, problem, _WIDER, warns=False))


def doubtful_countdowns(module: ModuleOp) -> Iterator[Finding]:
    """Those that end only if their unknown start is a multiple of their step."""
    for loop in (op for op in module.walk() if isinstance(op, scf.WhileOp)):
        counter = _counter_of(loop)
        if counter is None or counter.step is None or not counter.counts_down_unsigned:
            continue
        is_known = None not in (_constant(counter.start), counter.stride)
        is_for_zero = counter.goes_on(1) and not counter.goes_on(0)
        if is_for_zero and not is_known and not _is_multiple(counter.start, counter.step):
            message = (
                "this loop's unsigned counter wraps, unless its start is a multiple of its step"
            )
            notes = (Note(f"{_NO_FURTHER}; or give the values with --arg"),)
            yield Finding(Code.ENDLESS_LOOP, message, position_of(loop), notes, Severity.WARNING)


def _fault(loop: scf.WhileOp) -> tuple[str, str] | None:
    if _constant(_condition(loop).condition):
        return "this loop never ends: nothing leaves it", "give it a condition or a break"
    if (counter := _counter_of(loop)) is None:
        return None
    if counter.steps_over_zero() and not counter.goes_on(0):
        return "this loop's unsigned counter steps over zero, and wraps", _NO_FURTHER
    if counter.never_ends():
        return f"this loop never ends: its {counter.width}-bit counter wraps first", _WIDER
    return None


def _condition(loop: scf.WhileOp) -> scf.ConditionOp:
    last = loop.before_region.block.last_op
    assert isinstance(last, scf.ConditionOp)
    return last


def _counter_of(loop: scf.WhileOp) -> _Counter | None:
    condition, body = _condition(loop), loop.after_region.block
    test = condition.condition.owner
    if not isinstance(test, arith.CmpiOp) or body.last_op is None:
        return None
    predicate = arith.CMPI_COMPARISON_OPERATIONS[test.predicate.value.data]
    relation, side, limit = predicate[-2:], test.lhs, _constant(test.rhs)
    if limit is None:
        relation, side, limit = _MIRRORED[relation], test.rhs, _constant(test.lhs)
    is_widened = isinstance(side.owner, arith.ExtSIOp | arith.ExtUIOp)
    variable = side.owner.operands[0] if is_widened and isinstance(side.owner, Operation) else side
    if limit is None or not isinstance(variable, BlockArgument):
        return None
    if variable.block is not condition.parent or condition.args[variable.index] is not variable:
        return None
    own, step = body.args[variable.index], None
    update = _uncast(body.last_op.operands[variable.index], _width(own)).owner
    if isinstance(update, arith.AddiOp | arith.SubiOp) and _uncast(update.lhs, _width(own)) is own:
        step = _uncast(update.rhs, 0) if _constant(update.rhs) is None else update.rhs
        step = None if loop.is_ancestor(step.owner) else step
    return _Counter(
        _width(own),
        isinstance(side.owner, arith.ExtSIOp),
        IntType(_width(side), predicate[0] == "s"),
        relation,
        limit,
        loop.arguments[variable.index],
        step,
        isinstance(update, arith.SubiOp),
    )


def _is_multiple(value: SSAValue, factor: SSAValue) -> bool:
    value, number, known = _uncast(value, 32), _constant(factor), _constant(value)
    if value is factor or number == 1 or (number and known is not None and known % number == 0):
        return True
    op = value.owner
    if isinstance(op, arith.AddiOp | arith.SubiOp | arith.MuliOp):
        sides = (_is_multiple(each, factor) for each in op.operands)
        return any(sides) if isinstance(op, arith.MuliOp) else all(sides)
    mask = _constant(op.rhs) if isinstance(op, arith.AndIOp) else None
    shift = _constant(op.rhs) if isinstance(op, arith.ShLIOp) else None
    power = mask & -mask if mask else 1 << shift % 64 if shift else 1
    return known == 0 or bool(number and power % number == 0)


def _constant(value: SSAValue) -> int | None:
    known = value.owner.value if isinstance(value.owner, arith.ConstantOp) else None
    return known.value.data if isinstance(known, IntegerAttr) else None


def _width(value: SSAValue) -> int:
    kind = value.type
    return kind.bitwidth if isinstance(kind, IntegerType) else 64


def _uncast(value: SSAValue, width: int) -> SSAValue:
    """Looks through the casts that keep this many low bits."""
    while isinstance(value.owner, _CASTS) and _width(value.owner.operands[0]) >= width:
        value = value.owner.operands[0]
    return value
