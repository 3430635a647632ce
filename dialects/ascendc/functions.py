"""a5's vector functions, and their calls that touch memory. The rest are `aicore.intrinsic`s."""

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import i64
from xdsl.ir import Block, Region
from xdsl.irdl import irdl_op_definition, region_def, traits_def, var_operand_def
from xdsl.traits import NoTerminator
from xdsl.utils.exceptions import VerifyException

from ascendir.dialects.ascendc.row import Row
from ascendir.dialects.construction import ConstructedOp, Value
from ascendir.dialects.interfaces import OnPipe, SideEffect
from ascendir.dialects.target import Pipe


@irdl_op_definition
class VectorFunctionOp(ConstructedOp):
    """A register-level function, or with its three counts of threads a SIMT function."""

    name = "ascendc.vector_function"
    AUTHORS_NAME: ClassVar[str] = "the vector function"

    threads = var_operand_def(i64)
    body = region_def("single_block")

    traits = traits_def(SideEffect(), OnPipe(Pipe.V), NoTerminator())
    assembly_format = "(`threads` $threads^)? $body attr-dict"

    def __init__(self, body: Block, threads: Sequence[Value] = ()) -> None:
        super().__init__(operands=[threads], regions=[Region(body)])

    def verify_(self) -> None:
        if len(self.threads) not in (0, 3):
            raise VerifyException("it takes three counts of threads, or none")


_ACCESS = "tensor:local values:scalar*"

ROWS = (
    Row("register_load", "__RegisterLoad", _ACCESS, "int"),
    Row("register_store", "__RegisterStore", _ACCESS),
    Row("register_flush", "__RegisterFlush"),
    Row("require_primed", "__RequirePrimed", "address:int block:int"),
    Row("local_mem_bar", "__LocalMemBar"),
    Row("thread_atomic", "__ThreadAtomic", "tensor:tensor values:scalar*", "scalar"),
    Row("get_ar", "__GetAr", result="int", result_type=i64),
    Row("set_ar", "__SetAr", "value:int"),
)
