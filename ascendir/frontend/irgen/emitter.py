"""Builds the IR, and turns writes to variables into SSA values across branches."""

from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import AnyFloat, FloatAttr, IntegerAttr, IntegerType
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ascendir.dialects.ascendc import OPS
from ascendir.dialects.ascendc.types import GlobalTensorType, LocalTensorType
from ascendir.dialects.location import Caller, Position, record_position
from ascendir.frontend.errors import Unsupported
from ascendir.frontend.irgen.optional_pointers import pointer_or_null, with_conditions
from ascendir.frontend.irgen.values import (
    Address,
    Array,
    Choice,
    FunctionPointer,
    Handle,
    Record,
    Scalar,
    Slot,
    Stored,
)
from ascendir.frontend.parse.ctypes import (
    BOOL,
    LONG,
    ApiType,
    CType,
    IntType,
    ir_element,
    ir_type,
    numeric,
)
from ascendir.frontend.parse.nodes import Node

_Op = TypeVar("_Op", bound=Operation)

TENSORS = {"LocalTensor": LocalTensorType, "GlobalTensor": GlobalTensorType}
TRUE, FALSE = Scalar(BOOL, 1), Scalar(BOOL, 0)


@dataclass(eq=False)
class Draft:
    """A block in the making, and what it does to the variables from outside it."""

    block: Block
    before: dict[Slot, Stored | None] = field(default_factory=dict[Slot, Stored | None])
    after: dict[Slot, Stored | None] = field(default_factory=dict[Slot, Stored | None])
    is_open: bool = True
    adopter: "Draft | None" = None

    @property
    def is_in_reach(self) -> bool:
        """Whether the ops that are added now may use its values."""
        return self.is_open or (self.adopter is not None and self.adopter.is_in_reach)


def is_same(left: Stored | None, right: Stored | None) -> bool:
    """Unlike `==`, it tells 0.0 from -0.0."""
    if isinstance(left, Scalar) and isinstance(right, Scalar) and isinstance(left.value, float):
        return (
            left.type == right.type and right.is_constant and repr(left.value) == repr(right.value)
        )
    return left == right


def nullable(left: Stored | None, right: Stored | None) -> Address | None:
    """One pointer that stands for both, if they point to one object or are null."""
    sides = [each for each in (left, right) if not (isinstance(each, Scalar) and each.value == 0)]
    pointers = {replace(each, may_be_null=True) for each in sides if isinstance(each, Address)}
    if len(pointers) != 1 or not all(isinstance(each, Address | None) for each in sides):
        return None
    (pointer,) = pointers
    is_fixed = pointer.index is None or pointer.index.is_constant
    return pointer if is_fixed and isinstance(pointer.target, Record | Array | Slot) else None


def in_one_array(left: Stored | None, right: Stored | None) -> tuple[Scalar, Scalar] | None:
    """The indices of two pointers that differ in nothing else, so that one number tells which."""
    if not (isinstance(left, Address) and isinstance(right, Address)):
        return None
    is_alike = left.target == right.target and right.may_be_null in (False, left.may_be_null)
    return (left.index, right.index) if is_alike and left.index and right.index else None


def _with_index(pointer: Address, results: Iterator[SSAValue]) -> Address:
    return replace(pointer, index=Scalar(LONG, next(results)))


def tensor_type(kind: ApiType) -> Attribute:
    element = kind.args[0]
    assert isinstance(element, CType)
    return TENSORS[kind.name](ir_element(element))


