"""Rules for the `Matmul` object: its settings, and the protocol of its calls.

A vector core's object is a client, which sends its settings to the cube core in messages. A cube
core's does the work itself.
"""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import i8
from xdsl.ir import SSAValue

from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp, KernelType
from ascendir.dialects.ascendc.matmul import (
    ELEMENTS,
    ELEMENTS_ON_A5,
    JUDGED_ELEMENTS,
    MAX_OBJECTS,
    CubeFormat,
    MatmulType,
    Matrix,
)
from ascendir.dialects.target import Core, Pipe, Space
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.atomics import atomic_mode
from ascendir.passes.lowering.ascendc.context import NO_STORAGE, Context, RuleTable, Tensor
from ascendir.passes.lowering.ascendc.conversions import number_of
from ascendir.passes.lowering.ascendc.fields import read_field
from ascendir.passes.lowering.ascendc.kernel_types import kernel_type, served_matmuls
from ascendir.passes.lowering.ascendc.matmul_product import issue_product, read_only
from ascendir.passes.lowering.ascendc.variants import choose, is_zero, only_with
from ascendir.passes.lowering.builder import Cell, Handle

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
    "is_unsent": 0,  # A client has settings that no message has carried yet.
    "has_operand": 0,  # A or B is among them.
    "number": 0,  # It tells objects apart, from their first Init on.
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
    if _settings(context, op)["number"] == 0:
        count = context.state("matmuls", 0)
        context.update(count, number := context.scalars.add(count.handle.parts[0], 1))
        _update(context, op, {"number": number})


@RULES.rule("regist_matmul_obj")
def lower_registration(context: Context, op: ApiOp) -> None:
    """The cube core serves from here on and returns. With ASCENDC_CUBE_ONLY, the others return."""
    if op.get("tiling") is not None:
        lower_init(context, op)
    if not kernel_type(context).cube_cores:
        problem = "needs a cube core, and the kernel's type has none"
        hint = f"declare the kernel as {KernelType.MIX.cxx_name}"
        context.fail(Code.KERNEL_TYPE, problem, hint)
    served = served_matmuls(context)
    problem = "registers one of {value} Matmul objects, and the library serves {limit}"
    context.require(served, MAX_OBJECTS, Code.MATMUL, problem, "reuse an object")
    if not context.is_mixed or context.core is not (Core.CUBE if served else Core.VECTOR):
        return
    following = op.next_op
    while following is not None and following.next_op is not None:
        context.unreached.add(following)
        following = following.next_op
    if following is not None and any(
        each.owner in context.unreached for each in following.operands
    ):
        raise context.builder.unsupported(
            f"a {context.core} core returns at REGIST_MATMUL_OBJ, so its block can pass on no "
            "later value",
            "call it in the kernel's own body",
        )


@RULES.rule("matmul.set_tensor_a", "matmul.set_tensor_b", "matmul.set_bias")
def lower_set_operand(context: Context, op: ApiOp) -> None:
    operand = op.ROW.mnemonic.rpartition("_")[2]
    tensor = _tensor(context, op, operand)
    changes = {f"{operand}.{part}": v for part, v in zip(_PLACE, tensor.handle.parts, strict=True)}
    if operand == "bias":
        _check_types(context, op, "bias")
        changes["has_bias"] = 1
    else:
        transposes = _given(context, op, ["transpose"]).get("transpose", 0)
        if not _matrix(op, operand).may_transpose:
            problem = f"transposes {operand.upper()}, which its MatmulType does not allow"
            hint = "set the type's ISTRANS to true"
            context.require(choose(context, transposes, 1, 0), 0, Code.MATMUL, problem, hint)
        changes |= {f"{operand}.transposed": transposes} | _of_client(context, has_operand=1)
    _update(context, op, changes | _of_client(context, is_unsent=1))
    if tensor.space is Space.UB and context.core is Core.VECTOR:
        # The client copies all of it to GM at once.
        whole = context.view(tensor._replace(element=i8), [tensor.size])
        context.issue(*context.handshake(Pipe.V, Pipe.MTE3), read_only(Pipe.MTE3, [whole]))


def _of_client(context: Context, **changes: Index) -> dict[str, Index]:
    return changes if context.core is Core.VECTOR else {}


