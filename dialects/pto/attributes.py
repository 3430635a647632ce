"""PTO's attributes. Nearly all of them are one keyword out of a fixed set."""

import re
from typing import ClassVar, Self

from xdsl.ir import Attribute, Data, SpacedOpaqueSyntaxAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ascendir.dialects.target import Core, Pipe, Space

SPACES = {
    "gm": Space.GM,
    "vec": Space.UB,
    "mat": Space.L1,
    "left": Space.L0A,
    "right": Space.L0B,
    "acc": Space.L0C,
    "bias": Space.BIAS,
    "scaling": Space.FIXPIPE,
}
SPACE_NAMES = {space: name for name, space in SPACES.items()}

_PIPES = {f"PIPE_{pipe}": pipe for pipe in Pipe if pipe is not Pipe.SERVER}
_UNMODELLED_PIPES = (
    "PIPE_MTE4 PIPE_MTE5 PIPE_V2 PIPE_NUM PIPE_UNASSIGNED "
    "VIRTUAL_PIPE_MTE2_L1A VIRTUAL_PIPE_MTE2_L1B"
)
_OP_KIND_PIPES = {
    "TLOAD": Pipe.MTE2,
    "TSTORE_ACC": Pipe.FIX,
    "TSTORE_VEC": Pipe.MTE3,
    "TMOV_M2L": Pipe.MTE1,
    "TMOV_M2S": Pipe.FIX,
    "TMOV_M2B": Pipe.MTE1,
    "TMOV_M2V": Pipe.V,
    "TMOV_V2M": Pipe.FIX,
    "TMATMUL": Pipe.M,
    "TVEC": Pipe.V,
    "TVECWAIT_EVENT": Pipe.V,
}


class KeywordAttr(Data[str]):
    """`#pto.NAME<keyword>`, or `#pto<NAME keyword>` if it is a `SpacedOpaqueSyntaxAttribute`."""

    KEYWORDS: ClassVar[tuple[str, ...]]

    def verify(self) -> None:
        if self.data not in self.KEYWORDS:
            raise VerifyException(
                f"'{self.data}' is not a {self.name}: write one of {', '.join(self.KEYWORDS)}"
            )

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        if issubclass(cls, SpacedOpaqueSyntaxAttribute):
            return parser.parse_identifier()
        with parser.in_angle_brackets():
            return parser.parse_identifier()

    def print_parameter(self, printer: Printer) -> None:
        spaced = isinstance(self, SpacedOpaqueSyntaxAttribute)
        printer.print_string(self.data if spaced else f"<{self.data}>")


@irdl_attr_definition
class AddressSpaceAttr(KeywordAttr):
    name = "pto.address_space"
    KEYWORDS = tuple(SPACES)

    def __init__(self, space: Space | str) -> None:
        super().__init__(SPACE_NAMES.get(space, space) if isinstance(space, Space) else space)

    @property
    def space(self) -> Space:
        return SPACES[self.data]


@irdl_attr_definition
class KernelKindAttr(KeywordAttr):
    name = "pto.kernel_kind"
    KEYWORDS = tuple(core.value for core in Core)

    def __init__(self, core: Core | str) -> None:
        super().__init__(str(core))

    @property
    def core(self) -> Core:
        return Core(self.data)


@irdl_attr_definition
class PipeAttr(KeywordAttr):
    name = "pto.pipe"
    KEYWORDS = (*_PIPES, *_UNMODELLED_PIPES.split())

    def __init__(self, pipe: Pipe | str) -> None:
        super().__init__(f"PIPE_{pipe}" if isinstance(pipe, Pipe) else pipe)

    @classmethod
    def of(cls, pipe: Pipe) -> Self:
        return cls(pipe)

    @property
    def pipe(self) -> Pipe | None:
        """None for a pipe that PTO names and no chip of ours has."""
        return _PIPES.get(self.data)


@irdl_attr_definition
class EventAttr(KeywordAttr):
    """Any id is well formed. How many there are is for the checker to say."""

    name = "pto.event"

    def __init__(self, event_id: int | str) -> None:
        super().__init__(event_id if isinstance(event_id, str) else f"EVENT_ID{event_id}")

    def verify(self) -> None:
        if not re.fullmatch(r"EVENT_ID[0-9]{1,9}", self.data):
            raise VerifyException(f"'{self.data}' is not an event: write EVENT_ID0 to EVENT_ID7")

    @property
    def id(self) -> int:
        return int(self.data.removeprefix("EVENT_ID"))


class OpKindAttr(KeywordAttr):
    """Names a pipe by a kind of op that runs on it."""

    KEYWORDS = tuple(_OP_KIND_PIPES)

    @property
    def pipe(self) -> Pipe:
        return _OP_KIND_PIPES[self.data]


@irdl_attr_definition
class PipeEventTypeAttr(OpKindAttr):
    name = "pto.pipe_event_type"


@irdl_attr_definition
class SyncOpTypeAttr(OpKindAttr):
    name = "pto.sync_op_type"


@irdl_attr_definition
class LayoutAttr(KeywordAttr):
    name = "pto.layout"
    KEYWORDS = ("nd", "dn", "nz", "mx_a_zz", "mx_b_nn")


