"""The ops of a5's vector functions, which run as a whole on V.

A register-level function is an `aicore.sealed` with the attribute `vector_function`. Its registers
are wide integers, which each op cuts into lanes. A SIMT function is an `aicore.threads`.
"""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import ClassVar, Self

from xdsl.dialects.builtin import IntegerAttr, IntegerType, StringAttr, UnitAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import (
    attr_def,
    irdl_op_definition,
    opt_attr_def,
    opt_result_def,
    region_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import NoTerminator

from ascendir.dialects.aicore.instructions import Instruction, SealedOp
from ascendir.dialects.aicore.syntax import CoreOp
from ascendir.dialects.construction import Value
from ascendir.dialects.interfaces import SideEffect
from ascendir.dialects.target import Pipe

VECTOR_FUNCTION = "vector_function"
REGISTER_BYTES = MASK_BITS = 256
MASK = IntegerType(MASK_BITS)
MAX_THREADS, WARP = 2048, 32
EXTENT = "extent"
"""The intrinsic for a place or a count that only the threads decide."""


def is_register(kind: Attribute) -> bool:
    """A mask counts as one, and so does a pair."""
    return isinstance(kind, IntegerType) and kind.bitwidth >= MASK_BITS


def is_register_level(op: Operation) -> bool:
    return isinstance(op, SealedOp) and VECTOR_FUNCTION in op.attributes


def is_extent(op: object) -> bool:
    return isinstance(op, IntrinsicOp) and op.operation.data == EXTENT


class MemType(StrEnum):
    """The classes of access that a `LocalMemBar` orders, by the vendor's names."""

    VEC_STORE = "VEC_STORE"
    VEC_LOAD = "VEC_LOAD"
    SCALAR_STORE = "SCALAR_STORE"
    SCALAR_LOAD = "SCALAR_LOAD"
    VEC_ALL = "VEC_ALL"
    SCALAR_ALL = "SCALAR_ALL"

    @property
    def is_scalar(self) -> bool:
        return self.startswith("SCALAR")

    @property
    def is_store(self) -> bool:
        return self.endswith("STORE")

    def covers(self, other: "MemType") -> bool:
        return self is other or (self.endswith("ALL") and self.is_scalar == other.is_scalar)


@irdl_op_definition
class IntrinsicOp(CoreOp):
    """Arithmetic on registers, or a thread's own call. `types` names those of its lanes."""

    name = "aicore.intrinsic"

    arguments = var_operand_def()
    result = opt_result_def()
    operation = attr_def(StringAttr)
    types = attr_def(StringAttr)
    lanewise = opt_attr_def(UnitAttr)
    """Each part of its result comes from the same part of each register."""

    traits = traits_def(SideEffect())
    assembly_format = (
        "$operation $types `(` $arguments `)` attr-dict `:` functional-type($arguments, $result)"
    )

    def __init__(
        self, operation: str, types: str, arguments: Sequence[Value], result: Attribute | None
    ) -> None:
        attributes = {"operation": StringAttr(operation), "types": StringAttr(types)}
        self._assemble(arguments, [result] if result else [], attributes=attributes)


@irdl_op_definition
class AccessOp(Instruction):
    """A load, a store, an atomic or a memory barrier within a vector function.

    `register` numbers the variable that it loads or stores, and `held` the one in which an
    unaligned store keeps a partial block back.
    """

    name = "aicore.access"
    PIPES: ClassVar[tuple[Pipe, ...]] = (Pipe.V,)

    result = opt_result_def()

    @classmethod
    def of(
        cls,
        operation: str,
        ins: Sequence[Value],
        outs: Sequence[Value],
        attributes: Mapping[str, Attribute],
        result: Attribute | None = None,
    ) -> Self:
        return cls(Pipe.V, operation, ins, outs, (), attributes, results=[result] if result else [])

    def number(self, name: str) -> int | None:
        value = self.attributes.get(name)
        return value.value.data if isinstance(value, IntegerAttr) else None

    @property
    def barrier(self) -> tuple[MemType, MemType] | None:
        """Later accesses of the second class wait for earlier ones of the first."""
        source, target = self.attributes.get("source"), self.attributes.get("target")
        if isinstance(source, StringAttr) and isinstance(target, StringAttr):
            return MemType(source.data), MemType(target.data)
        return None

    @property
    def mem_type(self) -> MemType:
        unit = "SCALAR" if self.operation.data.endswith("scalar") else "VEC"
        return MemType(f"{unit}_{'STORE' if self.outs else 'LOAD'}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        head = cls.parse_head(parser)
        results = [parser.parse_type()] if parser.parse_optional_punctuation("->") else []
        return cls(*head, results=results)

    def print(self, printer: Printer) -> None:
        super().print(printer)
        for each in self.result_types:
            printer.print_string(" -> ")
            printer.print_attribute(each)


@irdl_op_definition
class ThreadsOp(Instruction):
    """Each of x by y by z threads runs the region. Its views bound what they may touch."""

    name = "aicore.threads"
    PIPES: ClassVar[tuple[Pipe, ...]] = (Pipe.V,)

    body = region_def("single_block")

    traits = traits_def(*Instruction.TRAITS, NoTerminator())

    @classmethod
    def of(cls, ins: Sequence[Value], outs: Sequence[Value], body: Block) -> Self:
        """`ins` begin with the three counts."""
        return cls(Pipe.V, "threads", ins, outs, regions=[Region(body)])

    @property
    def counts(self) -> Sequence[SSAValue]:
        return self.ins[:3]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        head = cls.parse_head(parser)
        parser.parse_keyword("each")
        return cls(*head, regions=[parser.parse_region()])

    def print(self, printer: Printer) -> None:
        super().print(printer)
        printer.print_string(" each ")
        printer.print_region(self.body)
