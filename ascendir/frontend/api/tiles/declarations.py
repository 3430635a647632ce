"""The C++ declarations of PTO's tile ops and their options, generated from the dialect's rows."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from ascendir.dialects.pto import TILE_OPS
from ascendir.dialects.target import Pipe

MNEMONICS = {
    mnemonic.upper().replace(".", "_"): mnemonic
    for mnemonic in TILE_OPS
    if mnemonic not in ("tget_scale_addr", "tsetval")
    and not mnemonic.endswith(("mx.acc", "mx.bias"))
} | {
    "TFILLPAD_INPLACE": "tfillpad",
    "TEXTRACT_FP": "textract",
    "TINSERT_FP": "tinsert",
    "TSTORE_FP": "tstore",
    "TMOV_FP": "tmov",
}
"""By the name of the C++ function."""


class Option(NamedTuple):
    attribute: str | None
    """None if the op's operands say the same."""
    members: str
    """In the order of their values, each with the attribute's keyword. A dash skips a value."""

    def keyword(self, value: int) -> str | None:
        members = self.members.split()
        return members[value].partition(":")[2] or None if 0 <= value < len(members) else None


def _titled(attribute: str, names: str) -> Option:
    return Option(attribute, " ".join(f"{each}:{each.lower()}" for each in names.split()))


_PHASES = "Unspecified,Unknown:unspecified - Partial:partial Final:final"
_PATTERNS = "P0101 P1010 P0001 P0010 P0100 P1000 P1111"
_ROUND_MODES = "NONE RINT ROUND FLOOR CEIL TRUNC ODD"
OPTIONS = {
    "AccPhase": Option("accPhase", _PHASES),
    "STPhase": Option("stPhase", _PHASES),
    "AtomicType": Option("atomicType", "AtomicNone:atomic_none AtomicAdd:atomic_add"),
    "ReluPreMode": Option("reluPreMode", "NoRelu:no_relu NormalRelu:normal_relu"),
    "AccToVecMode": Option(
        "accToVecMode",
        "SingleModeVec0:single_mode_vec0 SingleModeVec1:single_mode_vec1 "
        "DualModeSplitM:dual_mode_split_m DualModeSplitN:dual_mode_split_n",
    ),
    "RoundMode": Option("rmode", " ".join(f"CAST_{m}:{m}" for m in _ROUND_MODES.split())),
    "SaturationMode": Option("sat_mode", "ON:ON OFF:OFF"),
    "MaskPattern": Option("maskPattern", "- " + " ".join(f"{p}:{p}" for p in _PATTERNS.split())),
    "GatherAxis": Option("axis", "GATHER_ROW:row GATHER_COL:col"),
    "ScatterAxis": Option("axis", "SCATTER_ROW:row SCATTER_COL:col"),
    "QuantType": Option("quant_type", "- - INT8_SYM:INT8_SYM INT8_ASYM:INT8_ASYM"),
    "TInsertMode": Option("tinsertMode", "- - SPLIT2:split2 SPLIT4:split4"),
    "TFillPadMode": Option(None, "Normal InPlace Expand"),
    "CmpMode": _titled("cmpMode", "EQ NE LT LE GT GE"),
    "Coalesce": _titled("coalesce", "Row Elem"),
    "GatherOOB": _titled("gatherOob", "Undefined Clamp Wrap Zero"),
    "ScatterOOB": _titled("scatterOob", "Undefined Skip Clamp Wrap"),
    "ScatterAtomicOp": _titled("scatterAtomicOp", "None Add Max Min"),
    "ScatterConflict": _titled("scatterConflict", "Last Default"),
    **{
        f"{name}Algorithm": Option("precisionType", "DEFAULT:default HIGH_PRECISION:high_precision")
        for name in "Div Exp Fmod FmodS Log Pow Recip Rem RemS Rsqrt Sqrt".split()
    },
}
"""By the name of the C++ enumeration."""

_EVENTS = {
    Pipe.S: "SCALAR TRESHAPE TCI",
    Pipe.V: "VECTOR TMOV_V2V TFILLPAD_VEC MGATHER_VEC MSCATTER TEXPANDS TSCATTER",
    Pipe.M: "TMATMUL TGEMV",
    Pipe.MTE1: "TMOV_M2B TMOV_M2L TMOV_M2R TEXTRACT_M2LR",
    Pipe.MTE2: "TLOAD TPREFETCH TEXPANDS_MAT TFILLPAD_MAT MGATHER_MAT",
    Pipe.MTE3: "TSTORE_VEC TSTORE_MAT",
    Pipe.FIX: "TSTORE_ACC TMOV_V2M TEXTRACT_V2M TMOV_M2S TMOV_A2V TMOV_A2M TEXTRACT_A2M "
    "TINSERT_A2M",
}
"""The members of `Op`, besides the ops that always run on V."""

_TEMPLATES = [(0, count) for count in range(7)] + [(1, count) for count in range(1, 4)]
"""How many values and then types may stand before the rest of a call's template arguments."""


def _enumeration(name: str, option: Option) -> str:
    members = (
        f"{alias} = {value}"
        for value, member in enumerate(option.members.split())
        for alias in member.partition(":")[0].split(",")
        if member != "-"
    )
    return f"enum class {name} : uint8_t {{{', '.join(members)}}};\n"


def _overloads(name: str) -> Iterator[str]:
    """The types that an author names are those of the arguments, so they are left unused."""
    for values, types in _TEMPLATES:
        header = "auto First, " * values + "class, " * types
        options = f"{values} + sizeof...(V), {'First, ' * values}V..."
        yield (
            f"template <{header}auto... V, class... A> inline RecordEvent {name}(A&&... a) "
            f'{{ (__await(a), ...); __tile_op("{name}", {options}, a...); '
            "__AFTER_OP return {}; }\n"
        )


def tile_declarations(words: Collection[str]) -> dict[str, str]:
    """The generated headers, by their names."""
    enumerations = (_enumeration(name, each) for name, each in OPTIONS.items())
    calls = (text for name in MNEMONICS if name in words for text in _overloads(name))
    on_v = [name for name, mnemonic in MNEMONICS.items() if TILE_OPS[mnemonic].ROW.pipe is Pipe.V]
    pipes = dict.fromkeys(on_v, Pipe.V) | {
        n: p for p, each in _EVENTS.items() for n in each.split()
    }
    events = (f"{name} = {n} << 4 | PIPE_{pipe}" for n, (name, pipe) in enumerate(pipes.items()))
    return {
        "generated_tile_ops.h": "".join((*enumerations, *calls)),
        "generated_tile_events.h": f"enum class Op : uint16_t {{{', '.join(events)}}};",
    }
