"""Matches a call such as `TADD(dst, a, b)` against the forms of its row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    IntegerType,
    UnrealizedConversionCastOp,
    VectorType,
    f16,
    f32,
    i16,
    i32,
    i64,
)
from xdsl.ir import Attribute, SSAValue

from ascendir.dialects import pto
from ascendir.dialects.target import Space
from ascendir.frontend.api.registers import operation_of
from ascendir.frontend.api.tiles.declarations import MNEMONICS, OPTIONS
from ascendir.frontend.api.tiles.operands import Operands, declared, element_of, is_a
from ascendir.frontend.irgen.values import NOTHING, Scalar, Value
from ascendir.frontend.parse.ctypes import (
    BOOL,
    BYTE,
    LONG,
    ClassType,
    CType,
    EnumType,
    PointerType,
    TemplateArgument,
    ir_element,
    is_number,
)

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_Options = dict[str, str | int]

_NUMBER_OPTIONS = {"tci": "descending", "ttri": "upperOrLower", "tmrgsort": "exhausted"}
"""What a number among the template's arguments stands for."""
_WITH_OWN_SCALAR = ("tmrgsort", "ttri")
_TO_GM_OR_WINDOW = ("tstore", "tmov", "textract", "tinsert")
_BYTES = IntegerType(8), ir_element(BYTE)
_WRAPPING_CASTS: set[tuple[Attribute, Attribute]] = {
    *((f16, each) for each in (*_BYTES, i16)),
    *((each, i16) for each in (f32, i32)),
    (i64, i32),
}
"""Unless it is told otherwise, `TCVT` saturates all others."""


