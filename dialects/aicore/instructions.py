"""Instructions: the ops that a pipe executes on memory."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import ClassVar, Self

from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr, StringAttr, UnitAttr, i32
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    irdl_op_definition,
    operand_def,
    opt_attr_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import NoTerminator, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from ascendir.dialects.aicore.attributes import PipeAttr, ViewType, pipe_attr
from ascendir.dialects.aicore.overlap import OVERLAP, OverlapRule, Sharing, parse_rules, spell_rules
from ascendir.dialects.aicore.sync import own_pipe
from ascendir.dialects.aicore.syntax import CoreOp, parse_defined_value, parse_pipe
from ascendir.dialects.construction import Value, type_of
from ascendir.dialects.interfaces import AccessesMemory, Effects, OnPipe, ScalarLoad, accesses
from ascendir.dialects.target import Pipe

ORDERS_NOTHING = "orders_nothing"
"""On a flag that stands for the wait for a register. The checker credits it with no order."""
UNFINISHED = "unfinished"
"""On an instruction that stands for the rest of an earlier one, and so needs no order of its own.

It is false if the checker cannot count the waits that end it, and its races are then only possible.
"""

CLAIM = "claim"
"""An operation that takes over a queue's slot, which another core filled on a credit."""
INSTANT = "instant"
"""Marks a claim that holds up nothing later. PTOAS's own rule is that it does, as a write on S."""
ANNOUNCE = "announce"
"""An operation that tells others that earlier stores are done. It holds up nothing later."""
COUNT_ARRIVAL = "count_arrival"
REMOTE = "remote"

_SELECTING = ("select", "where", "scatter", "partial", "concat", "merge")
_REORDERING = ("gather", "sort", "compress", "transpose")
_CLAUSES = ("ins", "outs", "scratch")
_Head = tuple[Pipe, str, list[SSAValue], list[SSAValue], list[SSAValue], Mapping[str, Attribute]]


@cache
def _segment_sizes(*sizes: int) -> DenseArrayBase:
    return DenseArrayBase.from_list(i32, sizes)


class _AccessesViews(AccessesMemory):
    @classmethod
    def get_effects(cls, op: Operation) -> Effects:
        assert isinstance(op, Instruction)
        views = (value for value in op.ins if isinstance(value.type, ViewType))
        return accesses(views, (*op.outs, *op.scratch))


class Instruction(CoreOp):
    """`aicore.vector V add ins(%a, %b) outs(%c) scratch(%tmp) {attributes}`.

    It reads the views among `ins`, where scalars may stand too, writes its result to `outs` and
    leaves `scratch` undefined. Attributes choose a variant of the operation, such as a round mode.
    """

    PIPES: ClassVar[tuple[Pipe, ...]]

    ins = var_operand_def()
    outs = var_operand_def(ViewType)
    scratch = var_operand_def(ViewType)
    pipe = prop_def(PipeAttr)
    operation = prop_def(StringAttr)

    may_use_scalar_flags = opt_attr_def(UnitAttr)
    """Some paths of the library routine hand over between V and S, on id 0."""

    TRAITS: ClassVar = (_AccessesViews(), OnPipe(own_pipe))
    traits = traits_def(*TRAITS)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def __init__(
        self,
        pipe: Pipe,
        operation: str,
        ins: Sequence[Value],
        outs: Sequence[Value],
        scratch: Sequence[Value] = (),
        attributes: Mapping[str, Attribute] | None = None,
        *,
        results: Sequence[Attribute] = (),
        regions: Sequence[Region] = (),
    ) -> None:
        if not operation.isidentifier():
            raise ValueError(f"{operation!r} is not the name of an operation")
        self._assemble(
            [*ins, *outs, *scratch],
            results,
            properties={
                "pipe": pipe_attr(pipe),
                "operation": StringAttr(operation),
                "operandSegmentSizes": _segment_sizes(len(ins), len(outs), len(scratch)),
            },
            attributes=attributes or {},
            regions=regions,
        )

    @property
    def options(self) -> dict[str, str | int]:
        """Its attributes as plain values. One without a value is 1."""
        texts = {k: v.data for k, v in self.attributes.items() if isinstance(v, StringAttr)}
        numbers = {k: v.value.data for k, v in self.attributes.items() if isa(v, IntegerAttr)}
        return {**dict.fromkeys(self.attributes, 1), **texts, **numbers}

    @property
    def is_claim(self) -> bool:
        return self.operation.data == CLAIM

    @property
    def is_announcement(self) -> bool:
        return self.operation.data == ANNOUNCE

    @property
    def moves_no_data(self) -> bool:
        """It stands for what the signals beside it do."""
        return self.operation.data in (CLAIM, ANNOUNCE, COUNT_ARRIVAL)

    @property
    def may_ignore_an_input(self) -> bool:
        return self.operation.data.startswith(_SELECTING)

    @property
    def reorders_elements(self) -> bool:
        return self.operation.data.startswith(_REORDERING)

    @property
    def stores_through_cache(self) -> bool:
        """What it writes to GM stays in the scalar cache, as with `aicore.store`."""
        return self.pipe.data is Pipe.S and self.operation.data == "scatter_table"

    @property
    def overlap_rules(self) -> tuple[OverlapRule, ...]:
        text = self.attributes.get(OVERLAP)
        return parse_rules(text.data) if isinstance(text, StringAttr) else ()

    def limit_overlap(
        self, sharing: Sharing, written: tuple[str, SSAValue], other: tuple[str, SSAValue]
    ) -> None:
        """Each is one of its views, with the name that findings give it."""
        places = list(self.operands)
        rule = OverlapRule(
            sharing, places.index(written[1]), written[0], places.index(other[1]), other[0]
        )
        if rule not in self.overlap_rules:
            self.attributes[OVERLAP] = StringAttr(spell_rules([*self.overlap_rules, rule]))

    def verify_(self) -> None:
        if self.pipe.data not in self.PIPES:
            raise VerifyException(f"it runs on {' or '.join(self.PIPES)}, not on {self.pipe.data}")
        try:
            places = [place for rule in self.overlap_rules for place in (rule.written, rule.other)]
        except ValueError as error:
            raise VerifyException(f"in its {OVERLAP}, {error}") from None
        for place in places:
            if place >= len(self.operands) or not isinstance(self.operands[place].type, ViewType):
                raise VerifyException(f"its {OVERLAP} names operand {place}, which is no view")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls(*cls.parse_head(parser))

    @staticmethod
    def parse_head(parser: Parser) -> _Head:
        def clause(keyword: str) -> list[SSAValue]:
            if not parser.parse_optional_keyword(keyword):
                return []
            return parser.parse_comma_separated_list(
                parser.Delimiter.PAREN, lambda: parse_defined_value(parser)
            )

        pipe, operation = parse_pipe(parser), parser.parse_identifier()
        ins, outs, scratch = map(clause, _CLAUSES)
        return pipe, operation, ins, outs, scratch, parser.parse_optional_attr_dict()

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.pipe.data} {self.operation.data}")
        for keyword, operands in zip(_CLAUSES, (self.ins, self.outs, self.scratch), strict=True):
            if operands:
                printer.print_string(f" {keyword}")
                printer.print_operands(operands)
        printer.print_op_attributes(self.attributes)


