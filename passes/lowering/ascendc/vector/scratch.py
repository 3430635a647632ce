"""The scratch of a library call: its tmp, or else the UB that the pipe has not handed out."""

from xdsl.dialects.builtin import UnitAttr, i8
from xdsl.ir import SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Geometry, Index, ViewType
from ascendir.dialects.aicore.overlap import Sharing
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import Context, Tensor
from ascendir.passes.lowering.ascendc.local_memory import free_ub, require_pipe
from ascendir.passes.lowering.ascendc.vector.overlap import Use, share


class ScratchAllocator:
    """`views` is empty until something is taken."""

    def __init__(self, context: Context, tmp: SSAValue | None) -> None:
        self._context, self._tmp = context, tmp
        self._tensor: Tensor | None = None
        self.views: list[SSAValue] = []

    def require(self, least_bytes: Index) -> Tensor:
        context = self._context
        if self._tmp is None:
            tensor = free_ub(context, i8)
            problem = (
                "needs {value} bytes of free UB for its scratch, and the buffers leave {limit}"
            )
            hint = "use shorter buffers, or pass one that is idle as its tmp"
        else:
            tensor = context.tensor(self._tmp)._replace(element=i8)
            problem, hint = "needs a tmp of {value} bytes, and is given {limit}", "lengthen the tmp"
        if context.runs(Pipe.V):
            if self._tmp is None:
                require_pipe(context)
            size = max(0, tensor.size) if isinstance(tensor.size, int) else tensor.size
            context.require(least_bytes, size, Code.MISSING_SCRATCH, problem, hint)
        self._tensor = tensor
        return tensor

    def take(
        self, least_bytes: Index, most_bytes: Index | None = None, *, stays_busy: bool = False
    ) -> None:
        """It writes all of it, or the first `most_bytes`.

        Unless it `stays_busy`, a barrier follows its last use within the call, so that calls do
        not race with each other for the free UB.
        """
        context, tensor = self._context, self.require(least_bytes)
        size = tensor.size if most_bytes is None else context.scalars.min(most_bytes, tensor.size)
        if self._tmp is not None:
            self.views = [context.view(tensor, [size])]
        elif not isinstance(size, int) or size > 0:
            attributes = {} if stays_busy else {"library": UnitAttr()}
            geometry = Geometry(tensor.address, [-1], [1], [0], [size])
            view_type = ViewType.of(Space.UB, i8)
            self.views = [context.builder.view(view_type, geometry, "free_ub", attributes)]

    def keep_apart(self, step: aicore.Instruction, **uses: Use) -> None:
        name = "free_ub" if self._tmp is None else "tmp"
        for other in uses.items() if self._tensor else ():
            assert self._tensor is not None
            share(step, Sharing.APART, (name, Use(self._tensor, self.views)), other)
