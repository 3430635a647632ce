"""a5's vector functions: where one begins and ends, and which thread of it runs."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import IntegerAttr, StringAttr, i32, i64
from xdsl.ir import Block, SSAValue

from ascendir.dialects.aicore import IntrinsicOp
from ascendir.dialects.ascendc import TPosition
from ascendir.dialects.ascendc.functions import VectorFunctionOp
from ascendir.dialects.target import Space
from ascendir.frontend.api.registers import lane_name, operation_of
from ascendir.frontend.irgen.values import NOTHING, InMemory, Scalar, Value
from ascendir.frontend.parse.ctypes import (
    BYTE,
    LONG,
    UINT,
    VOID,
    ApiType,
    CType,
    TemplateArgument,
    size_of,
)
from ascendir.frontend.parse.nodes import Node

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_AXES = "xyz"
_BLOCK_BYTES = 32
_AMONG_THREADS = ("barrier", "fence", "lane", "ballot", "shfl", "reduce_")


class VectorFunctions:
    SCOPES = ("__vector_scope", "__thread_scope")
    """An `if` on one of these is a vector function. The arguments are its counts of threads."""

    def __init__(self, translator: Translator) -> None:
        self._t, self._emitter = translator, translator.emitter
        self.is_within = False
        self._counts: Sequence[Scalar] = ()
        self._launch: dict[str, Scalar] = {}
        """What the launch of a kernel that is all threads gives it."""
        self._unnamed: dict[int, Scalar] = {}
        self._static_bytes = 0
        self.by_name = {
            "__thread_index": self._thread_index,
            "__thread_count": self._thread_count,
            "__block_count": self._block_count,
            "__in_thread": self._intrinsic,
            "__atomic": self._atomic,
        }

    @property
    def is_all_threads(self) -> bool:
        return "blockDim.x" in self._launch

    @contextmanager
    def scope(self, counts: Sequence[Value] = ()) -> Generator[None]:
        """It is given copies, so what it writes to the variables around it is dropped."""
        if self.is_within:
            if counts or self._counts:
                problem = "a vector function starts another"
                raise self._emitter.unsupported(problem, "call it as a plain one")
            yield
            return
        emitter, numbers = self._emitter, [self._t.places.scalar(each) for each in counts]
        position, wrapper = emitter.position, emitter.wrapper
        self.is_within, self._counts, emitter.wrapper = True, numbers, ""
        try:
            with emitter.draft() as body:
                yield
        finally:
            self.is_within, self._counts = False, ()
        emitter.position = position
        emitter.add(VectorFunctionOp(body.block, [self._t.api.binder.number(n) for n in numbers]))
        emitter.wrapper = wrapper

    def finish(self) -> None:
        """A kernel that reads a thread's number outside any function is itself one."""
        if not self.is_all_threads:
            return
        body, one = Block(), Scalar(UINT, 1)
        for op in list(self._emitter.root.block.ops):
            if not isinstance(op, arith.ConstantOp | memref.AllocaOp):
                op.detach()
                body.add_op(op)
        counts = [self._launch.get(f"blockDim.{axis}", one) for axis in _AXES]
        # Value numbering would reuse a conversion that is now in the body.
        operands = [self._emitter.add(arith.ExtUIOp(each, i64)) for each in self._operands(counts)]
        self._emitter.add(VectorFunctionOp(body, operands))
        self._t.calls.not_inline.clear()

    def _axis(self, value: Value) -> int:
        axis = self._t.places.scalar(value).value
        assert isinstance(axis, int)
        return axis

    def _from_launch(self, name: str) -> Scalar:
        if name not in self._launch:
            self._launch[name] = self._t.places.scalar(self._t.parameters.make(UINT, name))
        return self._launch[name]

    def _need_threads(self) -> None:
        """Outside any function, such a call shows that the whole kernel is one."""
        if not self.is_within:
            self._from_launch("blockDim.x")

    def _thread_count(self, _: Sequence[TemplateArgument], args: Sequence[Value]) -> Scalar:
        if self._counts:
            return self._counts[self._axis(args[0])]
        self._from_launch("blockDim.x")
        return self._from_launch(f"blockDim.{_AXES[self._axis(args[0])]}")

    def _thread_index(self, _: Sequence[TemplateArgument], args: Sequence[Value]) -> Value:
        if self._thread_count((), args).value == 1:
            return Scalar(UINT, 0)
        axis = self._emitter.constant(self._axis(args[0]), i32)
        return Scalar(UINT, self._emitter.add(IntrinsicOp("thread", "", [axis], i32)).results[0])

    def _block_count(self, _: Sequence[TemplateArgument], args: Sequence[Value]) -> Scalar:
        """Along y or z. It is 1 unless the kernel names that axis somewhere, maybe later."""
        axis, name = self._axis(args[0]), f"gridDim.{_AXES[self._axis(args[0])]}"
        if name in self._launch:
            return self._launch[name]
        if axis not in self._unnamed:
            with self._emitter.at_entry():
                one = self._emitter.add(arith.ConstantOp(IntegerAttr(1, i32)))
            self._unnamed[axis] = Scalar(UINT, one.result)
        if not self._axis(args[1]):
            return self._unnamed[axis]
        given, placeholder = self._from_launch(name), self._unnamed[axis].value
        assert isinstance(placeholder, SSAValue) and isinstance(placeholder.owner, arith.ConstantOp)
        if isinstance(given.value, int):
            placeholder.owner.value = IntegerAttr(given.value, i32)
        else:
            placeholder.replace_all_uses_with(self._emitter.operand(given))
        return given

    def _operands(self, args: Sequence[Value]) -> list[SSAValue]:
        return [self._emitter.operand(self._t.places.scalar(each)) for each in args]

    def _intrinsic(self, explicit: Sequence[TemplateArgument], args: Sequence[Value]) -> Value:
        result, given = explicit[:2]
        assert isinstance(result, CType)
        made = None if result == VOID else self._emitter.type_of(result)
        types = " ".join(lane_name(self._emitter, each) for each in (result, given)).strip()
        name = operation_of(self._t, args[0])
        if name.startswith(_AMONG_THREADS):
            self._need_threads()
        op = self._emitter.add(IntrinsicOp(name, types, self._operands(args[1:]), made))
        return Scalar(result, op.result) if op.result else NOTHING

    def _atomic(self, explicit: Sequence[TemplateArgument], args: Sequence[Value]) -> Value:
        kind, (name, word, *values) = explicit[0], args
        assert isinstance(kind, CType)
        self._need_threads()
        operands = [self._t.api.binder.handle(word), *self._operands(values)]
        form, made = StringAttr(operation_of(self._t, name)), self._emitter.type_of(kind)
        return Scalar(
            kind, self._emitter.call("thread_atomic", operands, made, form=form).results[0]
        )

    def in_ub(self, variable: Node) -> InMemory:
        """An `extern` array is the memory that a pipe hands out. The others lie above all that."""
        t, size = self._t, size_of(variable.type) or 0
        usable = t.unit.chip.memories[Space.UB].usable
        self._static_bytes += size + -size % _BLOCK_BYTES
        start = usable - self._static_bytes if size else 0
        if start < 0:
            problem = f"the arrays in UB come to {self._static_bytes} bytes, of {usable}"
            raise self._emitter.unsupported(problem, "make them shorter")
        numbers = TPosition.VECCALC, start, size or usable - self._static_bytes
        with self._emitter.at_entry():
            args = [Scalar(LONG, int(each)) for each in numbers]
            tensor = t.api.construct(ApiType("LocalTensor", (BYTE,)), args, variable.name)
            address = t.api.tensors.method(tensor, "GetPhyAddr", (), ())
        assert address is not None
        return InMemory(variable.type, t.places.scalar(address), address_space=1)