class Emitter:
    def __init__(self, position: Position) -> None:
        self.root = self._draft = Draft(Block())
        self.position = position
        self.callers: tuple[Caller, ...] = ()
        self.statements: tuple[Node, ...] = ()
        self.statements_of: dict[Operation, tuple[Node, ...]] = {}
        self.reads: set[Slot] | None = None
        """While it is a set, the variables that are read are noted in it."""
        self.group_types: dict[CType, Attribute] = {}
        """The IR's types for the cube groups' handles that have been made."""
        self._newest: dict[Hashable, Slot] = {}
        self._constants: dict[tuple[str, Attribute], SSAValue] = {}

    @property
    def region(self) -> object:
        """Stands for the block in the making."""
        return self._draft

    def unsupported(self, problem: str, *hint: str) -> Unsupported:
        return Unsupported(self.position, problem, *hint)

    def add(self, op: _Op) -> _Op:
        record_position(op, self.position, self.callers)
        self.statements_of[op] = self.statements
        self._draft.block.add_op(op)
        return op

    def call(
        self,
        mnemonic: str,
        operands: Sequence[SSAValue],
        result: Attribute | None = None,
        **options: int | Attribute,
    ) -> Operation:
        return self.add(OPS[mnemonic].from_operands(operands, result, **options))

    def constant(self, value: float, kind: Attribute) -> SSAValue:
        if (key := (repr(value), kind)) not in self._constants:
            if isinstance(kind, AnyFloat):
                attribute = FloatAttr(float(value), kind)
            else:
                width = kind.bitwidth if isinstance(kind, IntegerType) else 64
                attribute = IntegerAttr(IntType(width, True).wrap(int(value)), kind)  # pyright: ignore[reportArgumentType, reportCallIssue, reportUnknownVariableType]
            with self.at_entry():
                self._constants[key] = self.add(arith.ConstantOp(attribute)).result  # pyright: ignore[reportUnknownArgumentType]
        return self._constants[key]

    def type_of(self, kind: CType) -> Attribute:
        if number := numeric(kind):
            return ir_type(number)
        if isinstance(kind, ApiType) and kind.name in TENSORS:
            return tensor_type(kind)
        if kind in self.group_types:
            return self.group_types[kind]
        raise self.unsupported(f"a {kind} cannot differ between the paths that meet here")

    def operand(self, value: Stored | None, kind: CType | None = None) -> SSAValue:
        """A variable that was never written reads as zero, or as a tensor without memory."""
        kind = kind or (value.type if value else None)
        assert kind is not None
        if isinstance(value, Scalar | Handle) and isinstance(value.value, SSAValue):
            return value.value
        made = self.type_of(kind)
        if kind in self.group_types:
            return self.call("cube_group.empty", [], made).results[0]
        if isinstance(kind, ApiType):
            return self.call(made.name.removeprefix("ascendc."), [], made).results[0]
        if not isinstance(value, Scalar | None):
            raise self.unsupported(f"this {kind} cannot differ from one iteration to the next")
        number = value.value if value else 0
        assert not isinstance(number, SSAValue)
        return self.constant(number, made)

    @staticmethod
    def stored(kind: CType, value: SSAValue, like: Stored | None = None) -> Stored:
        if isinstance(kind, ApiType):
            return Handle(kind, value)
        if isinstance(like, Address):
            return replace(like, index=Scalar(LONG, value))
        return Scalar(kind, value, like.root if isinstance(like, Scalar) else None)

    def slot(self, kind: CType, key: Hashable, value: Stored | None = None) -> Slot:
        made = self._newest[key] = Slot(kind, (self.callers, key), self._draft, value)
        return made

    def successor(self, slot: Slot) -> Slot | None:
        """The same variable in this evaluation of its code, if it is in reach."""
        found = self._newest[slot.key[1]]
        is_live = isinstance(found.region, Draft) and found.region.is_in_reach
        return found if is_live and found.key == slot.key else None

    def write(self, slot: Slot, value: Stored | None) -> None:
        if slot.region is not self._draft:
            self._draft.before.setdefault(slot, slot.value)
        slot.value = value

    @contextmanager
    def draft(self, block: Block | None = None) -> Generator[Draft]:
        """Build a block. Its writes to outer variables are then undone, and kept in the draft."""
        outer, draft = self._draft, Draft(block or Block())
        self._draft = draft
        try:
            yield draft
        finally:
            for slot, value in draft.before.items():
                draft.after[slot], slot.value = slot.value, value
            self._draft, draft.is_open = outer, False

    @contextmanager
    def at_entry(self) -> Generator[None]:
        """Ops go to the kernel's own block, ahead of the loops and branches in the making."""
        outer, self._draft = self._draft, self.root
        try:
            yield
        finally:
            self._draft = outer

    def adopt(self, draft: Draft) -> None:
        """Make a draft's ops and writes those of the current block."""
        draft.adopter = self._draft
        for op in list(draft.block.ops):
            op.detach()
            self._draft.block.add_op(op)
        for slot, value in draft.after.items():
            self.write(slot, value)

    @staticmethod
    def discard(*drafts: Draft) -> None:
        for draft in drafts:
            draft.block.drop_all_references()

    def branch(
        self, condition: Scalar, then: Callable[[], object], otherwise: Callable[[], object]
    ) -> None:
        if not isinstance(test := condition.value, SSAValue):
            (then if test else otherwise)()
            return
        position, statements = self.position, self.statements
        with self.draft() as first:
            then()
        with self.draft() as second:
            otherwise()
        self.position, self.statements = position, statements
        merged: list[tuple[Slot, Stored | None, Stored | None]] = []
        pointers: list[tuple[Slot, Callable[[Iterator[SSAValue]], Address]]] = []
        parts: list[tuple[Slot, Stored | None, Stored | None]] = []
        for slot in {**first.after, **second.after}:
            left, right = first.after.get(slot, slot.value), second.after.get(slot, slot.value)
            if found := pointer_or_null(left, right):
                pointers.append((slot, partial(with_conditions, found[0])))
                parts += [(slot, *pair) for pair in found[1]]
            elif (settled := self._without_merging(condition, left, right)) is not None:
                self.write(slot, settled)
            elif isinstance(left, Address) and (indices := in_one_array(left, right)):
                pointers.append((slot, partial(_with_index, left)))
                parts.append((slot, *indices))
            elif left or right:
                merged.append((slot, left, right))
        results = iter(self._merge(test, first, second, parts + merged))
        for slot, rebuild in pointers:
            self.write(slot, rebuild(results))
        for (slot, left, right), result in zip(merged, results, strict=True):
            known = left or right
            assert known is not None
            self.write(slot, self.stored(known.type, result, known))

    @staticmethod
    def _without_merging(
        condition: Scalar, left: Stored | None, right: Stored | None
    ) -> Stored | None:
        if is_same(left, right):
            return left
        if (left, right) == (TRUE, FALSE):
            return condition
        if left and right and (pointer := nullable(left, right)):
            return pointer
        if isinstance(left, Address) and isinstance(right, Address) and left.index == right.index:
            target = Choice(condition, left.target, right.target)
            return Address(
                left.type, target, left.index, bool(left.may_be_null or right.may_be_null)
            )
        for function, other in ((left, right), (right, left)):
            if isinstance(function, FunctionPointer):
                either = replace(function, may_be_null=True)
                if other == either or (isinstance(other, Scalar) and other.value == 0):
                    return either
        known = left or right
        is_anywhere = not isinstance(known, Scalar | Handle) or not isinstance(
            known.value, SSAValue
        )
        # Reading a variable that was never written is undefined, so any value will do there.
        return known if is_anywhere and None in (left, right) else None

    def _merge(
        self,
        test: SSAValue,
        first: Draft,
        second: Draft,
        merged: list[tuple[Slot, Stored | None, Stored | None]],
    ) -> Sequence[SSAValue]:
        kinds = [known.type for _, left, right in merged if (known := left or right)]
        sides = [[left for _, left, _ in merged], [right for _, _, right in merged]]
        if first.block.first_op is None and second.block.first_op is None:
            pairs = zip(*(map(self.operand, side, kinds) for side in sides), strict=True)
            return [self.add(arith.SelectOp(test, left, right)).result for left, right in pairs]
        for draft, side in zip((first, second), sides, strict=True):
            with self.draft(draft.block):
                self.add(scf.YieldOp(*map(self.operand, side, kinds)))
        has_else = bool(merged) or second.block.first_op is not second.block.last_op
        regions = Region(first.block), Region(second.block) if has_else else Region()
        return self.add(scf.IfOp(test, list(map(self.type_of, kinds)), *regions)).results
