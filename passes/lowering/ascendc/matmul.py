"""Rules for the `Matmul` object. The core that asks for a product does it, and waits for it."""

from collections.abc import Sequence
from typing import cast

from xdsl.ir import SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.matmul import CubeFormat, MatmulType, Matrix
from ascendir.dialects.target import Core, Pipe
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import NO_STORAGE, Context, RuleTable, Tensor
from ascendir.passes.lowering.ascendc.conversions import number_of
from ascendir.passes.lowering.ascendc.fields import read_field
from ascendir.passes.lowering.ascendc.variants import ATOMIC, choose, issue_variants, only_with
from ascendir.passes.lowering.builder import Handle

RULES = RuleTable()

_OPERANDS = ("a", "b", "bias")
_SINGLE_SHAPE = ("singleCoreM", "singleCoreN", "singleCoreK")
_FROM_TILING = ("M", "N", "Ka", "Kb", *_SINGLE_SHAPE)
_PLACE = Tensor._fields[2:]
_INITIAL: dict[str, Index] = {
    **{
        f"{operand}.{part}": (Tensor._field_defaults | {"address": NO_STORAGE})[part]
        for operand in _OPERANDS
        for part in _PLACE
    },
    **dict.fromkeys((*_FROM_TILING, "Kc", "a.transposed", "b.transposed", "has_bias"), 0),
}


def new_matmul(kind: MatmulType) -> Handle:
    return Handle(kind, tuple(_INITIAL.values()))


def _settings(context: Context, op: ApiOp) -> dict[str, Index]:
    return dict(zip(_INITIAL, context.builder.cell(op["matmul"]).handle.parts, strict=True))


def _update(context: Context, op: ApiOp, changes: dict[str, Index]) -> None:
    settings = _settings(context, op) | changes
    context.update(context.builder.cell(op["matmul"]), *settings.values())


def _matrix(op: ApiOp, operand: str) -> Matrix:
    return cast(MatmulType, op["matmul"].type).matrices[("a", "b", "c", "bias").index(operand)]


def _given(context: Context, op: ApiOp, names: Sequence[str]) -> dict[str, Index]:
    values = {name: value for name in names if (value := op.get(name)) is not None}
    return {name: number_of(context, context.builder.scalar(v)) for name, v in values.items()}


def _tensor(context: Context, op: ApiOp, operand: str) -> Tensor:
    tensor, matrix = context.tensor(op["tensor"]), _matrix(op, operand)
    if matrix.format not in (CubeFormat.ND, CubeFormat.VECTOR) or matrix.layout:
        raise context.builder.unsupported(
            "Matmul is modelled only on plain matrices", "use CubeFormat::ND and no batch layout"
        )
    if (tensor.space, tensor.element) != (matrix.position.space, matrix.element):
        raise context.builder.unsupported(
            f"the type has {operand.upper()} as {matrix.element} in {matrix.position.name}",
            "pass such a tensor, or change the type",
        )
    return tensor


@RULES.rule("matmul.init")
def lower_init(context: Context, op: ApiOp) -> None:
    _update(context, op, {name: read_field(context, op["tiling"], name) for name in _FROM_TILING})


@RULES.rule("regist_matmul_obj")
def lower_registration(context: Context, op: ApiOp) -> None:
    """In a mixed kernel the cube core serves from here on, and then returns."""
    if op.get("tiling") is not None:
        lower_init(context, op)
    if not context.is_mixed or context.core is not Core.CUBE:
        return
    following = op.next_op
    while following is not None and following.next_op is not None:
        context.unreached.add(following)
        following = following.next_op
    if following is not None and any(
        each.owner in context.unreached for each in following.operands
    ):
        raise context.builder.unsupported(
            "a cube core returns at REGIST_MATMUL_OBJ, so its block can pass on no later value",
            "call it in the kernel's own body",
        )


@RULES.rule("get_sys_workspace_ptr")
def lower_system_workspace(context: Context, op: ApiOp) -> None:
    """Only the library's messages lie there, and they are not modelled."""
    context.bind_pointer(op.result, NO_STORAGE)


