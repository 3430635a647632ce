"""The rows of calls that set or read a register of the vector unit, other than its mask."""

from ascendir.dialects.ascendc.row import Row
from ascendir.dialects.ascendc.vector.basic import SELECTED_IN_PLACE
from ascendir.dialects.ascendc.vector.forms import masked_forms, overload
from ascendir.dialects.ascendc.vector.limits import FLOATS, limited, only_before_a5
from ascendir.dialects.ascendc.vector.parameters import CMPMODE, SELMODE
from ascendir.dialects.interfaces import SideEffect

_BINARY = "repeatParams:binary_repeat_params"

RESULTS = tuple(
    Row(name, name, result="int", traits=(SideEffect(),))
    for name in ("get_acc_val", "get_max_min_cnt", "get_rsvd_cnt", "get_vms4_sr")
)
"""The compiler's intrinsics, which the API's functions unpack."""

COMPARISONS = limited(
    masked_forms(
        "Compare",
        "src0:local src1:local cmpMode",
        _BINARY,
        enums={"cmpMode": CMPMODE},
        name="compare_to_register",
    ),
    only_before_a5(FLOATS),
)

SELECTIONS = limited(
    (
        overload(
            "select_by_register",
            "Select",
            f"dst:local src0:local src1:local repeatTimes:int {_BINARY}",
            "_ selMode",
            {"selMode": SELMODE},
        ),
        overload(
            "select_scalar_by_register",
            "Select",
            f"dst:local selMask:local src0:local repeatTimes:int {_BINARY}",
            "_ _",
        ),
    ),
    only_before_a5(FLOATS),
    overlap=SELECTED_IN_PLACE,
)

ROWS = (
    *RESULTS,
    *COMPARISONS,
    *SELECTIONS,
    overload("get_cmp_mask", "GetCmpMask", "dst:local"),
    overload("set_cmp_mask", "SetCmpMask", "src:local"),
    Row("set_deqscale", "set_deqscale", "bits:int", traits=(SideEffect(),)),
    # For an intrinsic's operand that has values which the API's call lacks.
    Row("modelled_up_to", "__intrinsic_operand", "value:int limit:int", traits=(SideEffect(),)),
)
