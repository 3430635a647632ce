"""Rules for the softmax family. A row's sum or maximum fills a block, unless the call `isDense`."""

from xdsl.dialects.builtin import i64

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.target import Pipe
from ascendir.passes.lowering.ascendc.context import Context, RuleTable
from ascendir.passes.lowering.ascendc.vector import masks
from ascendir.passes.lowering.ascendc.vector.library_call import LibraryCall, Shape
from ascendir.passes.lowering.ascendc.vector.steps import library_scratch, vector_step
from ascendir.passes.lowering.builder import INDEX

RULES = RuleTable()

_FRACTAL = 16
_LANES = 64
_BLOCK = 8
_BESIDE_A_ROW = 128
"""The most floats of scratch that a row takes besides its copies: a repeat, and its statistics."""


def _geometry(
    context: Context, rows: Index, height: Index, width: Index, *, is_nz: bool
) -> tuple[Shape, Shape]:
    if not is_nz:
        return [rows, width], [width, 1]
    columns = context.scalars.div(width, _FRACTAL)
    return [columns, rows, _FRACTAL], [context.scalars.mul(height, _FRACTAL), _FRACTAL, 1]


class _Softmax(LibraryCall):
    def __init__(self, context: Context, op: ApiOp, *, takes_nz: bool = False) -> None:
        super().__init__(context, op)
        self._layout = layout = context.fields(op["layout"])
        self.is_nz, self.is_basic = self.has("isDataFormatNZ"), self.has("isBasicBlock")
        self.is_half = self.tensor("src").element_bytes == 2
        if self.is_nz and not takes_nz:
            self.refuse("in the NZ format")
        self.cols = layout["width" if self.is_basic else "cols"]
        self.matrix = _geometry(
            context, layout["rows"], layout["height"], layout["width"], is_nz=self.is_nz
        )

    def read_matrix(self, names: str = "src") -> None:
        problem = "is given rows of {value} elements in a matrix that is {limit} wide"
        self.require(self.cols, self._layout["width"], problem, "keep oriSrcK within srcK")
        self.read(names, *self.matrix)
        self.pass_on(self.cols)

    def column(self, name: str) -> Shape:
        return [self._layout["rows"], 1 if self.has("isDense") else self.tensor(name).per_block]

    def write_columns(self, names: str) -> None:
        for name in filter(self.is_tensor, names.split()):
            self.write(name, self.column(name))

    def work_on(
        self, copies: int, *, folds: bool = True, stays_busy: bool = True, spare_rows: int = 0
    ) -> None:
        """It holds `copies` of each row in f32, and if it `folds` a long row, a repeat more."""
        scalars, layout = self._context.scalars, self._layout
        step = layout["rowsAtATime"]
        is_free = scalars.equal(step, 0)
        held = scalars.mul(layout["width"], 1 if self.is_nz else copies)
        if self.is_nz:
            least = scalars.add(held, _FRACTAL)
        elif folds:
            is_long = scalars.at_least(self.cols, _LANES)
            least = scalars.add(held, scalars.select(is_long, _LANES, _BLOCK))
        else:
            least = held
        rows = scalars.round_up(scalars.select(is_free, layout["rows"], step), _BLOCK)
        rows = scalars.add(rows, spare_rows)
        self.scratch(
            scalars.mul(scalars.mul(least, 4), scalars.select(is_free, 1, step)),
            scalars.mul(scalars.mul(scalars.add(held, _BESIDE_A_ROW), 4), rows),
            stays_busy=stays_busy,
        )


@RULES.rule("softmax", "softmax_alone", "log_softmax")
def lower_softmax(context: Context, op: ApiOp) -> None:
    is_log = op.ROW.mnemonic == "log_softmax"
    call = _Softmax(context, op, takes_nz=not is_log)
    call.read_matrix()
    call.write("dst", *call.matrix)
    call.write_columns("sum max")
    if call.has("isReuseSource") and not call.is_half:
        call.spoil("src", *call.matrix)
    call.work_on(call.is_half, stays_busy=call.is_half or call.is_nz or not call.is_tensor("sum"))
    call.issue("log10_softmax" if is_log else "softmax", begins_with_barrier=not call.is_nz)


@RULES.rule("simple_softmax")
def lower_simple_softmax(context: Context, op: ApiOp) -> None:
    call = _Softmax(context, op)
    call.read("src", *call.matrix)
    call.read("sum max", call.column("sum"))
    call.write("dst", *call.matrix)
    if call.is_half:
        call.work_on(1, folds=False)
    call.issue("softmax_given", begins_with_barrier=call.is_half and not call.is_basic)