@irdl_attr_definition
class FenceScopeAttr(KeywordAttr):
    name = "pto.fence_scope"
    KEYWORDS = ("local_memory", "gm", "all")


@irdl_attr_definition
class SyncAllModeAttr(KeywordAttr):
    name = "pto.sync_all_mode"
    KEYWORDS = ("hard", "soft")


@irdl_attr_definition
class SyncCoreTypeAttr(KeywordAttr):
    name = "pto.sync_core_type"
    KEYWORDS = ("aiv_only", "aic_only", "mix")


@irdl_attr_definition
class AtomicTypeAttr(KeywordAttr, SpacedOpaqueSyntaxAttribute):
    name = "pto.atomic_type"
    KEYWORDS = ("atomic_none", "atomic_add")


@irdl_attr_definition
class PadModeAttr(KeywordAttr):
    name = "pto.padmode"
    KEYWORDS = ("PadNull", "PadFirstElem", "PadValue")


@irdl_attr_definition
class NotifyOpAttr(KeywordAttr, SpacedOpaqueSyntaxAttribute):
    name = "pto.notify_op"
    KEYWORDS = ("atomic_add", "set")


@irdl_attr_definition
class ReduceOpAttr(KeywordAttr, SpacedOpaqueSyntaxAttribute):
    name = "pto.reduce_op"
    KEYWORDS = ("sum", "max", "min")


@irdl_attr_definition
class WaitCmpAttr(KeywordAttr, SpacedOpaqueSyntaxAttribute):
    name = "pto.wait_cmp"
    KEYWORDS = ("eq", "ne", "gt", "ge", "lt", "le")


@irdl_attr_definition
class AccPushEpilogueAttr(Data[tuple[str, ...]]):
    """The layout, quantization and ReLU that the FIX pipe applies to a pushed accumulator."""

    name = "pto.acc_push_epilogue"
    KEYS: ClassVar = ("layout", "quant", "relu")

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[str, ...]:
        values: list[str] = []
        with parser.in_angle_brackets():
            for key in cls.KEYS:
                if values:
                    parser.parse_punctuation(",")
                parser.parse_keyword(key)
                parser.parse_punctuation("=")
                values.append(parser.parse_identifier())
        return tuple(values)

    def print_parameter(self, printer: Printer) -> None:
        pairs = (f"{key} = {value}" for key, value in zip(self.KEYS, self.data, strict=True))
        printer.print_string(f"<{', '.join(pairs)}>")


def _define(name: str, keywords: str, *syntax: type[Attribute]) -> type[KeywordAttr]:
    fields = {"name": f"pto.{name}", "KEYWORDS": tuple(keywords.split())}
    class_name = name.title().replace("_", "") + "Attr"
    return irdl_attr_definition(type(class_name, (KeywordAttr, *syntax), fields))


_SPACED = SpacedOpaqueSyntaxAttribute

ATTRIBUTES: tuple[type[Attribute], ...] = (
    AccPushEpilogueAttr,
    AddressSpaceAttr,
    AtomicTypeAttr,
    EventAttr,
    FenceScopeAttr,
    KernelKindAttr,
    LayoutAttr,
    NotifyOpAttr,
    PadModeAttr,
    PipeAttr,
    PipeEventTypeAttr,
    ReduceOpAttr,
    SyncAllModeAttr,
    SyncCoreTypeAttr,
    SyncOpTypeAttr,
    WaitCmpAttr,
    # Options of tile ops, which `TileOp.option` reads by keyword.
    _define(
        "acc_to_vec_mode", "single_mode_vec0 single_mode_vec1 dual_mode_split_m dual_mode_split_n"
    ),
    _define("mask_pattern", "P0101 P1010 P0001 P0010 P0100 P1000 P1111"),
    _define("pad_value", "null zero max min"),
    _define("acc_phase", "unspecified partial final", _SPACED),
    _define("st_phase", "unspecified partial final", _SPACED),
    _define("cmp", "eq ne lt le gt ge", _SPACED),
    _define("relu_pre_mode", "no_relu normal_relu scalar_relu vector_relu pwl", _SPACED),
    _define("round_mode", "NONE RINT ROUND FLOOR CEIL TRUNC ODD CAST_RINT", _SPACED),
    _define("saturation_mode", "ON OFF", _SPACED),
    _define("tinsert_mode", "split2 split4"),
    _define("coalesce", "row elem", _SPACED),
    _define("gather_oob", "undefined clamp wrap zero", _SPACED),
    _define("scatter_oob", "undefined skip clamp wrap", _SPACED),
    _define("scatter_atomic_op", "none add max min", _SPACED),
    _define("scatter_conflict", "default last", _SPACED),
    _define("print_format", "width8_precision4 width8_precision2 width10_precision6", _SPACED),
    _define("quant_type", "INT8_SYM INT8_ASYM MXFP8 MXFP4_E2M1", _SPACED),
    _define("quant_scale_alg", "ocp nv", _SPACED),
    _define("mx_group_axis", "axis0 axis1", _SPACED),
    _define("vec_store_mode", "nd nz", _SPACED),
    *(
        _define(f"{function}_precision", "default high_precision", _SPACED)
        for function in ("div", "exp", "fmod", "log", "pow", "recip", "rem", "rsqrt", "sqrt")
    ),
)
