"""Ops that depend on which core runs them."""

from typing import ClassVar, Self

from xdsl.dialects.builtin import i64
from xdsl.ir import Block, Operation, Region
from xdsl.irdl import irdl_op_definition, region_def, result_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import NoTerminator, Pure

from ascendir.dialects.interfaces import SideEffect
from ascendir.dialects.pto.attributes import KernelKindAttr
from ascendir.dialects.pto.syntax import PTOOp
from ascendir.dialects.target import Core


class SectionOp(PTOOp):
    """Code that only one kind of core runs."""

    CORE: ClassVar[Core]
    body = region_def("single_block")
    # Even an empty one says that the kernel has cores of its kind.
    traits = traits_def(SideEffect(), NoTerminator())

    def __init__(self, body: Region | None = None) -> None:
        super().__init__(regions=[Region(Block()) if body is None else body])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        body = parser.parse_region()
        if not body.blocks:
            body.add_block(Block())
        return cls.create(regions=[body], attributes=parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_region(self.body, print_empty_block=False)
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class SectionCubeOp(SectionOp):
    name = "pto.section.cube"
    CORE: ClassVar[Core] = Core.CUBE


@irdl_op_definition
class SectionVectorOp(SectionOp):
    name = "pto.section.vector"
    CORE: ClassVar[Core] = Core.VECTOR


class LaunchValueOp(PTOOp):
    """A number that the launch fixes. A subblock is one of the vector cores of a block."""

    result = result_def(i64)
    traits = traits_def(Pure())
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        super().__init__(result_types=[i64])


@irdl_op_definition
class GetBlockIdxOp(LaunchValueOp):
    name = "pto.get_block_idx"


@irdl_op_definition
class GetBlockNumOp(LaunchValueOp):
    name = "pto.get_block_num"


@irdl_op_definition
class GetSubblockIdxOp(LaunchValueOp):
    name = "pto.get_subblock_idx"


@irdl_op_definition
class GetSubblockNumOp(LaunchValueOp):
    name = "pto.get_subblock_num"


def only_core(op: Operation) -> Core | None:
    """The kind of core that a section, function or module is kept to. The other kind skips it."""
    if isinstance(op, SectionOp):
        return op.CORE
    kind = op.attributes.get("pto.kernel_kind")
    return kind.core if isinstance(kind, KernelKindAttr) else None
