"""`arith` for all threads at once. A value that is the same in all of them has rank 0."""

from collections.abc import Callable

import numpy as np
from xdsl.dialects import arith, math
from xdsl.dialects.builtin import UnrealizedConversionCastOp
from xdsl.ir import Operation

from ascendir.dialects.ascendc.vector.parameters import RoundMode
from ascendir.sim.dtypes import dtype_of
from ascendir.sim.interp.functions.numbers import converted
from ascendir.sim.operations.call import Array

Formula = Callable[..., Array]


def _unsigned(values: Array) -> Array:
    return values.astype(f"u{values.itemsize}")


def _as_unsigned(formula: Formula) -> Formula:
    def compute(*operands: Array) -> Array:
        return formula(*map(_unsigned, operands))

    return compute


def _divide(a: Array, b: Array) -> Array:
    return (a - np.fmod(a, b)) // b


def _ceil_divide(a: Array, b: Array) -> Array:
    return -(-a // b)


_ORDERS: dict[str, Formula] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
_FORMULAS: dict[type[Operation], Formula] = {
    **dict.fromkeys((arith.AddiOp, arith.AddfOp), np.add),
    **dict.fromkeys((arith.SubiOp, arith.SubfOp), np.subtract),
    **dict.fromkeys((arith.MuliOp, arith.MulfOp), np.multiply),
    **dict.fromkeys((arith.MaxSIOp, arith.MaximumfOp), np.maximum),
    **dict.fromkeys((arith.MinSIOp, arith.MinimumfOp), np.minimum),
    **dict.fromkeys((arith.ExtSIOp, arith.TruncIOp, arith.IndexCastOp), np.asarray),
    **dict.fromkeys((arith.ExtFOp, arith.TruncFOp, arith.SIToFPOp), np.asarray),
    **dict.fromkeys((arith.ExtUIOp, arith.UIToFPOp), _unsigned),
    arith.DivfOp: np.divide,
    arith.NegfOp: np.negative,
    arith.AndIOp: np.bitwise_and,
    arith.OrIOp: np.bitwise_or,
    arith.XOrIOp: np.bitwise_xor,
    arith.DivSIOp: _divide,
    arith.RemSIOp: np.fmod,
    arith.FloorDivSIOp: np.floor_divide,
    arith.CeilDivSIOp: _ceil_divide,
    arith.ShRSIOp: np.right_shift,
    arith.DivUIOp: _as_unsigned(np.floor_divide),
    arith.RemUIOp: _as_unsigned(np.remainder),
    arith.MaxUIOp: _as_unsigned(np.maximum),
    arith.MinUIOp: _as_unsigned(np.minimum),
    arith.ShLIOp: _as_unsigned(np.left_shift),
    arith.ShRUIOp: _as_unsigned(np.right_shift),
    arith.SelectOp: np.where,
    math.SqrtOp: np.sqrt,
}


def _formula(op: Operation) -> Formula | None:
    result = op.results[0].type

    def to_integer(values: Array) -> Array:
        name = f"{'u' * isinstance(op, arith.FPToUIOp)}{result}"
        return converted(np.asarray(values), "", name, RoundMode.CAST_TRUNC, 1)

    def same_bits(values: Array) -> Array:
        dtype = dtype_of(result)
        return values.view(dtype) if values.itemsize == dtype.itemsize else values

    match op:
        case arith.CmpiOp():
            name = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
            return _as_unsigned(_ORDERS[name[1:]]) if name[0] == "u" else _ORDERS[name[-2:]]
        case arith.CmpfOp():
            name = arith.CMPF_COMPARISON_OPERATIONS[op.predicate.value.data]
            return _ORDERS.get(name[1:]) if (name[0] == "u") == (name[1:] == "ne") else None
        case arith.FPToSIOp() | arith.FPToUIOp():
            return to_integer
        case arith.BitcastOp() | UnrealizedConversionCastOp():
            return same_bits
        case _:
            return _FORMULAS.get(type(op))


def thread_function(op: Operation) -> Formula | None:
    """From the values of the op's operands to its one result."""
    if len(op.results) != 1 or (formula := _formula(op)) is None:
        return None
    dtype = dtype_of(op.results[0].type)

    def compute(*operands: Array) -> Array:
        return formula(*operands).astype(dtype, copy=False)

    return compute
