"""The kernel's arguments. Each field of its tiling is one too, under the field's name."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    Signedness,
    StringAttr,
    UnitAttr,
    f64,
    i64,
)
from xdsl.ir import Attribute, BlockArgument
from xdsl.rewriter import Rewriter

from ascendir.dialects import aicore
from ascendir.dialects.ascendc.emitasc import ReinterpretCastOp
from ascendir.dialects.ascendc.types import pointer_to
from ascendir.frontend.irgen.values import InMemory, Record, Scalar, Value
from ascendir.frontend.parse.ctypes import (
    BYTE,
    DOUBLE,
    LONG,
    ArrayType,
    ClassType,
    CType,
    IntType,
    PointerType,
    ir_element,
    ir_type,
    numeric,
)
from ascendir.frontend.parse.nodes import Node
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_UNSIGNED = IntegerType(64, Signedness.UNSIGNED)


class Parameters:
    def __init__(self, translator: Translator, given: Mapping[str, int | float]) -> None:
        self._t, self._emitter, self._given = translator, translator.emitter, given
        self._names: dict[BlockArgument, str] = {}
        self._elements: dict[BlockArgument, CType] = {}
        self._optional: list[BlockArgument] = []
        self._tilings: dict[ClassType, Record] = {}
        self._tables: dict[Node, Scalar] = {}
        self._contents: dict[BlockArgument | None, Attribute] = {}
        self._fixed: dict[BlockArgument, tuple[int, bool]] = {}
        """Each given whole number, and whether it is for a tiling field."""
        self.fields_read: set[str] = set()
        """By their own names, of any class."""
        self.layout: dict[str, tuple[int, CType]] = {}
        """Where each field lies in the tiling's bytes, and its type."""

    @property
    def names(self) -> Iterable[str]:
        """Those of the fields that nothing reads too."""
        return self._names.values()

    def note_use(self, root: BlockArgument | None, element: CType) -> None:
        if root is not None and numeric(element) and self._elements.get(root, BYTE) == BYTE:
            self._elements[root] = element

    def _add(self, name: str, kind: Attribute, *, is_optional: bool) -> BlockArgument:
        block = self._emitter.root.block
        argument = block.insert_arg(kind, len(block.args))
        while name in self._names.values():
            name = f"tiling.{name}"
        # C++ allows names that IR does not, such as Chinese ones. The attribute keeps those.
        argument.name_hint = name if argument.is_valid_name(name) else None
        self._names[argument] = name or f"arg{argument.index}"
        self._optional += [argument] if is_optional and name not in self._given else []
        return argument

    def make(self, kind: CType, name: str, *, is_optional: bool = False) -> Value:
        if isinstance(kind, ClassType):
            return self.tiling(kind)
        if isinstance(kind, PointerType | ArrayType):
            argument = self._add(name, pointer_to(ir_element(BYTE)), is_optional=is_optional)
            self.note_use(argument, self._t.places.pointee_type(Scalar(kind, 0)))
            with self._emitter.at_entry():
                address = self._emitter.add(ReinterpretCastOp.of(argument, i64)).result
            pointer = Scalar(kind if isinstance(kind, PointerType) else LONG, address, argument)
            return (
                pointer
                if isinstance(kind, PointerType)
                else InMemory(kind, pointer, is_constant=True)
            )
        argument = self._add(
            name, ir_type(self._t.arithmetic.number(kind)), is_optional=is_optional
        )
        if (value := self._given.get(self._names[argument])) is None:
            return Scalar(kind, argument)
        number = self._t.arithmetic.number(kind)
        if isinstance(number, IntType) and not (
            isinstance(value, int) and number.wrap(value) == value
        ):
            problem = f"the value {value} of {name} does not fit a {kind}"
            note = Note("give a whole number within its range")
            raise FindingsError(
                Finding(Code.INVALID_INPUT, problem, self._emitter.position, (note,))
            )
        if isinstance(number, IntType):
            self._fixed[argument] = int(value), is_optional
        return self._t.arithmetic.convert(
            Scalar(LONG if isinstance(value, int) else DOUBLE, value), kind
        )

    def table(self, variable: Node, element: CType, numbers: Sequence[int | float]) -> Scalar:
        """A buffer that brings its own contents."""
        if variable not in self._tables:
            pointer = self._tables[variable] = self._t.places.scalar(
                self.make(PointerType(element), variable.name)
            )
            self._contents[pointer.root] = ArrayAttr(
                IntegerAttr(each, i64) if isinstance(each, int) else FloatAttr(each, f64)
                for each in numbers
            )
        return self._tables[variable]

    def tiling(self, kind: ClassType, prefix: str = "", start: int = 0) -> Record:
        if not prefix and kind in self._tilings:
            return self._tilings[kind]
        self._t.unit.errors.check_class(kind)
        with self._emitter.at_entry():
            record = Record(kind, {})
            for each, offset in kind.all_fields:
                name = prefix + each.name
                if isinstance(each.type, ClassType):
                    record.members[each] = inner = self.tiling(
                        each.type, f"{name}.", start + offset
                    )
                    record.members |= {} if each.name else inner.members
                    continue
                value = self.make(each.type, name, is_optional=True)
                assert isinstance(value, Scalar | InMemory)
                self.layout[next(reversed(self._names.values()))] = start + offset, each.type
                record.members[each] = (
                    value
                    if isinstance(value, InMemory)
                    else self._emitter.slot(each.type, name, value)
                )
        return record if prefix else self._tilings.setdefault(kind, record)

    def finish(self) -> list[DictionaryAttr]:
        """Drop the fields that nothing reads, and type each buffer. Returns their attributes."""
        block = self._emitter.root.block
        for argument in self._optional:
            casts = [use.operation for use in argument.uses]
            if all(isinstance(op, ReinterpretCastOp) and not op.result.uses for op in casts):
                for op in casts:
                    Rewriter.erase_op(op)
                block.erase_arg(argument)
        attributes = [DictionaryAttr(dict(self._attributes(each))) for each in block.args]
        for argument in block.args:
            if argument in self._elements:
                Rewriter.replace_value_with_new_type(
                    argument, pointer_to(ir_element(self._elements[argument]))
                )
        return attributes

    def _attributes(self, argument: BlockArgument) -> Iterator[tuple[str, Attribute]]:
        yield aicore.ARG_NAME, StringAttr(name := self._names[argument])
        if argument in self._contents:
            yield aicore.ARG_CONTENTS, self._contents[argument]
        if argument in self._fixed:
            value, is_field = self._fixed[argument]
            yield aicore.ARG_FIXED, IntegerAttr(value, i64 if value < 1 << 63 else _UNSIGNED)
            if is_field and name.rpartition(".")[2] not in self.fields_read:
                yield aicore.ARG_UNREAD, UnitAttr()