def is_remote(op: Operation) -> bool:
    """Whether it is an instruction that reaches another device."""
    return REMOTE in op.attributes


@irdl_op_definition
class CopyOp(Instruction):
    """Moves data between memories."""

    name = "aicore.copy"
    PIPES: ClassVar[tuple[Pipe, ...]] = (Pipe.MTE1, Pipe.MTE2, Pipe.MTE3, Pipe.FIX, Pipe.SERVER)


@irdl_op_definition
class VectorOp(Instruction):
    name = "aicore.vector"
    PIPES: ClassVar[tuple[Pipe, ...]] = (Pipe.V,)


@irdl_op_definition
class CubeOp(Instruction):
    """A matrix product. It accumulates if its result is among its inputs."""

    name = "aicore.cube"
    PIPES: ClassVar[tuple[Pipe, ...]] = (Pipe.M,)


@irdl_op_definition
class ScalarOp(Instruction):
    """Work on whole views that the scalar unit does itself."""

    name = "aicore.scalar"
    PIPES: ClassVar[tuple[Pipe, ...]] = (Pipe.S,)


@irdl_op_definition
class LoadOp(CoreOp):
    """The scalar unit reads a view of one element."""

    name = "aicore.load"

    view = operand_def(ViewType)
    result = result_def()

    traits = traits_def(ScalarLoad(), OnPipe(Pipe.S))
    assembly_format = "$view attr-dict `:` type($view) `->` type($result)"

    def __init__(self, view: Value, result_type: Attribute | None = None) -> None:
        self._assemble([view], [result_type or type_of(view, ViewType).element])


@irdl_op_definition
class StoreOp(CoreOp):
    """The scalar unit writes a view of one element."""

    name = "aicore.store"

    value = operand_def()
    view = operand_def(ViewType)

    traits = traits_def(AccessesMemory(), OnPipe(Pipe.S))
    assembly_format = "$value `,` $view attr-dict `:` type($value) `->` type($view)"

    def __init__(self, value: Value, view: Value) -> None:
        self._assemble([value, view])


@irdl_op_definition
class SealedOp(CoreOp):
    """The steps of one library call. Nothing can be inserted between them."""

    name = "aicore.sealed"

    body = region_def("single_block")

    traits = traits_def(RecursiveMemoryEffect(), NoTerminator())
    assembly_format = "$body attr-dict"

    def __init__(self, ops: Sequence[Operation] = ()) -> None:
        self._assemble(regions=[Region(Block(ops))])
