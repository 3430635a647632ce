"""Rules for the library's functions of each element. Each becomes one instruction."""

from xdsl.ir import SSAValue

from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.types import TensorType
from ascendir.dialects.ascendc.vector import library
from ascendir.dialects.ascendc.vector.forms import stem
from ascendir.passes.lowering.ascendc.context import Context, RuleTable
from ascendir.passes.lowering.ascendc.vector import masks
from ascendir.passes.lowering.ascendc.vector.elementwise import READ_THEIR_RESULT
from ascendir.passes.lowering.ascendc.vector.steps import all_bytes, mnemonics, vector_step

RULES = RuleTable()

_RENAMED = {
    "Axpy": "mul_add",
    "ClampMax": "min_scalar",
    "ClampMin": "max_scalar",
    "GeGLU": "geglu",
    "SwiGLU": "swiglu",
}


def operation_of(cxx_name: str) -> str:
    return _RENAMED.get(cxx_name) or stem(cxx_name)


def _is_tensor(value: SSAValue) -> bool:
    return isinstance(value.type, TensorType)


def _tmp_and_count(op: ApiOp) -> tuple[SSAValue | None, SSAValue | None]:
    if op.get("rest") is None:
        return op.get("tmp"), op.get("count")
    rest = op.all("rest")[:-1]
    return next(filter(_is_tensor, rest), None), next((v for v in rest if not _is_tensor(v)), None)


@RULES.rule(*mnemonics(library.FUNCTIONS))
def lower_function(context: Context, op: ApiOp) -> None:
    """Without a count, it takes all of its first source."""
    operation, (tmp, given) = operation_of(op.ROW.cxx_name), _tmp_and_count(op)
    sources = [value for name in ("src", "src0", "src1", "scalar") if (value := op.get(name))]
    first = context.tensor(next(filter(_is_tensor, sources)))
    count = context.index(given) if given else context.scalars.div(first.size, first.element_bytes)
    ins = [
        context.view(context.tensor(each), [count])
        if _is_tensor(each)
        else context.builder.scalar(each)
        for each in sources
    ]
    result = context.view(context.tensor(op["dst"]), [count])
    ins += [result] if operation in READ_THEIR_RESULT else []
    masks.restore_mask(context)
    context.issue(vector_step(operation, ins, [result], [all_bytes(context, tmp)] if tmp else []))
