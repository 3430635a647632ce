"""Collects the operands of the one instruction that a library routine becomes."""

from collections.abc import Callable, Sequence

from xdsl.ir import SSAValue

from ascendir.dialects.aicore import Index
from ascendir.dialects.aicore.overlap import Sharing
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.types import TensorType
from ascendir.dialects.target import Pipe
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import Context, Tensor
from ascendir.passes.lowering.ascendc.vector import masks
from ascendir.passes.lowering.ascendc.vector.overlap import Use, share
from ascendir.passes.lowering.ascendc.vector.registers import Register
from ascendir.passes.lowering.ascendc.vector.scratch import ScratchAllocator
from ascendir.passes.lowering.ascendc.vector.steps import barrier_if, vector_step
from ascendir.passes.lowering.builder import INDEX

Shape = Sequence[Index]


class LibraryCall:
    """Operands go by the row's names. A view is dense unless it is given strides."""

    def __init__(self, context: Context, op: ApiOp, *, is_alike_on_a5: bool = False) -> None:
        self._context, self._op = context, op
        self._ins: list[SSAValue] = []
        self._outs: list[SSAValue] = []
        self._spoilt: list[SSAValue] = []
        self._uses: dict[str, Use] = {}
        self._work = ScratchAllocator(context, op.get("tmp"))
        if context.chip.is_like_a5 and not is_alike_on_a5:
            self.refuse(f"on {context.chip.name}")

    def refuse(self, form: str) -> None:
        problem = f"{self._op.ROW.cxx_name.lstrip('_')} is not modelled {form}"
        raise self._context.builder.unsupported(problem, "write it with basic calls")

    def __getitem__(self, name: str) -> Index:
        return self._context.index(self._op[name])

    def has(self, option: str) -> bool:
        return self._op.number(option) != 0

    def is_tensor(self, name: str) -> bool:
        operand = self._op.get(name)
        return operand is not None and isinstance(operand.type, TensorType)

    def tensor(self, name: str) -> Tensor:
        return self._context.tensor(self._op[name])

    def view(self, name: str, sizes: Shape, strides: Shape = ()) -> SSAValue:
        tensor = self.tensor(name)
        view = self._context.view(tensor, sizes, strides or [*sizes[1:], 1])
        self._uses.setdefault(name, Use(tensor, [view]))
        return view

    def read(self, names: str, sizes: Shape = (), strides: Shape = ()) -> None:
        """One that is no tensor is passed as it is."""
        for name in names.split():
            if self.is_tensor(name):
                self._ins.append(self.view(name, sizes, strides))
            else:
                self._ins.append(self._context.builder.scalar(self._op[name]))

    def pass_on(self, *values: Index) -> None:
        self._ins += [self._context.scalars.value(each, INDEX) for each in values]

    def write(self, names: str, sizes: Shape, strides: Shape = ()) -> None:
        self._outs += [self.view(name, sizes, strides) for name in names.split()]

    def spoil(self, name: str, sizes: Shape, strides: Shape = ()) -> None:
        """What no result overwrites of it is undefined afterwards."""
        self._spoilt.append(self.view(name, sizes, strides))

    def scratch(
        self, least_bytes: Index, most_bytes: Index | None, *, stays_busy: bool = False
    ) -> None:
        if most_bytes != 0:
            self._work.take(least_bytes, most_bytes, stays_busy=stays_busy)

    def write_scratch(self, size: Index) -> None:
        self._work.take(size, size)
        self._outs += self._work.views
        self._work.views = []

    def require(self, value: Index, limit: Index, problem: str, hint: str) -> None:
        if self._context.runs(Pipe.V):
            self._context.require(value, limit, Code.BAD_OPERAND, problem, hint)

    def hand_over(self, source: Pipe, destination: Pipe, rows: Index = 1) -> None:
        """A flag within its loop over `rows`. It is credited only for what precedes the call."""
        context = self._context
        flags = context.handshake(source, destination)
        context.issue(*flags, when=context.scalars.at_least(rows, 1))

    def issue(
        self,
        operation: str,
        *,
        in_place: str = "dst=src",
        apart: str = "",
        begins_with_barrier: bool = False,
        ends_with_barrier: bool = False,
        leaves: Callable[[Context], None] = masks.restore_mask,
        **options: str | int | None,
    ) -> None:
        """The pairs of `in_place` may be one tensor, and must otherwise lie `apart` too."""
        context, uses = self._context, self._uses
        scratch = [*self._work.views, *self._spoilt]
        step = vector_step(operation, self._ins, self._outs, scratch, **options)
        for pairs, sharing in ((in_place, Sharing.SAME_OR_APART), (apart, Sharing.APART)):
            for written, _, other in (pair.partition("=") for pair in pairs.split()):
                if written in uses and other in uses:
                    share(step, sharing, (written, uses[written]), (other, uses[other]))
        self._work.keep_apart(step, **uses)
        leaves(context)
        for register in Register:
            register.spoil(context)
        context.issue(
            *barrier_if(context, begins_with_barrier), step, *barrier_if(context, ends_with_barrier)
        )
