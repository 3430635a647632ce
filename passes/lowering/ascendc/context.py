"""What every Ascend C rule works with."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import NamedTuple, cast

from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    IndexType,
    IntegerType,
    MemRefType,
    Signedness,
    StringAttr,
    UnitAttr,
    UnrankedMemRefType,
    UnrealizedConversionCastOp,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.utils.hints import isa

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Geometry, Index, QueueAction, ViewType, element_bytes
from ascendir.dialects.aicore.view import NO_STORAGE as NO_STORAGE
from ascendir.dialects.ascendc import ApiOp, StructType
from ascendir.dialects.ascendc.functions import VectorFunctionOp
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.diagnostics import Code, Finding
from ascendir.passes.lowering.builder import INDEX, Builder, Cell, Handle, Origin
from ascendir.passes.lowering.driver import Program
from ascendir.passes.lowering.scalars import Scalars
from ascendir.passes.lowering.unit_flags import UnitFlags

BLOCK_BYTES = 32
NO_QUEUE = -1
_NO_HANDOVER = (
    "waits for ever with unitFlag {value}: no Mmad before it has unitFlag 3",
    "give the sum's last Mmad unitFlag 3",
)

Rule = Callable[["Context", ApiOp], None]


class RuleTable(dict[str, Rule]):
    def rule(self, *mnemonics: str) -> Callable[[Rule], Rule]:
        def register(rule: Rule) -> Rule:
            self.update(dict.fromkeys(mnemonics, rule))
            return rule

        return register


class Tensor(NamedTuple):
    space: Space
    element: Attribute
    address: Index
    room: Index = 0
    """The bytes from its address to the end of its buffer. GM has no such limit."""
    size: Index = 0
    """In bytes, as `GetSize` sees it."""
    queue: Index = NO_QUEUE
    slot: Index = 0
    lead: Index = 0
    """The bytes from the start of its buffer to its address."""

    @property
    def handle(self) -> Handle:
        return Handle((self.space, self.element), self[2:])

    @property
    def element_bytes(self) -> int:
        return element_bytes(self.element)

    @property
    def is_packed(self) -> bool:
        """Whether two elements share a byte. A rule that knows how takes its views as bytes."""
        return isa(self.element, IntegerType) and self.element.bitwidth == 4

    @property
    def per_block(self) -> int:
        """The elements in one block, and so along a fractal's short side."""
        return BLOCK_BYTES // self.element_bytes


class Queue(NamedTuple):
    """What is fixed about a queue. Its cell holds its state, its buffers' length and addresses."""

    number: int
    name: str
    depth: int
    space: Space
    ready: tuple[Pipe, Pipe]
    """The flag that EnQue sets."""

    @property
    def free(self) -> tuple[Pipe, Pipe]:
        return self.ready[1], self.ready[0]


def _is_inside(lead: Index, reach: Index, room: Index) -> bool:
    if isinstance(lead, int) and isinstance(reach, int) and isinstance(room, int):
        return lead >= 0 and reach <= room
    return False