class TileOps:
    def __init__(self, translator: Translator, operands: Operands) -> None:
        self._t, self._emitter, self._operands = translator, translator.emitter, operands

    def call(self, _: Sequence[TemplateArgument], args: Sequence[Value]) -> Value:
        name, count = operation_of(self._t, args[0]), self._operands.constant(args[1], "")
        mnemonic, options, given = MNEMONICS[name], _Options(), list[Value]()
        for number, each in enumerate(args[2:]):
            if isinstance(each.type, EnumType) or each.type == BOOL or number < count:
                options |= self._option(name, each)
            elif isinstance(each.type, PointerType):
                given += self._optional(each)
            elif getattr(each.type, "name", "") != "Event":
                given.append(each)
        try:
            op = self._op(mnemonic, given, options)
        except TypeError:
            problem = f"no form of {name} that we model takes ({', '.join(map(_sort_of, given))})"
            raise self._emitter.unsupported(problem, "use another form of the call") from None
        self._emitter.add(op)
        return NOTHING

    def _optional(self, pointer: Value) -> list[Value]:
        is_null = self._t.objects.converted(pointer, BOOL) == Scalar(BOOL, 0)
        return [] if is_null else [self._t.places.pointee(pointer)]

    def _option(self, name: str, value: Value) -> _Options:
        number, kind = self._operands.constant(value, f"the {value.type} of {name}"), value.type
        mnemonic = MNEMONICS[name]
        if isinstance(kind, EnumType) and (option := OPTIONS.get(kind.name)):
            if option.attribute is None:
                return {}
            if keyword := option.keyword(number):
                return {option.attribute: keyword}
        elif kind == BOOL and mnemonic == "tcolsum":
            return {"isBinary": bool(number)}
        elif attribute := _NUMBER_OPTIONS.get(mnemonic):
            return {attribute: number if mnemonic == "ttri" else bool(number)}
        elif (mnemonic, number) in (("tcvt", 1), ("tfillpad", pto.Pad.ZERO)):
            return {}
        problem = f"{name} with the {kind} {number} is not modelled"
        raise self._emitter.unsupported(problem, "leave it at its default")

    def _op(self, mnemonic: str, given: list[Value], options: _Options) -> pto.TileOp:
        if not given or not (is_a(given[0], "Tile") or is_a(given[0], "GlobalTensor")):
            raise TypeError
        if mnemonic in ("tload", "tstore"):
            values = self._transfer(*given)
        else:
            element = next((element_of(e) for e in (*given[1:], given[0]) if is_a(e, "Tile")), LONG)
            element = element_of(given[0]) if mnemonic in ("tci", "tsels") else element
            values = [self._operand(mnemonic, each, element) for each in given]
        outs, ins = values[:1], values[1:]
        match mnemonic, ins:
            case "tprint", _:
                outs, ins = [], values
            case (("textract" | "tinsert"), [source, *rest]):
                origin = [*given[2:][-2:], Scalar(LONG, 0), Scalar(LONG, 0)][:2]
                origin = self._operands.in_elements(given[mnemonic == "textract"], origin)
                ins = [source, *map(self._operands.index, origin), *rest[:-2]]
            case (("tmatmul.acc" | "tgemv.acc"), [_, _]):
                ins = values
            case (("tmatmul.mx" | "tgemv.mx"), [first, _, _, _, _]):
                mnemonic += ".acc" if first.type == outs[0].type else ".bias"
            case "tmrgsort", [counts, tmp, *lists] if lists:
                outs, ins = [*outs, counts], [*lists, tmp]
            case (("tpartargmax" | "tpartargmin"), [first, second, places, *indices]):
                outs, ins = [*outs, places], [first, second, *indices]
            case "tconcat", [_, _, _, _]:
                mnemonic = "tconcatidx"
            case (("tgather" | "tscatter"), [_]):
                options = {"maskPattern": "P1111", **options}
            case "tcvt", [_, *_]:
                types = ir_element(element_of(given[1])), ir_element(element_of(given[0]))
                options = {"sat_mode": "OFF" if types in _WRAPPING_CASTS else "ON", **options}
            case "tquant", [source, factors, tmp, *rest] if rest or _is_as_large(tmp, source):
                outs, ins = [*outs, tmp], [source, factors, *rest]
            case _:
                pass
        return pto.TILE_OPS[mnemonic](ins, outs, no_tmp=False, **options)

    def _transfer(self, *given: Value) -> list[SSAValue]:
        """Between UB and an ND tensor, the library takes the number of rows from the tensor."""
        tiles, tensors = ([e for e in given[:2] if is_a(e, n)] for n in ("Tile", "GlobalTensor"))
        if not (tiles and tensors):
            raise TypeError
        (tile,), tensor = tiles, self._operands.tensor(tensors[0])
        own, valid = declared(tile), self._operands.valid_shape(tile)
        is_plain = (own.blayout, own.slayout) == (pto.BlockLayout.ROW_MAJOR, pto.BoxLayout.NONE_BOX)
        if own.space is Space.UB and is_plain and tensor.is_nd:
            valid[0] = self._operands.rows_of(tensor)
        pair = [self._operands.tile(tile, valid), self._operands.view(tensor)]
        rest = (self._operand("tstore", each, LONG) for each in given[2:])
        return [*(pair if given[0] is tile else pair[::-1]), *rest]

    def _operand(self, mnemonic: str, value: Value, element: CType) -> SSAValue:
        if is_a(value, "Tile"):
            return self._operands.tile(value)
        if is_a(value, "GlobalTensor"):
            return self._operands.view(self._operands.tensor(value))
        if isinstance(value.type, ClassType) and value.type.name == "MrgSortExecutedNumList":
            counts = DenseIntOrFPElementsAttr.from_list(VectorType(i16, [4]), [0] * 4)
            return self._emitter.add(arith.ConstantOp(counts)).result
        if not is_number(value.type):
            raise TypeError
        kind = value.type if mnemonic in _WITH_OWN_SCALAR else element
        return self._t.api.binder.number(value, LONG if mnemonic in _TO_GM_OR_WINDOW else kind)

    def get_value(self, tile: Value, offset: Value) -> Value:
        element, handle = element_of(tile), self._whole(tile)
        op = self._emitter.add(pto.GetValOp(handle, self._operands.index(offset)))
        value, signless = op.result, self._emitter.type_of(element)
        if value.type != signless:
            value = self._emitter.pure(UnrealizedConversionCastOp, signless, (value,))
        return Scalar(element, value)

    def set_value(self, tile: Value, offset: Value, value: Value) -> Value:
        ins = [self._operands.index(offset), self._t.api.binder.number(value, element_of(tile))]
        self._emitter.add(pto.TILE_OPS["tsetval"](ins, self._whole(tile)))
        return NOTHING

    def _whole(self, tile: Value) -> SSAValue:
        own = declared(tile)
        return self._operands.tile(tile, [Scalar(LONG, own.rows), Scalar(LONG, own.cols)])


def _is_as_large(tile: SSAValue, other: SSAValue) -> bool:
    one, two = tile.type, other.type
    assert isinstance(one, pto.TileBufType) and isinstance(two, pto.TileBufType)
    return one.cols == two.cols > 1


def _sort_of(value: Value) -> str:
    return "tile" if is_a(value, "Tile") else getattr(value.type, "name", str(value.type))
