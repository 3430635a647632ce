"""C++ types. `const` is left out: it only chooses among overloads, which clang has done."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import TYPE_CHECKING

from xdsl.dialects import builtin
from xdsl.ir import Attribute

if TYPE_CHECKING:
    from ascendir.frontend.parse.nodes import Node


@dataclass(frozen=True)
class IntType:
    width: int
    is_signed: bool

    def __str__(self) -> str:
        return "bool" if self.width == 1 else f"{'' if self.is_signed else 'u'}int{self.width}_t"

    def wrap(self, value: int) -> int:
        half = 1 << (self.width - 1) if self.is_signed else 0
        return (value + half) % (1 << self.width) - half


@dataclass(frozen=True)
class FloatType:
    name: str
    width: int

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class VoidType:
    def __str__(self) -> str:
        return "void"


ADDRESS_SPACES = dict(
    enumerate(("__ubuf__", "__cbuf__", "__ca__", "__cb__", "__cc__", "__fbuf__"), 1)
)


@dataclass(frozen=True)
class PointerType:
    pointee: CType
    address_space: int = 0
    """Not 0 for a local memory, as our `__ubuf__` and its kin number them."""

    def __str__(self) -> str:
        qualifier = ADDRESS_SPACES.get(self.address_space)
        return f"{qualifier} {self.pointee}*" if qualifier else f"{self.pointee}*"


@dataclass(frozen=True)
class ReferenceType:
    target: CType
    writes: bool = field(default=False, compare=False)
    """Whether it is a `T&`, to which only an lvalue binds."""

    def __str__(self) -> str:
        return f"{self.target}&"


@dataclass(frozen=True)
class ArrayType:
    element: CType
    length: int | None

    def __str__(self) -> str:
        return f"{self.element}[{self.length or ''}]"


@dataclass(eq=False)
class EnumType:
    name: str
    underlying: IntType

    def __str__(self) -> str:
        return self.name


@dataclass(eq=False)
class Field:
    name: str
    """Empty for an anonymous struct or union."""
    node: Node
    offset: int
    is_bit_field: bool

    @property
    def type(self) -> CType:
        return self.node.type


class ClassType:
    """`type_reader.py` reads its members from clang when they are first needed."""

    name: str
    declaration: Node

    def __str__(self) -> str:
        return self.spelling.replace("AscendC::", "")

    # It is no ABC, since that makes each `isinstance` slow, and the evaluator asks often.

    @property
    def spelling(self) -> str:
        """With its namespaces and its template's arguments."""
        raise NotImplementedError

    @cached_property
    def size(self) -> int:
        """Negative if it is incomplete or invalid."""
        raise NotImplementedError

    @cached_property
    def fields(self) -> list[Field]:
        """Its own."""
        raise NotImplementedError

    @cached_property
    def bases(self) -> dict[CType, int]:
        """Each with its offset."""
        raise NotImplementedError

    @cached_property
    def has_virtual_base(self) -> bool:
        raise NotImplementedError

    @cached_property
    def methods(self) -> list[Node]:
        """With its constructors and its destructor, and without templates."""
        raise NotImplementedError

    @property
    def is_union(self) -> bool:
        return self.declaration.kind == "union_decl"

    @cached_property
    def all_fields(self) -> list[tuple[Field, int]]:
        """Those of its bases and its own, each with its offset."""
        inherited = [
            (each, start + offset)
            for base, start in self.bases.items()
            if isinstance(base, ClassType)
            for each, offset in base.all_fields
        ]
        return inherited + [(each, each.offset) for each in self.fields]

    @cached_property
    def offsets(self) -> dict[Field, int]:
        """Also of the fields of its anonymous members."""
        offsets = dict(self.all_fields)
        for each, start in self.all_fields:
            if not each.name and isinstance(each.type, ClassType):
                offsets |= {inner: start + at for inner, at in each.type.offsets.items()}
        return offsets

    def derives_from(self, other: CType) -> bool:
        bases = (each for each in self.bases if isinstance(each, ClassType))
        return self is other or any(each.derives_from(other) for each in bases)


