"""Builds the IR, and turns writes to variables into SSA values across branches."""

from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TypeVar, cast

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import AnyFloat, FloatAttr, IntegerAttr, IntegerType
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ascendir.dialects.aicore import UndefinedOp
from ascendir.dialects.ascendc import OPS
from ascendir.dialects.ascendc.types import GlobalTensorType, LocalTensorType
from ascendir.dialects.location import Caller, Position, record_position
from ascendir.frontend.errors import Unsupported
from ascendir.frontend.irgen.pointer_merges import Part, merged
from ascendir.frontend.irgen.values import (
    Address,
    FunctionPointer,
    Handle,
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
    is_number,
    numeric,
)
from ascendir.frontend.parse.nodes import Node

_Op = TypeVar("_Op", bound=Operation)
_Pair = tuple[Stored | None, Stored | None]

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


def _is_made_in(value: Scalar | Handle, *drafts: Draft) -> bool:
    made = value.value
    return isinstance(made, SSAValue) and any(each.block.is_ancestor(made.owner) for each in drafts)


def _or_zero(left: Stored | None, right: Stored | None) -> _Pair:
    known = left or right
    zero = Scalar(known.type, 0) if isinstance(known, Scalar) else None
    return left or zero, right or zero


def _or_anything(left: Stored | None, right: Stored | None) -> _Pair:
    known = left or right
    if isinstance(known, Scalar) and known.is_constant:
        return left or known, right or known
    return _or_zero(left, right)


def tensor_type(kind: ApiType) -> Attribute:
    element = kind.args[0]
    assert isinstance(element, CType)
    return TENSORS[kind.name](ir_element(element))


class Emitter:
    def __init__(self, position: Position) -> None:
        self.root = self._draft = Draft(Block())
        self.position = position
        self.callers: tuple[Caller, ...] = ()
        self.wrapper = ""
        """What findings call the ops, within a function of our headers that has none of its own."""
        self.statements: tuple[Node, ...] = ()
        self.statements_of: dict[Operation, tuple[Node, ...]] = {}
        self.reads: set[Slot] | None = None
        """While it is a set, the variables that are read are noted in it."""
        self.group_types: dict[CType, Attribute] = {}
        """The IR's types for the cube groups' handles that have been made."""
        self._newest: dict[Hashable, Slot] = {}
        self._numbered: dict[Hashable, list[tuple[SSAValue, Draft]]] = {}
        self._constants: dict[tuple[str, Attribute], SSAValue] = {}

    @property
    def region(self) -> object:
        """Stands for the block in the making."""
        return self._draft

    def unsupported(self, problem: str, *hint: str) -> Unsupported:
        return Unsupported(self.position, problem, *hint)

    def add(self, op: _Op) -> _Op:
        record_position(op, self.position, self.callers, self.wrapper)
        self.statements_of[op] = self.statements
        self._draft.block.add_op(op)
        return op

    @contextmanager
    def named(self, name: str) -> Generator[None]:
        """Findings call the ops so, unless a function of our headers has given them its name."""
        outer, self.wrapper = self.wrapper, self.wrapper or name
        try:
            yield
        finally:
            self.wrapper = outer

    def pure(
        self, op: type[Operation], result: Attribute, operands: tuple[SSAValue, ...]
    ) -> SSAValue:
        """Value numbering: a quarter of an inlined kernel's ops would repeat an earlier one."""
        known = self._numbered.setdefault((op, *operands), [])
        for value, draft in reversed(known):
            if draft.is_in_reach and value.type == result:
                return value
        known[:] = [each for each in known if each[1].is_in_reach]
        (value,) = self.add(op.create(operands=operands, result_types=[result])).results
        known.append((value, self._draft))
        return value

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
        """What was never set is an undefined number, a null pointer or a tensor without memory."""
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
        if value is None and is_number(kind):
            return self.add(UndefinedOp(made)).result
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
        pointers: dict[Slot, _Pair] = {}
        values: dict[Slot, _Pair] = {}
        parts: list[_Pair] = []

        def join(left: Part | None, right: Part | None) -> Part:
            """Notes what of a pointer has to be a result of the branch, and later gives that."""
            known = left or right
            assert known is not None
            if left == right or (None in (left, right) and not _is_made_in(known, first, second)):
                return known
            if results is None:
                parts.append(_or_zero(left, right))
                return known
            return cast(Part, self.stored(known.type, next(results), known))

        results: Iterator[SSAValue] | None = None
        for slot in {**first.after, **second.after}:
            left, right = first.after.get(slot, slot.value), second.after.get(slot, slot.value)
            if slot.is_set_before_use:
                left, right = _or_anything(left, right)
            if is_same(left, right):
                self.write(slot, left)
            elif merged(left, right, condition, join):
                pointers[slot] = left, right
            elif settled := self._without_merging(condition, left, right):
                self.write(slot, settled)
            else:
                values[slot] = left, right
        results = iter(self._merge(test, first, second, [*parts, *values.values()]))
        for slot, (left, right) in pointers.items():
            self.write(slot, merged(left, right, condition, join))
        for (slot, (left, right)), result in zip(values.items(), results, strict=True):
            known = left or right
            assert known is not None
            self.write(slot, self.stored(known.type, result, known))

    @staticmethod
    def _without_merging(
        condition: Scalar, left: Stored | None, right: Stored | None
    ) -> Stored | None:
        if (left, right) == (TRUE, FALSE):
            return condition
        for function, other in ((left, right), (right, left)):
            if isinstance(function, FunctionPointer):
                either = replace(function, may_be_null=True)
                if other == either or (isinstance(other, Scalar) and other.value == 0):
                    return either
        known = left or right
        if known is None or (left and right) or is_number(known.type):
            return None
        # Using an object or a pointer that was never set is undefined, so the other one will do.
        is_made = isinstance(known, Scalar | Handle) and isinstance(known.value, SSAValue)
        return None if is_made else known

    def _merge(
        self, test: SSAValue, first: Draft, second: Draft, values: list[_Pair]
    ) -> Sequence[SSAValue]:
        kinds = [known.type for left, right in values if (known := left or right)]
        sides = [[left for left, _ in values], [right for _, right in values]]
        if first.block.first_op is None and second.block.first_op is None:
            pairs = zip(*(map(self.operand, side, kinds) for side in sides), strict=True)
            return [self.add(arith.SelectOp(test, left, right)).result for left, right in pairs]
        for draft, side in zip((first, second), sides, strict=True):
            with self.draft(draft.block):
                self.add(scf.YieldOp.create(operands=list(map(self.operand, side, kinds))))
        has_else = bool(values) or second.block.first_op is not second.block.last_op
        regions = Region(first.block), Region(second.block) if has_else else Region()
        return self.add(scf.IfOp(test, list(map(self.type_of, kinds)), *regions)).results
