"""A group of ops that PTOAS may fuse into one loop. It means what its ops mean."""

from collections.abc import Sequence
from typing import Self

from xdsl.ir import Attribute, Block, Region
from xdsl.irdl import irdl_op_definition, region_def, traits_def, var_operand_def, var_result_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent, IsTerminator, Pure, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from ascendir.dialects.construction import Value
from ascendir.dialects.pto.syntax import PTOOp


@irdl_op_definition
class FusionRegionOp(PTOOp):
    name = "pto.fusion_region"
    outputs = var_result_def()
    body = region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect())

    def __init__(self, result_types: Sequence[Attribute] = (), body: Region | None = None) -> None:
        super().__init__(
            result_types=[result_types], regions=[Region(Block()) if body is None else body]
        )

    def verify_(self) -> None:
        end = self.body.block.last_op
        if not isinstance(end, YieldOp) or end.operand_types != self.result_types:
            raise VerifyException("the region must end with a pto.yield of its results")
        if self.body.block.args:
            raise VerifyException("the region takes no arguments")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        body, attributes = parser.parse_region(), parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        types = parser.parse_optional_undelimited_comma_separated_list(
            parser.parse_optional_type, parser.parse_type
        )
        return cls.create(regions=[body], attributes=attributes, result_types=types or ())

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_region(self.body)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : " if self.results else " :")
        printer.print_list(self.result_types, printer.print_attribute)


@irdl_op_definition
class YieldOp(PTOOp):
    name = "pto.yield"
    values = var_operand_def()
    traits = traits_def(Pure(), IsTerminator(), HasParent(FusionRegionOp))

    def __init__(self, *values: Value) -> None:
        super().__init__(operands=[values])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, names = parser.pos, parser.parse_op_args_list()
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        values = parser.resolve_operands(names, parser.parse_function_type().inputs.data, start)
        return cls.create(operands=values, attributes=attributes)

    def print(self, printer: Printer) -> None:
        printer.print_operands(self.values)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_operation_type(self)
