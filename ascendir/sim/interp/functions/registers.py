"""Turns the ops of a register-level function into closures, as `Steps` does those around it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute, Operation

from ascendir.dialects import aicore
from ascendir.dialects.aicore import AccessOp, IntrinsicOp, element_bytes
from ascendir.dialects.aicore.functions import MASK, MASK_BITS, is_register
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.diagnostics import Code, Note
from ascendir.sim.checks.local_order import LocalOrder
from ascendir.sim.dtypes import dtype_of
from ascendir.sim.faults import Stop, finding_at
from ascendir.sim.hardware.core import Registers
from ascendir.sim.instruction import Instruction
from ascendir.sim.interp.functions.activation import Activation, Site, runs_of
from ascendir.sim.interp.functions.intrinsics import Signature, formula_of
from ascendir.sim.interp.functions.moves import BLOCK_BYTES, Form
from ascendir.sim.interp.steps import RegisterFile, Step
from ascendir.sim.memory import Memory
from ascendir.sim.operations.call import Array, OperandError
from ascendir.sim.results import Source

_CONTIGUOUS = ("load", "load_unpack", "load_repeat", "broadcast")


class Lanes(NamedTuple):
    """A register's value."""

    data: Array
    shadow: Array | None = None
    """The same with other values for what is undefined. Where results differ, they are too."""
    follows: int = 0
    """The accesses that it comes after, as `LocalOrder` numbers them."""


def _size(kind: Attribute) -> int:
    assert isinstance(kind, IntegerType)
    return MASK_BITS if kind == MASK else kind.bitwidth // 8


def blank_register(kind: Attribute, *, is_defined: bool) -> Lanes:
    zeros = np.zeros(_size(kind), np.bool_ if kind == MASK else np.uint8)
    return Lanes(zeros, None if is_defined or kind == MASK else ~zeros)


class State:
    """Of one run."""

    def __init__(self, activation: Activation) -> None:
        self.activation, self.log = activation, activation.machine.log
        self.order = LocalOrder(self.log)
        self.held: dict[int, tuple[int, Source]] = {}
        """Where the last unaligned store through each variable ended, if that is within a block."""
        self.computed = self.moved = 0

    def finish(self) -> None:
        for _, source in self.held.values():
            self.lose_tail(source, "no StoreUnAlignPost follows to write it")
        # Arithmetic and accesses have units of their own.
        self.activation.cycles = max(self.computed, self.moved)
        self.activation.instructions = self.moved // 8

    def lose_tail(self, source: Source, why: str) -> None:
        problem, hint = "keeps its last partial block back", "call StoreUnAlignPost after it"
        finding = finding_at(Code.UNFINISHED_STORE, source, f"{problem}, and {why}", Note(hint))
        self.log.add(source, finding)


class RegisterSteps:
    has_bursts = False

    def __init__(self, registers: RegisterFile) -> None:
        self._registers = registers
        self.state = registers.spare()
        """The place of the run's `State`."""

    def view(self, op: aicore.ViewOp, source: Source) -> None:
        """An access reads the view's numbers itself."""

    def issue(self, op: Operation, source: Source) -> Step:
        if isinstance(op, arith.SelectOp):
            test, first, second, out = self._registers.all([*op.operands, op.result])
            return lambda r: r.__setitem__(out, r[first if r[test] else second])
        if isinstance(op, IntrinsicOp) and op.result:
            return self._intrinsic(op, self._registers[op.result], source)
        if not isinstance(op, AccessOp):
            raise Stop(Code.UNSUPPORTED, source, "is not modelled in a register-level function")
        state, held = self.state, op.number("held")
        if pair := op.barrier:
            return lambda r: r[state].order.barrier(*pair)
        if op.operation.data == "flush":
            return lambda r: r[state].held.pop(held, None) and None
        return _Access(op, source, self._registers, state).step

    def _intrinsic(self, op: IntrinsicOp, out: int, source: Source) -> Step:
        places, state, (kind,) = self._registers.all(op.arguments), self.state, op.result_types
        gives_register = is_register(kind)
        signature = Signature(
            op.operation.data, op.types.data.split(), _size(kind) if gives_register else 0
        )
        formula, dtype = formula_of(signature.name), np.bool_ if kind == MASK else np.uint8

        def evaluate(operands: list[Any]) -> Any:
            try:
                result = formula(signature, *operands)
            except (OperandError, ValueError, TypeError, LookupError) as error:
                raise Stop(Code.BAD_OPERAND, source, f"cannot run: {error}") from None
            return result.view(dtype) if isinstance(result, np.ndarray) else result

        def step(r: Registers) -> None:
            given = [r[place] for place in places]
            result = evaluate([e.data if isinstance(e, Lanes) else e for e in given])
            if not gives_register:
                r[out] = result
                return
            shadow, follows = None, 0
            for each in given:
                if isinstance(each, Lanes):
                    follows |= each.follows
                    shadow = each.shadow if shadow is None else shadow
            if shadow is not None:
                shadow = evaluate([_shadow(each) for each in given])
                shadow = None if np.array_equal(shadow, result) else shadow
            r[state].computed += 1
            r[out] = Lanes(result, shadow, follows)

        return step


def _shadow(value: Any) -> Any:
    if not isinstance(value, Lanes):
        return value
    return value.data if value.shadow is None else value.shadow


