"""Loops: run now if they only compute constants, else an `scf.for` if they count, else a `while`.

A loop is translated on the hope that it changes no variable, and again with those that it did
change as loop-carried values. All others stay the constants that they were.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from xdsl.dialects import scf
from xdsl.dialects.builtin import i64
from xdsl.ir import Block, Region, SSAValue

from ascendir.dialects.aicore import UndefinedOp
from ascendir.frontend.irgen.calls import Breakable
from ascendir.frontend.irgen.counted_loops import count_of, final_value
from ascendir.frontend.irgen.emitter import FALSE, TRUE, Draft, is_same
from ascendir.frontend.irgen.endless_loops import require_reachable_bound, require_unwrapped_bound
from ascendir.frontend.irgen.pointer_merges import at_loop_head
from ascendir.frontend.irgen.values import (
    Address,
    Handle,
    Place,
    Record,
    Scalar,
    Slot,
    Stored,
    Value,
)
from ascendir.frontend.parse.control import Control
from ascendir.frontend.parse.ctypes import BOOL, LONG, ArrayType, CType, PointerType, ReferenceType
from ascendir.frontend.parse.nodes import Node

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_MAX_CONSTANT_ITERATIONS = 1024
_MAX_WORDS_COPIED = 4096
_MAX_UNROLLED_ITERATIONS = 64
_RISKY = ("/", "%", "=", "++", "--")
_SETS_UP = {"ascendc.pipe.init_queue", "ascendc.pipe.init_buffer"}
_OF_IDS = {"ascendc.pipe.alloc_event_id", "ascendc.pipe.release_event_id"}
"""A loop of these is unrolled, so that addresses and ids stay known, unless it returns its ids."""
_ADDRESSES = ("ascendc.local_tensor.subindex", "ascendc.local_tensor.get_phy_addr")
"""So is one that does nothing but arithmetic and these: it fills a list of blocks."""
_FLAGS = tuple(
    (f"ascendc.{each}", f"pto.{each}", f"pto.{each}_dyn") for each in ("set_flag", "wait_flag")
)
"""And one that only primes or drains flags, whose ids then stay known."""


def _sets_up(draft: Draft) -> bool:
    counts = Counter(op.name for op in draft.block.walk())
    return not _SETS_UP.isdisjoint(counts) or len({counts[name] for name in _OF_IDS}) > 1


def _has_only(draft: Draft, *kinds: str) -> bool:
    names = {op.name for op in draft.block.walk() if op.dialect_name() not in ("arith", "builtin")}
    names.discard(UndefinedOp.name)
    return bool(names) and names <= {*kinds}


@dataclass
class _Lessons:
    """What earlier attempts showed. Without them a nest would take exponential time."""

    emits: bool = False
    counts: bool = True
    carried: list[Slot] = field(default_factory=list[Slot])


class _Loop(NamedTuple):
    test: Callable[[], Scalar]
    body: Callable[[], None]
    update: Callable[[], object]
    left: Slot
    lessons: _Lessons


class Loops:
    def __init__(self, translator: Translator) -> None:
        self._t, self._emitter, self._arithmetic = (
            translator,
            translator.emitter,
            translator.arithmetic,
        )
        self.word_stores = 0
        """A loop that fills an object by words is unrolled, so that its fields stay known."""
        self._lessons: dict[Hashable, _Lessons] = {}

    def loop(self, node: Node, parts: Control) -> None:
        emitter, frame = self._emitter, self._t.calls.frame
        left = emitter.slot(BOOL, (node, "left"), FALSE)
        frame.breakables.append(Breakable(left, is_loop=True))
        try:
            loop = self._parts(node, parts, left)
            if not self._run_now(loop) and not self._counted(parts, loop):
                self._general(loop)
        finally:
            frame.breakables.pop()
        emitter.write(frame.skipping, frame.returned.value)

    def _parts(self, node: Node, parts: Control, left: Slot) -> _Loop:
        t, emitter, variable, step = self._t, self._emitter, parts.variable, parts.step
        iterations = emitter.slot(LONG, (node, "iterations"), Scalar(LONG, 0))
        is_first = emitter.slot(BOOL, (node, "first"), Scalar(BOOL, int(node.kind == "do_stmt")))
        items = self._range(parts) if node.kind == "cxx_for_range_stmt" else None

        def written_test() -> Scalar:
            if items is not None and isinstance(items.type, ArrayType):
                length = Scalar(LONG, items.type.length or 0)
                return self._arithmetic.binary("<", t.places.scalar(iterations), length)
            # What a condition declares belongs to the body, so the body makes that test.
            return t.statements.truth(None if variable else parts.condition)

        def test() -> Scalar:
            def unless_first() -> Scalar:
                return t.places.scalar(
                    t.expressions.choose(t.places.scalar(is_first), lambda: TRUE, written_test)
                )

            return t.places.scalar(
                t.expressions.choose(t.places.scalar(left), lambda: FALSE, unless_first)
            )

        def body() -> None:
            objects, goes_on = list[Value](), TRUE
            if variable is not None and items is not None:
                number = t.places.scalar(iterations)
                objects = self._take_item(variable, t.places.element(items, number))
                emitter.write(iterations, self._arithmetic.binary("+", number, Scalar(LONG, 1)))
            elif variable is not None:
                objects = t.variables.define(variable)
                goes_on = t.statements.truth(parts.condition)
            emitter.branch(
                goes_on, lambda: t.statements.block(parts.body), lambda: emitter.write(left, TRUE)
            )
            t.lifetimes.destroy(objects)
            emitter.write(t.calls.frame.skipping, FALSE)
            emitter.write(is_first, FALSE)
            t.move_to(node)

        def update() -> None:
            if step is None:
                return
            # Its own variable is dead after a `break`, and stepping it anyway keeps it a count.
            is_own = _is_harmless(step) and step.operands[0].bare.referenced in _declared(parts)
            evaluate = partial(t.statements.discarded, step)
            emitter.branch(FALSE if is_own else t.places.scalar(left), lambda: None, evaluate)

        return _Loop(
            test, body, update, left, self._lessons.setdefault((emitter.callers, node), _Lessons())
        )

    def _range(self, parts: Control) -> Place:
        assert parts.condition is not None
        items = self._t.expressions.evaluate(parts.condition)
        if isinstance(items, Record) and items.type.declaration.is_built_in:
            items = next(iter(items.members.values()), items)  # A `std::array`.
        if not (isinstance(items, Place) and isinstance(items.type, ArrayType)):
            problem = "a loop over anything but an array is not modelled"
            raise self._emitter.unsupported(problem, "count with an index")
        return items

    def _take_item(self, variable: Node, item: Place) -> list[Value]:
        t, kind = self._t, variable.type
        if isinstance(kind, ReferenceType):
            return t.variables.bind(variable, t.objects.bound(item, kind, variable))
        t.construction.from_value(copy := t.objects.blank(kind, variable), item)
        return t.variables.bind(variable, copy)

    def _run_now(self, loop: _Loop) -> bool:
        """Run the iterations that need no loop. Returns whether those were all."""
        for iteration in range(0 if loop.lessons.emits else _MAX_WORDS_COPIED + 1):
            is_last, word_stores = False, self.word_stores
            with self._emitter.draft() as draft:
                test = loop.test()
                if test == TRUE:
                    loop.body()
                    loop.update()
                    with self._emitter.draft() as ahead:
                        is_last = loop.test() == FALSE
                    self._emitter.discard(ahead)
            sets_up = iteration < _MAX_UNROLLED_ITERATIONS and (
                _sets_up(draft)
                or _has_only(draft, *_ADDRESSES)
                or any(_has_only(draft, *each) for each in _FLAGS)
                # A pointer into an object cannot be carried round a loop.
                or any(isinstance(v, Address) and v != s.value for s, v in draft.after.items())
                or any(_gets_first_tensor(s, v) for s, v in draft.after.items())
            )
            is_free = not draft.block.first_op and iteration < _MAX_CONSTANT_ITERATIONS
            is_once = test == FALSE or (is_last and iteration == 0)
            if not test.is_constant or not (
                is_free or is_once or sets_up or word_stores != self.word_stores
            ):
                self._emitter.discard(draft)
                loop.lessons.emits = iteration == 0
                return False
            self._emitter.adopt(draft)
            if test == FALSE:
                return True
        return False

    def _carried(
        self, loop: _Loop, attempt: Callable[[list[Slot]], list[Draft]]
    ) -> tuple[list[Slot], list[Draft]]:
        """The variables that change, as a fixed point. It starts from those of the last visit."""
        guesses = map(self._emitter.successor, loop.lessons.carried)
        carried = [slot for slot in dict.fromkeys(guesses) if slot and _can_be_carried(slot)]
        while True:
            drafts = attempt(carried)
            written = {slot: None for draft in drafts for slot in draft.after}
            changed = [
                slot
                for slot in written
                if slot not in carried
                and not all(_stays(slot.value, d.after.get(slot, slot.value)) for d in drafts)
            ]
            if not changed:
                loop.lessons.carried = carried
                self._require_one_array(carried, drafts)
                return carried, drafts
            self._emitter.discard(*drafts)
            for slot in list(changed):
                # A pointer that the loop sets to one object may as well have pointed there before.
                after = next(d.after[slot] for d in reversed(drafts) if slot in d.after)
                if (pointer := at_loop_head(slot.value, after)) and pointer != slot.value:
                    changed.remove(slot)
                    self._emitter.write(slot, pointer)
            carried = carried + changed

    def _require_one_array(self, carried: list[Slot], drafts: list[Draft]) -> None:
        """A loop carries a pointer to an object as its index."""
        for slot, draft in product(carried, drafts):
            before, after = slot.value, draft.after.get(slot, slot.value)
            if not (isinstance(before, Address) or isinstance(after, Address)):
                continue
            if at_loop_head(before, after) != before or not isinstance(before, Address):
                problem = f"this {slot.type} cannot differ from one iteration to the next"
                raise self._emitter.unsupported(problem, "point into one array throughout")

    def _receive(self, slots: list[Slot], values: list[SSAValue] | tuple[SSAValue, ...]) -> None:
        for slot, value in zip(slots, values, strict=True):
            self._emitter.write(slot, self._emitter.stored(self._type_of(slot), value, slot.value))

    def _operands(self, slots: list[Slot]) -> list[SSAValue]:
        return [self._emitter.operand(_carried_part(slot), self._type_of(slot)) for slot in slots]

    @staticmethod
    def _type_of(slot: Slot) -> CType:
        return (_carried_part(slot) or slot).type

    def _block_for(self, slots: list[Slot], *first: object) -> Block:
        return Block(
            arg_types=[
                *(i64 for _ in first),
                *(self._emitter.type_of(self._type_of(s)) for s in slots),
            ]
        )

    def _general(self, loop: _Loop) -> None:
        emitter = self._emitter

        def attempt(carried: list[Slot]) -> list[Draft]:
            with emitter.draft(self._block_for(carried)) as header:
                self._receive(carried, header.block.args)
                emitter.add(scf.ConditionOp(emitter.operand(loop.test()), *self._operands(carried)))
            with emitter.draft(self._block_for(carried)) as body:
                self._receive(carried, body.block.args)
                for flag in (loop.left, self._t.calls.frame.returned):
                    emitter.write(flag, FALSE)
                loop.body()
                loop.update()
                emitter.add(scf.YieldOp(*self._operands(carried)))
            return [header, body]

        carried, drafts = self._carried(loop, attempt)
        regions = [Region(draft.block) for draft in drafts]
        made = emitter.add(
            scf.WhileOp(self._operands(carried), drafts[0].block.arg_types, *regions)
        )
        self._receive(carried, tuple(made.results))

    def _counted(self, parts: Control, loop: _Loop) -> bool:
        emitter, arithmetic = self._emitter, self._arithmetic
        with emitter.draft() as bounds:
            count = count_of(self._t, parts) if loop.lessons.counts else None
        is_pure = not bounds.after and all(
            op.name.startswith("arith.") or op.name.endswith(("_idx", "_num", ".require"))
            for op in bounds.block.walk()
        )
        if count is None or not is_pure:
            emitter.discard(bounds)
            return False
        variable, others = count.variable, list[Slot]()

        def attempt(carried: list[Slot]) -> list[Draft]:
            others[:] = [slot for slot in carried if slot is not variable]
            with emitter.draft(self._block_for(others, variable)) as body:
                index = Scalar(LONG, body.block.args[0])
                current = arithmetic.convert(
                    arithmetic.negate(index) if count.is_down else index, variable.type
                )
                emitter.write(variable, current)
                self._receive(others, body.block.args[1:])
                loop.body()
                loop.lessons.counts &= variable.value == current and loop.left.value == FALSE
                emitter.add(scf.YieldOp(*self._operands(others)))
            del body.after[variable]
            return [body] if loop.lessons.counts else []

        _, drafts = self._carried(loop, attempt)
        if not drafts or not count.reads.isdisjoint(others):
            loop.lessons.counts = False
            emitter.discard(bounds, *drafts)
            return False
        emitter.adopt(bounds)
        if count.unsigned_bound:
            require_unwrapped_bound(self._t, count.unsigned_bound)
        if count.may_be_too_narrow:
            require_reachable_bound(self._t, count.stop, variable.type)
        start, stop, step = map(emitter.operand, (count.start, count.stop, count.step))
        made = emitter.add(scf.ForOp(start, stop, step, self._operands(others), drafts[0].block))
        self._receive(others, tuple(made.results))
        if not any(
            self._t.calls.frame.variables.get(each) is variable for each in _declared(parts)
        ):
            emitter.write(variable, final_value(self._t, count))
        return True


def _can_be_carried(slot: Slot) -> bool:
    """Without a look at the loop, which may set a null pointer to an object."""
    value = slot.value
    if isinstance(value, Address):
        return value.index is not None and not isinstance(value.may_be_null, Scalar)
    is_null = value is None or (isinstance(value, Scalar) and value.is_constant)
    return not (is_null and isinstance(slot.type, PointerType))


def _carried_part(slot: Slot) -> Stored | None:
    return (slot.value.index or slot.value) if isinstance(slot.value, Address) else slot.value


def _gets_first_tensor(slot: Slot, value: Stored | None) -> bool:
    """A loop that fills an array of tensors is unrolled, so that each one's address stays known."""
    is_unset = slot.value is None or (isinstance(slot.value, Handle) and slot.value.value is None)
    return slot.is_element and is_unset and isinstance(value, Handle) and value.value is not None


def _stays(before: Stored | None, after: Stored | None) -> bool:
    if not isinstance(before, Address):
        return is_same(before, after)
    is_moved = isinstance(after, Address) and after.index != before.index
    return not is_moved and at_loop_head(before, after) == before


def _declared(parts: Control) -> list[Node]:
    """The variables of its header, without references to others."""
    variables = parts.start.operands if parts.start and parts.start.kind == "decl_stmt" else ()
    return [each for each in variables if not isinstance(each.type, ReferenceType)]


def _is_harmless(step: Node) -> bool:
    """Whether it can neither fail nor change anything but the variable on its left."""
    if step.kind not in ("unary_operator", "compound_assignment_operator", "binary_operator"):
        return False
    return step.operator not in ("/=", "%=", ",") and all(
        each.kind not in ("call_expr", "array_subscript_expr", "compound_assignment_operator")
        and not (each.kind.endswith("ary_operator") and each.operator.lstrip("x") in _RISKY)
        for operand in step.operands[1:]
        for each in operand.walk()
    )
