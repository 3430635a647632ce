"""Scalar loads and stores that go through the core's burst, and so need no view and no job."""

from collections.abc import Callable, Iterable
from operator import itemgetter
from struct import Struct

from xdsl.ir import Attribute, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.target import Pipe
from ascendir.sim.dtypes import dtype_of
from ascendir.sim.hardware.bursts import Burst, Site
from ascendir.sim.hardware.core import Registers
from ascendir.sim.instruction import Instruction
from ascendir.sim.interp.blocks import Routine
from ascendir.sim.interp.steps import RegisterFile, layout_of
from ascendir.sim.results import Source

_Access = aicore.LoadOp | aicore.StoreOp
_FORMATS = {"i": "bhiq", "u": "BHIQ", "f": " efd"}
"""By the kind of number, and the logarithm of its size."""
_LONGEST_BURST = 4096
"""After so many runs of one access, the other pipes and cores get their turn."""


def is_element(view: aicore.ViewOp) -> bool:
    """Whether it is one number, and only scalar accesses use it that a burst can take."""
    kind, users = view.result.type, [use.operation for use in view.result.uses]
    if view.library or view.handover or kind.fractal or list(view.geometry.sizes) != [1]:
        return False
    own = _number(kind.element)
    numbers = (_number(_value(each).type) if isinstance(each, _Access) else None for each in users)
    return own is not None and all(each and each.size == own.size for each in numbers)


def _value(op: _Access) -> SSAValue:
    return op.value if isinstance(op, aicore.StoreOp) else op.result


def _number(kind: Attribute) -> Struct | None:
    try:
        dtype = dtype_of(kind)
    except ValueError:
        return None
    if dtype.kind not in "iu" and kind.name not in ("f16", "f32", "f64"):
        return None
    return Struct("<" + _FORMATS[dtype.kind][dtype.itemsize.bit_length() - 1])


def _address(view: aicore.ViewOp, registers: RegisterFile, size: int) -> Callable[[Registers], int]:
    """It is negative for an index outside the tensor."""
    address, (length,), (stride,), (offset,), _ = view.geometry
    base, bound, step, index = registers.all([address, length, stride, offset])
    if (length, offset) == (-1, 0):
        return itemgetter(base)
    return lambda r: (
        r[base] + r[index] * r[step] * size if r[bound] < 0 or 0 <= r[index] < r[bound] else -1
    )


def through_burst(
    op: _Access, source: Source, registers: RegisterFile, otherwise: Routine
) -> Routine:
    """A NaN goes the other way, which keeps its bits."""
    view, writes = op.view.owner, isinstance(op, aicore.StoreOp)
    number = _number(_value(op).type)
    assert isinstance(view, aicore.ViewOp) and number
    marks = Struct("<" + _FORMATS["u"][number.size.bit_length() - 1])
    instruction = Instruction(source, Pipe.S, "store" if writes else "load", {}, None)
    place = view.owner.data if view.owner else None, view.result.type.space
    site = Site(instruction, layout_of(view, source), place, writes)
    address_of = _address(view, registers, size := number.size)
    register = registers[_value(op)]
    unpack, pack = number.unpack_from, number.pack_into
    read_marks, mark = marks.unpack_from, marks.pack_into

    def access(r: Registers) -> Iterable[None]:
        burst: Burst = r[0].burst
        if not burst.is_open:
            return otherwise(r)
        window, address = burst.windows[site], address_of(r)
        touched = window.touched
        if not window.low <= address <= window.high and not burst.move(site, address):
            return otherwise(r)
        if address % size or len(touched) > _LONGEST_BURST:
            return otherwise(r)
        at, undefined = address - window.base, window.undefined
        if writes:
            if (value := r[register]) != value:
                return otherwise(r)
            pack(window.data, at, value)
            if undefined is not None:
                mark(undefined, at, 0)
        else:
            (value,) = unpack(window.data, at)
            if value != value or (undefined is not None and read_marks(undefined, at)[0]):
                return otherwise(r)
            r[register] = value
        touched.append(address)
        return ()

    return access