class _Access:
    def __init__(self, op: AccessOp, source: Source, registers: RegisterFile, state: int) -> None:
        view = (op.outs or op.ins)[0].owner
        if not isinstance(view, aicore.ViewOp):
            raise Stop(Code.BAD_OPERAND, source, "needs a view")
        address, _, _, _, sizes = view.geometry
        self._address, self._count = registers.all([address, sizes[-1]])
        self._operands = registers.all(op.ins if op.outs else op.ins[1:])
        self._out, self._state = registers.all(op.results), state
        self._op, self._source, self._space = op, source, view.result.type.space
        self._site = Site(Instruction(source, Pipe.V, op.operation.data, {}, None), bool(op.outs))
        unit = element_bytes(view.result.type.element)
        size, index = op.number("bytes") or unit, op.number("index") or 0
        self._form = Form(op.operation.data, unit, size, index)
        self._kind, self._register = op.mem_type, op.number("register")
        self._alignment, self._held = op.number("alignment") or 1, op.number("held")
        move: Callable[[Registers, Memory, int, list[Any]], None] = self._load
        self._move = self._scalar if self._kind.is_scalar else self._store if op.outs else move

    def step(self, r: Registers) -> None:
        memory, address = r[0].memories[None, self._space], r[self._address]
        if address % self._alignment and r[self._count] > 0:
            problem, hint = f"starts at {address} of UB", f"align it to {self._alignment} bytes"
            raise Stop(Code.MISALIGNED, self._source, problem, Note(hint))
        r[self._state].moved += 1
        self._move(r, memory, address, [r[place] for place in self._operands])

    def _note(
        self, r: Registers, memory: Memory, runs: list[tuple[int, int]], given: list[Any]
    ) -> int:
        if runs and not 0 <= runs[0][0] <= runs[-1][1] <= len(memory.data):
            problem = f"touches bytes {runs[0][0]} to {runs[-1][1] - 1} of {memory.name}"
            raise Stop(Code.OUT_OF_BOUNDS, self._source, f"{problem}, which has {len(memory.data)}")
        if self._space is not Space.UB:
            return 0
        state, follows = r[self._state], 0
        for each in given:
            follows |= each.follows if isinstance(each, Lanes) else 0
        state.activation.touch(self._site, memory, np.array(runs))
        return state.order.access(self._source, self._kind, self._register, follows, runs)

    def _scattered(
        self, address: int, given: list[Any]
    ) -> tuple[Array, Array, list[tuple[int, int]]]:
        """Which elements are moved, the address of each byte of those, and their runs."""
        steps, enabled = self._form.places([e.data if isinstance(e, Lanes) else e for e in given])
        starts, unit = address + steps[enabled], self._form.unit
        runs = runs_of(starts, starts + unit) if len(starts) else []
        return enabled, starts[:, None] + np.arange(unit), runs

    def _load(self, r: Registers, memory: Memory, address: int, given: list[Any]) -> None:
        form, size = self._form, _size(self._op.result_types[0])
        if form.name in _CONTIGUOUS:
            count = r[self._count] * form.unit
            follows = self._note(
                r, memory, [(address, address + count)] if count > 0 else [], given
            )
            where, there = slice(None), slice(max(address, 0), max(address + form.size, 0))
        else:
            where, there, runs = self._scattered(address, given)
            follows = self._note(r, memory, runs, given)

        def read(data: Array) -> Array:
            found, result = data[there], np.zeros((form.lanes, form.unit), np.uint8)
            if isinstance(where, slice):
                result.reshape(-1)[: len(found)] = found
            else:
                result[where] = found
            return form.spread(result.reshape(-1), size)

        value, marks = read(memory.data), memory.undefined
        is_defined = marks is None or not marks[there].any()
        shadow = None if marks is None or is_defined else value ^ read(marks)
        r[self._out[0]] = Lanes(value, shadow, follows)

    def _store(self, r: Registers, memory: Memory, address: int, given: list[Any]) -> None:
        form, value = self._form, given[0]
        enabled, there, runs = self._scattered(address, given)
        self._note(r, memory, runs, given)
        memory.data[there] = rows = form.packed(value.data)[enabled]
        if memory.undefined is not None and value.shadow is None:
            memory.undefined[there] = 0
        elif memory.undefined is not None and runs:
            differs = (form.packed(value.shadow)[enabled] != rows).any(1, keepdims=True)
            memory.undefined[there] = differs * 0xFF
            for region in memory.regions_within(runs[0][0], runs[-1][1]):
                region.is_defined = False
        if self._held is not None:
            self._hold(r[self._state], self._held, address, address + there.size)

    def _hold(self, state: State, variable: int, start: int, end: int) -> None:
        expected, last = state.held.pop(variable, (start, self._source))
        if expected != start:
            state.lose_tail(last, "the next store through that variable starts elsewhere")
        if end % BLOCK_BYTES:
            state.held[variable] = end, self._source

    def _scalar(self, r: Registers, memory: Memory, address: int, given: list[Any]) -> None:
        there = slice(address, address + self._form.unit)
        self._note(r, memory, [(there.start, there.stop)], given)
        if self._out:
            r[self._out[0]] = memory.data[there].view(dtype_of(self._op.result_types[0])).item()
            return
        memory.data[there].view(dtype_of(self._op.ins[0].type))[0] = given[0]
        if memory.undefined is not None:
            memory.undefined[there] = 0
