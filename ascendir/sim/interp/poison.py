"""Numbers that were never set. Arithmetic and moves pass them on, and any other use is reported.

Only the ops that such a number can reach look for one, so the others are no slower for it.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from xdsl.dialects import arith, scf
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.traits import IsTerminator

from ascendir.dialects.aicore import UndefinedOp
from ascendir.dialects.aicore.functions import is_register
from ascendir.dialects.value_flow import incoming_values
from ascendir.passes.diagnostics import Code, Note
from ascendir.sim.hardware.core import Core, Registers
from ascendir.sim.interp.scalars import ScalarFunction, scalar_function
from ascendir.sim.operations.call import OperandError
from ascendir.sim.results import Source


class Poison(NamedTuple):
    source: Source
    """Where the number was left unset."""
    value: int | float = 0
    """What a run goes on with."""


Number = int | float | Poison


def may_be_poison(function: FuncOp) -> set[SSAValue]:
    undefined = (op.result for op in function.walk() if isinstance(op, UndefinedOp))
    pending: list[SSAValue] = [each for each in undefined if not is_register(each.type)]
    targets: defaultdict[SSAValue, list[SSAValue]] = defaultdict(list)
    for op in function.body.walk() if pending else ():
        arguments = (arg for region in op.regions for block in region.blocks for arg in block.args)
        for target in (*op.results, *arguments) if op.regions else ():
            for value in incoming_values(target):
                targets[value].append(target)
    found: set[SSAValue] = set()
    while pending:
        if (value := pending.pop()) not in found:
            found.add(value)
            users = (use.operation for use in value.uses)
            pending += [*targets[value], *(op.results[0] for op in users if scalar_function(op))]
    return found


def needed(op: Operation) -> Sequence[SSAValue]:
    """The operands that it acts on, and does not just pass on."""
    if isinstance(op, scf.ForOp):
        return op.lb, op.ub, op.step
    if isinstance(op, scf.ConditionOp):
        return (op.condition,)
    passes_on = isinstance(op, scf.WhileOp) or op.has_trait(IsTerminator) or scalar_function(op)
    return () if passes_on else op.operands


def passing_on(op: Operation, function: ScalarFunction) -> Callable[..., Number]:
    def choose(condition: Number, if_true: Number, if_false: Number) -> Number:
        """The value that it does not choose spoils nothing."""
        if isinstance(condition, Poison):
            return compute(condition, if_true, if_false)
        return if_true if condition else if_false

    def compute(*operands: Number) -> Number:
        poison = next((each for each in operands if isinstance(each, Poison)), None)
        values = [each.value if isinstance(each, Poison) else each for each in operands]
        if poison is None:
            return function(*values)
        with suppress(OperandError):
            return Poison(poison.source, function(*values))
        return poison

    return choose if isinstance(op, arith.SelectOp) else compute


def reporting(places: Sequence[int], source: Source) -> Callable[[Registers], None]:
    def report(r: Registers) -> None:
        for place in places:
            if isinstance(poison := r[place], Poison):
                core: Core = r[0]
                core.machine.log.warn(
                    Code.UNDEFINED_DATA,
                    source,
                    "depends on a variable that was never set",
                    Note("it has no value after this statement", poison.source.position),
                    Note("set it on every path; the run goes on as if it were 0"),
                )
                r[place] = poison.value

    return report
