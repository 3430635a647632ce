"""From the members of a `Tile` or a `GlobalTensor` to a value of the dialect."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, reduce
from typing import TYPE_CHECKING, NamedTuple

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.exceptions import VerifyException

from ascendir.dialects import pto
from ascendir.dialects.target import Space
from ascendir.frontend.irgen.values import Place, Scalar, Slot, Value
from ascendir.frontend.parse.ctypes import LONG, ClassType, CType, ir_element
from ascendir.passes.diagnostics import invalid_input

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_NAMESPACE = "__tiles"
_SPACES = (Space.UB, Space.L1, Space.L0A, Space.L0B, Space.L0C, Space.BIAS, *[Space.FIXPIPE] * 3)
_ROW_MAJOR = pto.BlockLayout.ROW_MAJOR
_BYTE_FLOATS = {
    "hifloat8_t": pto.HiF8Type(),
    "float8_e8m0_t": pto.F8E8M0Type(),
    "float4_e2m1x2_t": pto.F4E2M1x2Type(),
    "float4_e1m2x2_t": pto.F4E1M2x2Type(),
}
_ROW_AFTER_ROW = (
    *["01234", "01234", "02314"],
    *["01234", "01324", "01324"],
    *["01243", "01342", "02413"],
)
"""For each `Layout`, the order of the five dimensions in which they run through the matrix."""


class Tensor(NamedTuple):
    address: Scalar
    element: CType
    shape: Sequence[Scalar]
    strides: Sequence[Scalar]
    is_nd: bool


def is_a(value: Value, name: str) -> bool:
    kind = value.type
    owner = kind.declaration.owner if isinstance(kind, ClassType) else None
    return owner is not None and (owner.name, getattr(kind, "name", "")) == (_NAMESPACE, name)


def _arguments(value: Value) -> Sequence[CType | int | None]:
    assert isinstance(value.type, ClassType)
    return value.type.declaration.template_arguments


def element_of(value: Value) -> CType:
    element = _arguments(value)[is_a(value, "Tile")]
    assert isinstance(element, CType)
    return element


def _ir_element(kind: CType) -> Attribute:
    return (isinstance(kind, ClassType) and _BYTE_FLOATS.get(kind.name)) or ir_element(kind)


@cache
def _declared(kind: ClassType) -> pto.Tile:
    loc, element, *rest = kind.declaration.template_arguments
    assert isinstance(loc, int) and isinstance(element, CType)
    numbers = [each for each in rest if isinstance(each, int)]
    rows, cols, outer, valid_rows, valid_cols, inner, fractal, pad, compact = numbers
    valid = valid_rows if valid_rows >= 0 else None, valid_cols if valid_cols >= 0 else None
    layouts = list(pto.BlockLayout)[outer], list(pto.BoxLayout)[inner]
    options = *layouts, fractal, pto.Pad(pad), pto.Compact(compact)
    return pto.Tile(_SPACES[loc], _ir_element(element), rows, cols, valid, *options)


def _is_packed(element: CType) -> bool:
    """C++ counts 4-bit floats, and the dialect their pairs."""
    return getattr(element, "name", "").startswith("float4_")


def _counts_per_element(tile: Value) -> tuple[int, int]:
    """Along rows and columns."""
    own = declared(tile)
    is_boxed = own.slayout is not pto.BoxLayout.NONE_BOX
    by_rows = own.slayout is pto.BoxLayout.ROW_MAJOR if is_boxed else own.blayout is _ROW_MAJOR
    return (1, 1) if not _is_packed(element_of(tile)) else (1, 2) if by_rows else (2, 1)


def declared(tile: Value) -> pto.Tile:
    assert isinstance(tile.type, ClassType)
    return _declared(tile.type)


class Operands:
    def __init__(self, translator: Translator) -> None:
        self._t, self._emitter, self._places = translator, translator.emitter, translator.places

    def member(self, holder: Value, name: str) -> Place:
        assert isinstance(holder.type, ClassType)
        field = next(each for each, _ in holder.type.all_fields if each.name == name)
        return self._places.member(holder, field)

    def constant(self, value: Value, what: str) -> int:
        number = self._places.scalar(value).value
        if not isinstance(number, int):
            hint = "branch on it, and pass a constant on each side"
            raise self._emitter.unsupported(f"{what} is not a constant", hint)
        return number

    def index(self, value: Value) -> SSAValue:
        number = self._t.arithmetic.convert(self._places.scalar(value), LONG).value
        if isinstance(number, SSAValue):
            return self._emitter.pure(arith.IndexCastOp, IndexType(), (number,))
        return self._emitter.constant(number, IndexType())

    def _given(self, holder: Value, name: str, problem: str, hint: str) -> Scalar:
        place = self.member(holder, name)
        if isinstance(place, Slot) and place.value is None:
            raise invalid_input(problem, self._emitter.position, hint)
        return self._places.scalar(place)

    def valid_shape(self, tile: Value) -> list[Scalar]:
        problem, hint = "the tile's valid shape was never set", "pass it to the constructor"
        names = "RowMaskInternal", "ColMaskInternal"
        return [
            self._given(tile, name, problem, hint) if static is None else Scalar(LONG, static)
            for name, static in zip(names, declared(tile).valid_shape, strict=True)
        ]

    def in_elements(self, tile: Value, place: Sequence[Value]) -> list[Scalar]:
        pairs = zip(map(self._places.scalar, place), _counts_per_element(tile), strict=True)
        return [self._halved(each) if count == 2 else each for each, count in pairs]

    def _halved(self, count: Scalar) -> Scalar:
        return self._t.arithmetic.binary("/", count, Scalar(LONG, 2))

    def tile(
        self, tile: Value, valid: Sequence[Scalar] = (), address: Scalar | None = None
    ) -> SSAValue:
        own, (down, across) = declared(tile), _counts_per_element(tile)
        if min(shape := (own.rows // down, own.cols // across)) <= 0:
            problem = f"a tile of {own.rows}x{own.cols} holds nothing"
            hint = "give it positive rows and columns: only its valid shape can be DYNAMIC"
            raise invalid_input(problem, self._emitter.position, hint)
        valid = self.in_elements(tile, valid or self.valid_shape(tile))
        hint = "give it one with TASSIGN, or -D__PTO_AUTO__ if the compiler places the tiles"
        address = address or self._given(tile, "data_", "the tile has no address", hint)
        static = [
            each.value if isinstance(each.value, int) and 0 <= each.value <= whole else None
            for each, whole in zip(valid, shape, strict=True)
        ]
        try:
            kind = pto.TileBufType(
                own.space,
                shape,
                own.element_type,
                valid_shape=(static[0], static[1]),
                blayout=own.blayout,
                slayout=own.slayout,
                fractal=own.fractal,
                pad=own.pad,
                compact=own.compact,
            )
        except VerifyException as error:
            hint = "correct the template arguments of its Tile"
            raise invalid_input(str(error), self._emitter.position, hint) from None
        lengths = (self.index(v) if n is None else None for v, n in zip(valid, static, strict=True))
        op = pto.AllocTileOp(kind, self._emitter.operand(address), *lengths)
        return self._emitter.add(op).result

    def tensor(self, tensor: Value) -> Tensor:
        """Without the leading dimensions of length 1, down to a matrix."""
        places, layout = self._places, _arguments(tensor)[3]
        assert isinstance(layout, int)
        shape, strides = (
            [
                places.scalar(places.element(array, Scalar(LONG, int(n))))
                for n in _ROW_AFTER_ROW[layout]
            ]
            for name in ("shape", "stride")
            for array in [self.member(self.member(tensor, f"{name}_"), name)]
        )
        if _is_packed(element_of(tensor)):
            last = max((n for n, each in enumerate(strides) if each.value == 1), default=4)
            shape[last] = self._halved(shape[last])
            strides = [each if n == last else self._halved(each) for n, each in enumerate(strides)]
        first = next((n for n, each in enumerate(shape[:3]) if each.value != 1), 3)
        address = places.scalar(self.member(tensor, "data_"))
        if address.is_constant:
            problem, hint = "the global tensor has no address", "give it one with TASSIGN"
            raise invalid_input(problem, self._emitter.position, hint)
        return Tensor(address, element_of(tensor), shape[first:], strides[first:], layout == 0)

    def rows_of(self, tensor: Tensor) -> Scalar:
        return reduce(lambda a, b: self._t.arithmetic.binary("*", a, b), tensor.shape[:-1])

    def pointer(self, address: Scalar, element: CType) -> SSAValue:
        self._t.parameters.note_use(address.root, element)
        kind = pto.PtrType(_ir_element(element))
        return self._emitter.pure(pto.IntToPtrOp, kind, (self._emitter.operand(address),))

    def view(self, tensor: Tensor) -> SSAValue:
        pointer = self.pointer(tensor.address, tensor.element)
        shape, strides = ([self.index(n) for n in each] for each in (tensor.shape, tensor.strides))
        return self._emitter.add(pto.MakeTensorViewOp(pointer, shape, strides)).result

    def slot_view(self, tensor: Value) -> SSAValue:
        """One that a queue is to give its address."""
        lengths = self.member(self.member(tensor, "shape_"), "shape")
        parts = (self._places.element(lengths, Scalar(LONG, n)) for n in (3, 4))
        shape = [self.constant(each, "the shape of a queue's slot") for each in parts]
        kind = pto.TensorViewType(shape, _ir_element(element_of(tensor)))
        return self._emitter.add(pto.DeclareGlobalOp(kind)).result

    def point_at(self, holder: Value, handle: SSAValue, like: Scalar | None = None) -> None:
        """Gives a tile or a tensor the address that an op has left in its handle."""
        query = pto.TileAddressOp if isinstance(handle.type, pto.TileBufType) else pto.ViewAddressOp
        address = self._emitter.add(pto.PtrToIntOp(self._emitter.add(query(handle)), i64)).result
        place = self.member(holder, "data_")
        if like:
            self._t.parameters.note_use(like.root, element_of(holder))
        self._places.store(place, Scalar(place.type, address, like.root if like else None))