@RULES.rule("matmul.set_tensor_a", "matmul.set_tensor_b", "matmul.set_bias")
def lower_set_operand(context: Context, op: ApiOp) -> None:
    operand = op.ROW.mnemonic.rpartition("_")[2]
    place = zip(_PLACE, _tensor(context, op, operand).handle.parts, strict=True)
    changes = {f"{operand}.{part}": value for part, value in place}
    if operand == "bias":
        changes["has_bias"] = 1
    else:
        changes[f"{operand}.transposed"] = _given(context, op, ["transpose"]).get("transpose", 0)
    _update(context, op, changes)


@RULES.rule("matmul.disable_bias", "matmul.clear_bias")
def lower_disable_bias(context: Context, op: ApiOp) -> None:
    _update(context, op, {"has_bias": 0})


@RULES.rule("matmul.set_tail", "matmul.set_single_shape")
def lower_single_shape(context: Context, op: ApiOp) -> None:
    """A length of -1 stays as it is."""
    scalars, old = context.scalars, _settings(context, op)
    changes = {
        name: scalars.select(scalars.equal(length, -1), old[name], length)
        for name, length in _given(context, op, _SINGLE_SHAPE).items()
    }
    _update(context, op, changes)


@RULES.rule("matmul.set_org_shape")
def lower_whole_shape(context: Context, op: ApiOp) -> None:
    given = _given(context, op, ("M", "N", "Ka", "Kb", "Kc"))
    _update(context, op, {"Kb": given["Ka"], "Kc": 0} | given)


@RULES.rule("matmul.iterate_all")
def lower_iterate_all(context: Context, op: ApiOp) -> None:
    settings, modelled = _settings(context, op), {"enSequentialWrite": 0, "fakeMsg": 0, "sync": 1}
    options = {"enAtomic": 0} | modelled | _given(context, op, ("enAtomic", *modelled))
    only_with(context, options, **modelled)
    problem = "asks for the atomic mode {value}, and only adding is modelled"
    context.require(options["enAtomic"], 1, Code.UNSUPPORTED, problem, "pass enAtomic 0 or 1")
    m, n, k = (settings[name] for name in _SINGLE_SHAPE)

    def stored(operand: str) -> Tensor:
        matrix = _matrix(op, operand)
        place = (settings[f"{operand}.{part}"] for part in _PLACE)
        return Tensor(matrix.position.space, matrix.element, *place)

    def factor(operand: str, sizes: Sequence[Index], row: str, transposed_row: str) -> SSAValue:
        is_transposed = settings[f"{operand}.transposed"]
        strides = (
            choose(context, is_transposed, 1, settings[row]),
            choose(context, is_transposed, settings[transposed_row], 1),
        )
        return context.view(stored(operand), sizes, strides)

    factors = [factor("a", [m, k], "Ka", "M"), factor("b", [k, n], "N", "Kb")]
    bias = [] if settings["has_bias"] == 0 else [context.view(stored("bias"), [n])]
    row = choose(context, settings["Kc"], settings["Kc"], settings["N"])
    result = context.view(_tensor(context, op, "c"), [m, n], [row, 1])
    if context.core is Core.VECTOR:
        # The request reaches the cube core through MTE3, behind the stores before it.
        context.issue(*context.handshake(Pipe.MTE3, Pipe.S))

    def variant(has_bias: bool, adds: bool) -> aicore.Instruction:
        ins = bias + factors if has_bias else factors
        return aicore.ScalarOp.of(Pipe.S, "matmul", ins, [result], (), ATOMIC if adds else {})

    issue_variants(context, [settings["has_bias"], options["enAtomic"]], variant)
    # The result is complete on return, for every pipe.
    for pipe in (Pipe.MTE2, Pipe.MTE3, Pipe.V):
        if pipe in context.chip.pipes[context.core]:
            context.issue(*context.handshake(Pipe.S, pipe))


@RULES.rule("matmul.end")
def lower_end(context: Context, op: ApiOp) -> None:
    """It frees what the library holds, and every product is complete by now."""