class Context:
    def __init__(
        self, program: Program, builder: Builder, inline: Callable[[Block], None], is_mixed: bool
    ) -> None:
        self.program, self.chip, self.core = program, program.chip, program.core
        self.builder, self.scalars, self.inline = builder, Scalars(builder), inline
        self.is_mixed = is_mixed
        """Whether both kinds of core run this code. Each then skips the other's calls."""
        self.queues: list[Cell] = []
        self.generation = 0
        """It goes up whenever local memory is handed out anew."""
        self.unreached: set[Operation] = set()
        """Source ops that this kind of core never gets to."""
        self.function: VectorFunctionOp | None = None
        """The one whose body is being lowered."""
        self.unit_flags = UnitFlags(builder, _NO_HANDOVER)
        self._root = builder.scope
        self._exit_checks: dict[Hashable, Callable[[], None]] = {}
        self._states: dict[Hashable, Cell] = {}
        self._declared_queues: dict[Origin, Cell] = {}

    @cached_property
    def calls(self) -> frozenset[str]:
        """The mnemonics of the calls that the kernel makes anywhere."""
        ops = self.program.graph.reachable_ops(self.program.kernel)
        return frozenset(op.ROW.mnemonic for op in ops if isinstance(op, ApiOp))

    def state(self, key: Hashable, *initial: Index) -> Cell:
        """A setting of the core, such as its mask. Change it with `update`."""
        if key not in self._states:
            self._states[key] = Cell(Handle(key, initial), self._root)
        return self._states[key]

    def update(self, cell: Cell, *parts: Index) -> None:
        self.builder.assign(cell, cell.handle._replace(parts=parts))

    def at_exit(self, key: Hashable, check: Callable[[], None]) -> None:
        """Run `check` once at the kernel's return. Its findings stand at the call that asked first.

        It sees the `state` that the paths leave, from before a `TPipe`'s destructor.
        """
        origin = self.builder.origin

        def check_there() -> None:
            self.builder.origin = origin
            check()

        self._exit_checks.setdefault(key, check_there)

    def finish(self) -> None:
        origin = self.builder.origin
        for check in self._exit_checks.values():
            check()
        self.builder.origin = origin

    def declare_queue(self, unused: Handle) -> Cell:
        """It outlives its block, since its free flags stay up until the pipe waits for them."""
        if self.builder.origin not in self._declared_queues:
            self.queues.append(Cell(unused, self._root))
            self._declared_queues[self.builder.origin] = self.queues[-1]
        return self._declared_queues[self.builder.origin]

    def report(self, finding: Finding) -> None:
        self.builder.findings[finding] = None

    def index(self, source: SSAValue) -> Index:
        """An integer operand, as a count or an address. One below 32 bits is unsigned."""
        return self.widened(self.builder.scalar(source))

    def widened(self, value: SSAValue) -> Index:
        kind, constant = value.type, self.builder.constants.get(value)
        if isinstance(kind, IndexType) or kind == i64:
            return value if constant is None else constant
        if not isinstance(kind, IntegerType):
            raise self.builder.unsupported(f"expected an integer, not {kind}", "convert it first")
        if constant is not None:
            return constant % (1 << kind.bitwidth) if kind.bitwidth < 32 else constant
        plain = self.same_bits(value, IntegerType(kind.bitwidth))
        if kind.bitwidth < 32:
            return self.builder.shared(("unsigned", plain), lambda: arith.ExtUIOp(plain, i64))
        return self.scalars.value(plain, INDEX)

    def same_bits(self, value: SSAValue, to: Attribute) -> SSAValue:
        if value.type == to:
            return value
        return self.builder.shared(
            (value, to), lambda: UnrealizedConversionCastOp.get([value], [to])
        )

    def give(self, op: ApiOp, value: Index) -> None:
        """Bind an op's integer result, whatever type it is written with."""
        kind = cast(IntegerType | IndexType, op.result.type)
        if isinstance(kind, IntegerType) and kind.signedness.data is not Signedness.SIGNLESS:
            result = self.same_bits(self.scalars.value(value, IntegerType(kind.bitwidth)), kind)
            if isinstance(value, int):
                self.builder.constants[result] = value
        else:
            result = self.scalars.value(value, kind)
        self.builder.values[op.result] = result

    def pointer(self, source: SSAValue) -> Index:
        if not isinstance(source.type, MemRefType | UnrankedMemRefType):
            return self.index(source)
        return self.builder.cell(source).handle.parts[0]

    def bind_pointer(self, source: SSAValue, address: Index) -> None:
        self.builder.bind(source, Handle("pointer", (address,)))

    def fields(self, source: SSAValue) -> dict[str, Index]:
        """Of a parameter struct. A field of its element type is given as its bits."""
        handle = self.builder.cell(source).handle
        return dict(zip(cast(StructType, handle.kind).FIELDS, handle.parts, strict=True))

    def tensor(self, source: SSAValue) -> Tensor:
        handle = self.builder.cell(source).handle
        space, element = cast(tuple[Space, Attribute], handle.kind)
        return Tensor(space, element, *handle.parts)

    def at(self, tensor: Tensor, offset_bytes: Index) -> Tensor:
        """The rest of a tensor, from a byte on."""
        if tensor.address == NO_STORAGE:
            return tensor
        address = self.scalars.add(tensor.address, offset_bytes)
        if tensor.space is Space.GM:
            lead = self.scalars.add(tensor.lead, offset_bytes) if tensor.size != 0 else 0
            return tensor._replace(address=address, lead=lead)
        room, size = (self.scalars.sub(each, offset_bytes) for each in (tensor.room, tensor.size))
        lead = self.scalars.add(tensor.lead, offset_bytes)
        return tensor._replace(address=address, room=room, size=size, lead=lead)

    def bytes_of(self, tensor: Tensor, count: Index) -> Index:
        if tensor.is_packed:
            return self.scalars.div(count, 2)
        return self.scalars.mul(count, tensor.element_bytes)

    def view(
        self,
        tensor: Tensor,
        sizes: Sequence[Index],
        strides: Sequence[Index] = (1,),
        fractal: aicore.Fractal | None = None,
        reach: Index | None = None,
        unaligned: bool = False,
        may_be_empty: bool = False,
    ) -> SSAValue:
        """What an instruction touches of a tensor, from its start, with the checks that go with it.

        `reach` is the bytes up to the last one touched, which a boxed view must be told. One that
        `may_be_empty` can then lie beyond its tensor.
        """
        scalars, attributes, within = self.scalars, dict[str, Attribute](), ()
        if tensor.is_packed:
            problem = "this call is not modelled for int4b_t"
            raise self.builder.unsupported(problem, "pass the tensor's bytes with ReinterpretCast")
        if tensor.address == NO_STORAGE:
            what = "a local tensor that comes from no queue, buffer or fixed address"
            hint = "get it from a queue's AllocTensor or a TBuf's Get, or give it an address"
            if tensor.space is Space.GM:
                what, hint = "a global tensor without a buffer", "call SetGlobalBuffer first"
            self.require(1, 0, Code.PROGRAMMING_MODEL, f"uses {what}", hint)
            sizes, tensor = [0 for _ in sizes], tensor._replace(address=0)
        elif tensor.space is not Space.GM and self.reaches(tensor.space):
            reach = self._reach(tensor, sizes, strides) if reach is None else reach
            problem = "touches {value} bytes of a tensor that has {limit}"
            hint = "lower the count or the index, or give the tensor a longer buffer"
            room = scalars.max(tensor.room, 0) if may_be_empty else tensor.room
            if self.function is not None and self.function.threads:
                problem = "reaches {value} bytes into a buffer that has {limit}"
                ends = scalars.add(tensor.lead, reach), scalars.add(tensor.lead, tensor.room)
                self.require(*ends, Code.OUT_OF_BOUNDS, problem, "lower the index")
            else:
                self.require(reach, room, Code.OUT_OF_BOUNDS, problem, hint)
            problem, hint = "starts {value} bytes before its tensor", "raise the index"
            self.require(scalars.sub(0, tensor.lead), 0, Code.OUT_OF_BOUNDS, problem, hint)
            self._require_usable(tensor, reach)
            if not _is_inside(tensor.lead, reach, tensor.room):
                within = tensor.lead, tensor.room
            if not isinstance(tensor.queue, int):
                self._use_buffer_of_any_queue(tensor)
            elif tensor.queue != NO_QUEUE:
                attributes["about"] = self._use_queue_buffer(self.queues[tensor.queue], tensor.slot)
        elif tensor.space is Space.GM and tensor.size != 0:
            reach = self._reach(tensor, sizes, strides) if reach is None else reach
            self._require_declared(tensor, reach)
        if unaligned:
            attributes["unaligned"] = UnitAttr()
        geometry = Geometry(tensor.address, [-1 for _ in sizes], strides, [0 for _ in sizes], sizes)
        view_type = ViewType.of(tensor.space, tensor.element, fractal)
        return self.builder.view(view_type, geometry, None, attributes, within)

    def lent(self, view: SSAValue, owner: str) -> SSAValue:
        """The same bytes of another core's memory."""
        assert isinstance(op := view.owner, aicore.ViewOp)
        return self.builder.view(op.result.type, op.geometry, None, {"owner": StringAttr(owner)})

    def _reach(self, tensor: Tensor, sizes: Sequence[Index], strides: Sequence[Index]) -> Index:
        scalars, last = self.scalars, 0
        if 0 in sizes:
            return 0
        for size, stride in zip(sizes, strides, strict=True):
            last = scalars.add(last, scalars.mul(scalars.sub(size, 1), stride))
        return scalars.mul(scalars.add(last, 1), tensor.element_bytes)

    def _require_usable(self, tensor: Tensor, reach: Index) -> None:
        """A static tensor passes no allocator that would keep it out of the reserved bytes.

        The vendor's own samples use them, since only spills and some library calls collide.
        """
        memory = self.chip.memories.get(tensor.space)
        if memory and memory.reserved and tensor.queue == NO_QUEUE and reach != 0:
            reaches = f"reaches {{value}} bytes into {tensor.space.upper()}"
            beyond = f"{reaches}, which has {{limit}}"
            problem = f"{reaches}, whose bytes from {{limit}} on are reserved for Ascend C"
            end, hint = self.scalars.add(tensor.address, reach), "give the tensor a lower address"
            self.require(end, memory.size, Code.MEMORY_OVERFLOW, beyond, hint)
            self.require(end, memory.usable, Code.MEMORY_OVERFLOW, problem, hint, warns=True)

    def _require_declared(self, tensor: Tensor, reach: Index) -> None:
        """Only a warning: the device ignores the size, and the memory behind it may be longer."""
        scalars = self.scalars
        end = scalars.select(scalars.at_least(reach, 1), scalars.add(tensor.lead, reach), 0)
        problem = "reaches {value} bytes into a global tensor that is declared with {limit}"
        hint = "keep within the size that SetGlobalBuffer was given, or give it the true one"
        self.require(end, tensor.size, Code.OUT_OF_BOUNDS, problem, hint, warns=True)
        problem, before = (
            "starts {value} bytes before its global tensor",
            scalars.sub(0, tensor.lead),
        )
        self.require(before, 0, Code.OUT_OF_BOUNDS, problem, "raise the index", warns=True)

    def slot_in(self, queue: Queue, tensor: Tensor) -> Index:
        """Which of a queue's buffers a tensor lies in, or -1."""
        return self.scalars.select(self.scalars.equal(tensor.queue, queue.number), tensor.slot, -1)

    def _use_buffer_of_any_queue(self, tensor: Tensor) -> None:
        for cell in self.queues:
            queue = cast(Queue, cell.handle.kind)
            if queue.space is tensor.space:
                self.call_queue(cell, QueueAction.USE, self.slot_in(queue, tensor))

    def _use_queue_buffer(self, cell: Cell, slot: Index) -> StringAttr:
        queue = cast(Queue, cell.handle.kind)
        self.call_queue(cell, QueueAction.USE, slot)
        return StringAttr(
            f"the tensor is from {queue.name}, which orders only {' and '.join(queue.ready)}"
        )

    def call_queue(
        self, cell: Cell, action: QueueAction, slot: Index = 0
    ) -> tuple[Index, bool | SSAValue]:
        """The buffer that the call chooses, and its answer."""
        queue, (state, *rest) = cast(Queue, cell.handle.kind), cell.handle.parts
        if isinstance(state, int) and isinstance(slot, int):
            outcome = aicore.step_queue(action, state, slot, queue.depth)
            # A call that changes the state stays, so that a later fault can point back at it.
            if outcome.fault is None and outcome.state == state:
                return outcome.slot, bool(outcome.answer)
        else:
            outcome = None
        operands = self.scalars.value(state, i64), self.scalars.value(slot, INDEX)

        def make() -> aicore.QueueOp:
            return aicore.QueueOp(action, *operands, queue.name, queue.depth)

        if action is QueueAction.USE:
            self.builder.shared((action, queue.number, *operands), make)
            return slot, False
        op = self.builder.emit(make())
        self.update(cell, outcome.state if outcome else op.next_state, *rest)
        return (outcome.slot, bool(outcome.answer)) if outcome else (op.chosen, op.answer)

    def require(
        self,
        value: Index,
        limit: Index,
        code: Code,
        problem: str,
        hint: str,
        *,
        warns: bool = False,
    ) -> None:
        self.scalars.require(value, limit, code, problem, hint, warns=warns)

    def fail(self, code: Code, problem: str, hint: str, *, warns: bool = False) -> None:
        """A finding wherever a path, or a run, gets here."""
        self.require(1, 0, code, problem, hint, warns=warns)

    def reaches(self, space: Space) -> bool:
        """False only for the other kind of core's memory in a mixed kernel."""
        memory = self.chip.memories.get(space)
        return not self.is_mixed or memory is None or memory.core is self.core

    def runs(self, *pipes: Pipe) -> bool:
        return not self.is_mixed or all(
            pipe is Pipe.ALL or self.chip.has_pipe(self.core, pipe) for pipe in pipes
        )

    def issue(self, *steps: Operation, when: bool | SSAValue = True) -> None:
        """The steps of one call. In a mixed kernel, a core skips a call that it cannot run."""
        pipes = [
            a.data for s in steps for a in s.properties.values() if isinstance(a, aicore.PipeAttr)
        ]
        views = (v.owner for s in steps for v in s.operands if isinstance(v.owner, aicore.ViewOp))
        spaces = [each.result.type.space for each in views if each.owner is None]
        if self.runs(*pipes) and all(map(self.reaches, spaces)):
            self.builder.issue_if(when, *steps)
        else:
            for step in steps:
                step.drop_all_references()

    def handshake(self, source: Pipe, destination: Pipe) -> list[Operation]:
        """A set and its wait within a library call, on an id that is free at the time."""
        flags = aicore.SetFlagOp, aicore.WaitFlagOp
        return [flag(source, destination, aicore.LIBRARY_ID) for flag in flags]