@dataclass(frozen=True)
class ApiType:
    """One of Ascend C's objects, such as `LocalTensor<half>`."""

    name: str
    args: tuple[TemplateArgument, ...] = ()

    def __str__(self) -> str:
        return _with_args(self.name, self.args)


@dataclass(frozen=True)
class OtherType:
    """One of which no value is modelled, such as a function's, or one that clang failed on."""

    name: str

    def __str__(self) -> str:
        return self.name


CType = (
    IntType
    | FloatType
    | VoidType
    | PointerType
    | ReferenceType
    | ArrayType
    | EnumType
    | ClassType
    | ApiType
    | OtherType
)
TemplateArgument = object
"""A type or an integer. For a function of the API, a value too."""


def _with_args(name: str, args: tuple[TemplateArgument, ...]) -> str:
    return f"{name}<{', '.join(map(str, args))}>" if args else name


VOID = VoidType()
BOOL, BYTE = IntType(1, False), IntType(8, False)
INT, UINT = IntType(32, True), IntType(32, False)
LONG, ULONG = IntType(64, True), IntType(64, False)
HALF, BFLOAT = FloatType("half", 16), FloatType("bfloat16_t", 16)
FLOAT, DOUBLE = FloatType("float", 32), FloatType("double", 64)

_IR_FLOATS = {HALF: builtin.f16, BFLOAT: builtin.bf16, FLOAT: builtin.f32, DOUBLE: builtin.f64}
_UNSIGNED = builtin.Signedness.UNSIGNED
_SMALL_FLOATS: dict[str, Attribute] = {
    "float8_e4m3_t": builtin.f8E4M3FN,
    "float8_e5m2_t": builtin.f8E5M2,
    # A tensor of these counts single elements, as one of int4b_t does.
    **dict.fromkeys(("float4_e2m1x2_t", "float4_e1m2x2_t"), builtin.IntegerType(4, _UNSIGNED)),
}


def numeric(kind: CType) -> IntType | FloatType | None:
    """What a scalar of this type is computed as."""
    if isinstance(kind, EnumType):
        return kind.underlying
    if isinstance(kind, PointerType):
        return ULONG
    return kind if isinstance(kind, IntType | FloatType) else None


def is_number(kind: CType) -> bool:
    return isinstance(kind, IntType | FloatType | EnumType)


def referent(kind: CType) -> CType:
    return kind.target if isinstance(kind, ReferenceType) else kind


@cache
def ir_type(kind: IntType | FloatType) -> Attribute:
    return builtin.IntegerType(kind.width) if isinstance(kind, IntType) else _IR_FLOATS[kind]


def ir_element(kind: CType) -> Attribute:
    """The elements of a tensor keep their sign. Those that are no numbers count as bytes."""
    if isinstance(kind, ClassType) and kind.name in _SMALL_FLOATS and kind.declaration.is_built_in:
        return _SMALL_FLOATS[kind.name]
    number = numeric(kind) or BYTE
    if isinstance(number, FloatType) or number.is_signed:
        return ir_type(number)
    return builtin.IntegerType(max(8, number.width), _UNSIGNED)


def promoted(kind: IntType | FloatType) -> IntType | FloatType:
    return INT if isinstance(kind, IntType) and kind.width < 32 else kind


def size_of(kind: CType) -> int | None:
    if isinstance(kind, ClassType):
        return kind.size if kind.size >= 0 else None
    if isinstance(kind, ArrayType):
        element = size_of(kind.element)
        return None if element is None else element * (kind.length or 0)
    number = BYTE if kind == VOID else numeric(kind)
    return None if number is None else -(-number.width // 8)


def scalars_in(kind: CType) -> int:
    return (kind.length or 0) * scalars_in(kind.element) if isinstance(kind, ArrayType) else 1
