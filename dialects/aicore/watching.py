"""Words of GM through which any two cores hand over to each other, one of them spinning."""

from enum import StrEnum
from typing import NamedTuple

from xdsl.dialects.builtin import IndexType, StringAttr, UnitAttr, i64
from xdsl.irdl import (
    attr_def,
    irdl_op_definition,
    operand_def,
    opt_attr_def,
    result_def,
    traits_def,
)
from xdsl.utils.exceptions import VerifyException

from ascendir.dialects.aicore.attributes import PipeAttr, ViewType, pipe_attr
from ascendir.dialects.aicore.sync import own_pipe
from ascendir.dialects.aicore.syntax import CoreOp
from ascendir.dialects.construction import Value
from ascendir.dialects.interfaces import OnPipe, SideEffect, SignalsCores, WaitsForCores
from ascendir.dialects.target import Pipe

INDEX = IndexType()


class Until(StrEnum):
    EQUAL = "equal"
    NEWS = "news"
    """Another value is published, which the watch then takes: no second watch is let by for it."""
    AT_LEAST = "at_least"
    """For a word that counts. What follows is ordered after all publications so far."""
    ANY = "any"
    """It never holds issue, and the word may start as anything."""
    TEST = "test"
    """As `EQUAL`, for one iteration of a spin that the program writes itself."""


class HangWording(NamedTuple):
    """What a watch that never ends waits for, and why. `{number}` stands for its operand."""

    awaited: str
    taken: str
    """The word's value was taken, and nothing was published since."""
    unclaimed: str
    """No core has claimed the partner's key."""
    abandoned: str
    """The core that did, `{partner}`, has ended."""


@irdl_op_definition
class PublishOp(CoreOp):
    """Once the pipe's earlier ops are complete, shows watchers what a word of GM holds.

    With `counts`, it shows one more than they saw last, as an atomic add of 1 does. With
    `semaphore`, it ends a `set` or a `wait` that began with a watch, and has flipped the word.
    """

    name = "aicore.publish"

    view = operand_def(ViewType)
    pipe = attr_def(PipeAttr)
    counts = opt_attr_def(UnitAttr)
    semaphore = opt_attr_def(StringAttr)

    traits = traits_def(SignalsCores(), OnPipe(own_pipe))
    assembly_format = "$view attr-dict `:` type($view)"

    def __init__(self, pipe: Pipe, view: Value) -> None:
        self._assemble([view], attributes={"pipe": pipe_attr(pipe)})


@irdl_op_definition
class WatchOp(CoreOp):
    """Holds issue until a word's published value is as asked, and gives that value.

    What follows is ordered after the publication, and the word's line leaves the scalar cache.
    A watched word must start as zero.
    """

    name = "aicore.watch"

    view = operand_def(ViewType)
    value = operand_def(INDEX)
    partner = operand_def(i64)
    """The key that is claimed by the core that should publish."""
    number = operand_def(INDEX)
    result = result_def(INDEX)
    until = attr_def(StringAttr)
    awaited = attr_def(StringAttr)
    taken = attr_def(StringAttr)
    unclaimed = attr_def(StringAttr)
    abandoned = attr_def(StringAttr)
    semaphore = opt_attr_def(StringAttr)
    """It begins a `set`, which needs the word to be 0, or a `wait`, which needs it to be 1."""

    traits = traits_def(WaitsForCores(), OnPipe(Pipe.S))
    assembly_format = "$until $view `,` $value `,` $partner `,` $number attr-dict `:` type($view)"

    def __init__(
        self,
        until: Until,
        view: Value,
        value: Value,
        partner: Value,
        number: Value,
        wording: HangWording,
    ) -> None:
        texts = {"until": Until(until).value, **wording._asdict()}
        attributes = {key: StringAttr(text) for key, text in texts.items()}
        self._assemble([view, value, partner, number], [INDEX], attributes=attributes)

    @property
    def wording(self) -> HangWording:
        return HangWording(
            self.awaited.data, self.taken.data, self.unclaimed.data, self.abandoned.data
        )

    def verify_(self) -> None:
        if self.until.data not in list(Until):
            raise VerifyException(f"expected one of {', '.join(Until)}")


@irdl_op_definition
class ClaimOp(CoreOp):
    """Makes this core the partner that a key stands for. A second core's claim is a finding.

    In the problem, `{number}` stands for the operand and `{partner}` for the first core.
    """

    name = "aicore.claim"

    key = operand_def(i64)
    number = operand_def(INDEX)
    code = attr_def(StringAttr)
    problem = attr_def(StringAttr)
    hint = attr_def(StringAttr, attr_name="way_out")

    traits = traits_def(SideEffect())
    assembly_format = "$key `,` $number attr-dict"

    def __init__(self, key: Value, number: Value, code: str, problem: str, hint: str) -> None:
        texts = {"code": code, "problem": problem, "way_out": hint}
        self._assemble([key, number], attributes={k: StringAttr(v) for k, v in texts.items()})
