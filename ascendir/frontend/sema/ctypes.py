"""C++ types. `const` is left out: it only chooses among overloads, which `constness.py` serves."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from xdsl.dialects import builtin
from xdsl.ir import Attribute

if TYPE_CHECKING:
    from ascendir.frontend.parse.syntax import Node
    from ascendir.frontend.sema.scopes import Scope, Template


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


@dataclass(frozen=True)
class PointerType:
    pointee: CType

    def __str__(self) -> str:
        return f"{self.pointee}*"


@dataclass(frozen=True)
class ReferenceType:
    target: CType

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
    scope: Scope

    def __str__(self) -> str:
        return self.name


@dataclass(eq=False)
class ClassType:
    """Its members are read when they are first needed."""

    name: str
    definition: Node | None
    outer: Scope
    template: Template | None = None
    args: tuple[TemplateArgument, ...] = ()
    scope: Scope | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return _with_args(self.name, self.args)


@dataclass(frozen=True)
class ApiType:
    """One of Ascend C's objects, such as `LocalTensor<half>`."""

    name: str
    args: tuple[TemplateArgument, ...] = ()

    def __str__(self) -> str:
        return _with_args(self.name, self.args)


@dataclass(frozen=True)
class Placeholder:
    """`auto`, or a template parameter that is being deduced."""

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
    | Placeholder
)
TemplateArgument = object
"""A type, an integer, a template or a constant object."""


class Constant(int):
    """An integer as a template's argument, with the type that it was written in."""

    type: CType

    @classmethod
    def of(cls, value: int, kind: CType) -> Constant:
        made = cls(value)
        made.type = kind
        return made


def _with_args(name: str, args: tuple[TemplateArgument, ...]) -> str:
    return f"{name}<{', '.join(map(str, args))}>" if args else name


VOID, AUTO = VoidType(), Placeholder("auto")
BOOL, BYTE = IntType(1, False), IntType(8, False)
INT, UINT = IntType(32, True), IntType(32, False)
LONG, ULONG = IntType(64, True), IntType(64, False)
HALF, BFLOAT = FloatType("half", 16), FloatType("bfloat16_t", 16)
FLOAT, DOUBLE = FloatType("float", 32), FloatType("double", 64)

BUILTIN_TYPES: dict[str, CType] = {
    **{str(t): t for w in (8, 16, 32, 64) for t in (IntType(w, True), IntType(w, False))},
    **{str(t): t for t in (VOID, BOOL, HALF, BFLOAT, FLOAT, DOUBLE)},
    **dict.fromkeys(("size_t", "uintptr_t"), ULONG),
    **dict.fromkeys(("ssize_t", "intptr_t", "ptrdiff_t"), LONG),
    **dict.fromkeys(("float16_t", "__fp16"), HALF),
    "int": INT,
    "uint": UINT,
    "char": IntType(8, True),
    "float32_t": FLOAT,
    "nullptr_t": PointerType(VOID),
}
_IR_FLOATS = {HALF: builtin.f16, BFLOAT: builtin.bf16, FLOAT: builtin.f32, DOUBLE: builtin.f64}


def sized_type(words: list[str]) -> CType:
    """Such as `unsigned long long`."""
    if "double" in words:
        return DOUBLE
    width = 8 if "char" in words else 16 if "short" in words else 64 if "long" in words else 32
    return IntType(width, "unsigned" not in words)


def numeric(kind: CType) -> IntType | FloatType | None:
    """What a scalar of this type is computed as."""
    if isinstance(kind, EnumType):
        return kind.underlying
    if isinstance(kind, PointerType):
        return ULONG
    return kind if isinstance(kind, IntType | FloatType) else None


def referent(kind: CType) -> CType:
    return kind.target if isinstance(kind, ReferenceType) else kind


@cache
def ir_type(kind: IntType | FloatType) -> Attribute:
    return builtin.IntegerType(kind.width) if isinstance(kind, IntType) else _IR_FLOATS[kind]


def ir_element(kind: CType) -> Attribute:
    """The elements of a tensor keep their sign. Those that are no numbers count as bytes."""
    number = numeric(kind) or BYTE
    if isinstance(number, FloatType) or number.is_signed:
        return ir_type(number)
    return builtin.IntegerType(max(8, number.width), builtin.Signedness.UNSIGNED)


def promoted(kind: IntType | FloatType) -> IntType | FloatType:
    return INT if isinstance(kind, IntType) and kind.width < 32 else kind