def _check_types(context: Context, op: ApiOp, operand: str) -> None:
    """Of C or of the bias, against those of A and B."""
    a, b, given = (str(_matrix(op, each).element) for each in ("a", "b", operand))
    if not {a, b, given} <= JUDGED_ELEMENTS:
        return
    table = ELEMENTS_ON_A5 if context.chip.is_like_a5 else ELEMENTS
    if a != b or a not in table:
        if operand == "c":
            problem = f"multiplies {a} by {b}, which {context.chip.name} cannot"
            hint = f"give A and B one type among {', '.join(table)}"
            context.fail(Code.BAD_OPERAND, problem, hint)
    elif given not in (allowed := table[a].bias if operand == "bias" else table[a].result):
        problem = f"has a {'bias' if operand == 'bias' else 'result'} of {given} for factors of {a}"
        context.fail(Code.BAD_OPERAND, problem, f"use one of {', '.join(allowed)}")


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
    _update(context, op, changes | _of_client(context, is_unsent=1))


@RULES.rule("matmul.set_org_shape")
def lower_whole_shape(context: Context, op: ApiOp) -> None:
    given = _given(context, op, ("M", "N", "Ka", "Kb", "Kc"))
    _update(context, op, {"Kb": given["Ka"], "Kc": 0} | given)
    problem = "discards the tensors and the tail that were set since the last product"
    hint = "call SetOrgShape before SetTensorA, SetTensorB, SetBias and SetTail"
    unsent = _settings(context, op)["is_unsent"]
    # A build for a5 may send the shape with the other settings instead.
    context.require(unsent, 0, Code.MATMUL, problem, hint, warns=context.chip.is_like_a5)


def _open_object(context: Context) -> Cell:
    """The number of the one that has multiplied since its last End, or 0."""
    return context.state("open matmul", 0)


def _warn_of_open_object(context: Context) -> None:
    (number,), hint = _open_object(context).handle.parts, "call End after the last product"
    problem = "leaves a Matmul object without End when the kernel returns"
    context.require(number, 0, Code.MATMUL, problem, hint, warns=True)


def _follow_protocol(context: Context, op: ApiOp) -> None:
    """Of a product. Each message clears a client's settings, and with them its bias."""
    scalars, settings, is_client = (
        context.scalars,
        _settings(context, op),
        context.core is Core.VECTOR,
    )
    if is_client:
        problem = "follows no SetTensorA or SetTensorB since the last product, and computes nothing"
        missing = is_zero(context, settings["has_operand"])
        context.require(missing, 0, Code.MATMUL, problem, "set the tensors before each product")
    (current,) = _open_object(context).handle.parts
    others = scalars.select(scalars.equal(scalars.sub(current, settings["number"]), 0), 0, current)
    problem = "uses a Matmul object while another has not been ended"
    # The vendor asks for it everywhere, but its server ends each synchronous product itself.
    context.require(others, 0, Code.MATMUL, problem, "call End on the other", warns=is_client)
    context.update(_open_object(context), settings["number"])
    if not is_client:
        context.at_exit("open matmul", lambda: _warn_of_open_object(context))
    _update(context, op, _of_client(context, is_unsent=0, has_operand=0, has_bias=0))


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
    _check_types(context, op, "c")
    _follow_protocol(context, op)
    adds = options["enAtomic"]
    if context.core is Core.CUBE:
        # Its stores follow the core's atomic mode, which the library ends if it was asked to add.
        (mode,) = atomic_mode(context).handle.parts
        context.update(atomic_mode(context), choose(context, adds, 0, mode))
        adds = choose(context, adds, 1, mode)
    issue_product(context, factors, bias, result, has_bias=settings["has_bias"], adds=adds)


@RULES.rule("matmul.end")
def lower_end(context: Context, op: ApiOp) -> None:
    """On a cube core it waits for the last store, but holds only M."""
    scalars, (current,) = context.scalars, _open_object(context).handle.parts
    is_open = scalars.equal(scalars.sub(current, _settings(context, op)["number"]), 0)
    context.update(_open_object(context), scalars.select(is_open, 0, current))
    if context.core is Core.CUBE:
        context.issue(*context.handshake(Pipe.FIX, Pipe.M), when=is_open)
