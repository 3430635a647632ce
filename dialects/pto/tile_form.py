"""The ways to write the operands of an `ins`/`outs` op, and what each operand is for."""

from dataclasses import dataclass
from enum import StrEnum

from xdsl.dialects.builtin import FixedBitwidthType, IndexType, IntegerType, VectorType
from xdsl.ir import SSAValue

from ascendir.dialects.pto.tile_type import TileBufType
from ascendir.dialects.pto.types import PartitionViewType, TensorViewType
from ascendir.dialects.target import Space


class Role(StrEnum):
    SOURCE = "tile"
    GLOBAL_SOURCE = "view"
    ACCUMULATOR = "accumulator tile"
    BIAS = "bias tile"
    EXPONENTS = "exponent tile"
    """One power of two for each 32 elements along the depth of a matrix product."""
    INDICES = "index tile"
    GLOBAL_INDICES = "index view"
    MASK = "mask tile"
    """One bit for each element."""
    FACTORS = "factor tile"
    ZERO_POINTS = "zero-point tile"
    SCALES = "scaling tile"
    """Per-channel factors that the FIX pipe reads as it quantizes."""
    TMP = "tmp tile"
    GLOBAL_TMP = "tmp view"
    SCALAR = "scalar"
    PRE_QUANT = "quantization integer"
    ROW = "row index"
    COL = "column index"
    OFFSET = "element index"
    DEST = "destination tile"
    PARTIAL_DEST = "partly written tile"
    """Some of its valid shape may keep what it held."""
    UPDATED = "updated tile"
    """A destination that the op reads first."""
    EXTRA_DEST = "further destination tile"
    GLOBAL_DEST = "destination view"
    COUNT_DEST = "count tile"
    """Receives the number of matches of a comparing gather."""
    MERGED_COUNTS = "count vector"
    """Receives, in a register, how much of each list a merge has used."""
    PAD_VALUE = "pad_value"
    LEFT_PADDING = "left_padding_num"
    RIGHT_PADDING = "right_padding_num"
    INIT_CONDITION = "init_condition"
    """These four follow a load under their names. PTOAS leaves them out of the code."""

    def accepts(self, value: SSAValue) -> bool:
        value_type = value.type
        if self is Role.SCALES:
            return isinstance(value_type, TileBufType) and value_type.space is Space.FIXPIPE
        return isinstance(value_type, _OPERAND_TYPES.get(self, TileBufType))


DESTS = (Role.DEST, Role.PARTIAL_DEST, Role.UPDATED, Role.GLOBAL_DEST)
"""An op has at most one operand in these roles."""

_VIEWS = (PartitionViewType, TensorViewType)
_OPERAND_TYPES: dict[Role, type | tuple[type, ...]] = {
    Role.GLOBAL_SOURCE: _VIEWS,
    Role.GLOBAL_INDICES: _VIEWS,
    Role.GLOBAL_TMP: _VIEWS,
    Role.GLOBAL_DEST: _VIEWS,
    Role.SCALAR: (FixedBitwidthType, IndexType),
    Role.PRE_QUANT: IntegerType,
    Role.ROW: IndexType,
    Role.COL: IndexType,
    Role.OFFSET: IndexType,
    Role.MERGED_COUNTS: VectorType,
    Role.PAD_VALUE: (FixedBitwidthType, IndexType),
    Role.LEFT_PADDING: IndexType,
    Role.RIGHT_PADDING: (FixedBitwidthType, IndexType),
    Role.INIT_CONDITION: (FixedBitwidthType, IndexType),
}

_IN_MEMORY = [role for role in Role if _OPERAND_TYPES.get(role, _VIEWS) is _VIEWS]
_OVERWRITTEN = (
    Role.DEST,
    Role.EXTRA_DEST,
    Role.GLOBAL_DEST,
    Role.COUNT_DEST,
    Role.TMP,
    Role.GLOBAL_TMP,
)
WRITTEN = (*_OVERWRITTEN, Role.PARTIAL_DEST, Role.UPDATED, Role.MERGED_COUNTS)
READ = tuple(role for role in _IN_MEMORY if role not in _OVERWRITTEN)
"""The roles of the operands whose contents matter to an op."""


@dataclass(frozen=True)
class Form:
    ins: tuple[Role, ...]
    outs: tuple[Role, ...] = (Role.DEST,)
    operation: str | None = None
    """What this form computes, if not what the op's row says."""
    clauses: tuple[str, ...] = ()
    """The last inputs stand apart, as in `%a : A fp %b : B`. This is what opens each."""
    inner_attributes: tuple[str, ...] = ()
    """Attributes that the form needs, written within `ins(...)`."""
    all_attributes_inside: bool = False
    says_no_tmp: bool = False
    named: tuple[Role, ...] = ()
    """Operands that follow the op as `name = %value : type`."""

    @property
    def roles(self) -> tuple[Role, ...]:
        return self.ins + self.outs + self.named

    @property
    def is_masked(self) -> bool:
        """Written as `ins(%a, {maskPattern = ...} : A, "row")`, with an optional axis."""
        return "maskPattern" in self.inner_attributes

    def __str__(self) -> str:
        ins = f"ins({', '.join(self.ins)})"
        return f"{ins} outs({', '.join(self.outs)})" if self.outs else ins