_UPDATED = "dst=src sum=inSum max=inMax"


@RULES.rule("softmax_flash")
def lower_flash(context: Context, op: ApiOp) -> None:
    call = _Softmax(context, op)
    call.read_matrix()
    call.read("inSum inMax", call.column("inSum"))
    call.write("dst", *call.matrix)
    call.write_columns("sum max expMax")
    call.work_on(2, folds=False)
    begins_with_barrier = not call.is_half and not call.is_basic
    call.issue("softmax_flash", in_place=_UPDATED, begins_with_barrier=begins_with_barrier)


@RULES.rule("softmax_flash_v2", "softmax_flash_v2_update", "softmax_flash_v2_update_max")
def lower_flash_v2(context: Context, op: ApiOp) -> None:
    """Basic blocks of f32 work in their inputs: at first in the source, and then in `inSum`."""
    call = _Softmax(context, op, takes_nz=True)
    is_dense = call.has("isDense")
    call.read_matrix()
    call.write("dst", *call.matrix)
    call.write_columns("sum max expMax ownMax")
    if call.is_tensor("inSum"):
        call.read("inSum inMax", call.column("inSum"))
        if call.is_basic and call.tensor("inSum" if is_dense else "src").element_bytes == 4:
            call.spoil("inSum", call.column("inSum"))
    elif call.is_basic and not call.is_half:
        call.spoil("src", *call.matrix)
    call.work_on(call.is_half, stays_busy=not is_dense)
    call.issue(
        "softmax_undivided",
        in_place=_UPDATED,
        begins_with_barrier=is_dense or not (call.is_basic or call.is_nz),
        ends_with_barrier=is_dense,
    )


@RULES.rule("softmax_flash_v3")
def lower_flash_v3(context: Context, op: ApiOp) -> None:
    call = _Softmax(context, op)
    problem = "needs rows of {value} elements, and is given {limit}"
    call.require(_BLOCK * _LANES, call.cols, problem, "use SoftmaxFlashV2")
    call.read_matrix()
    call.read("alpha")
    call.write("dst", *call.matrix)
    call.write_columns("mean sum max")
    if call.has("isUpdate"):
        call.read("loopCnt inMean inSum inMax", call.column("inSum"))
        call.write_columns("expMax")
    call.work_on(1, stays_busy=False, spare_rows=1)
    call.issue(
        "softmax_shifted",
        in_place=f"{_UPDATED} mean=inMean",
        begins_with_barrier=True,
        ends_with_barrier=True,
    )


@RULES.rule("softmax_grad", "softmax_grad_front")
def lower_gradient(context: Context, op: ApiOp) -> None:
    call, is_front = _Softmax(context, op), op.ROW.mnemonic == "softmax_grad_front"
    call.read_matrix("grad src")
    if is_front:
        call.write_columns("dst")
    else:
        call.write("dst", *call.matrix)
    ends_with_barrier = is_front and not call.is_half and not call.is_basic
    call.work_on(3 if call.is_half else 1, folds=False, stays_busy=not ends_with_barrier)
    call.issue(
        op.ROW.mnemonic,
        in_place="" if is_front else "dst=src dst=grad",
        ends_with_barrier=ends_with_barrier,
    )


@RULES.rule("adjust_softmax_res")
def lower_adjustment(context: Context, op: ApiOp) -> None:
    """The scalar unit looks at each maximum. If one has the bits, all rows count as written."""
    call, builder = LibraryCall(context, op), context.builder
    if not context.runs(Pipe.V):
        return context.give(op, 0)
    rows, is_nz = call["rows"], call.has("isDataFormatNZ")
    step = 1 if call.has("stepSizeMode") and not is_nz else call.tensor("max").per_block
    maxima = [call.view("max", [rows, 1], [step, 1]), context.scalars.value(call["bits"], INDEX)]
    # The library's scratch stands in for the register that holds the answer.
    register = library_scratch(context, i64, 1)
    masks.restore_mask(context)
    context.issue(
        *context.handshake(Pipe.V, Pipe.S), aicore.ScalarOp(Pipe.S, "has_bits", maxima, register)
    )
    builder.finish_op()
    found = builder.emit(aicore.LoadOp(register[0], i64)).result
    dst = call.view("dst", *_geometry(context, rows, rows, call["width"], is_nz=is_nz))
    fill = vector_step("fill_rows_with_bits", [*maxima, builder.scalar(op["value"]), dst], [dst])
    context.issue(fill, when=context.scalars.at_least(found, 1))
    context.give(op, found)
