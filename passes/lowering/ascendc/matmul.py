"""Rules for the settings of a `Matmul` object, and for its registration."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr, i8

from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp, KernelType
from ascendir.dialects.ascendc.matmul import MAX_OBJECTS
from ascendir.dialects.target import Core, Pipe, Space
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import Context, RuleTable
from ascendir.passes.lowering.ascendc.fields import read_field
from ascendir.passes.lowering.ascendc.kernel_types import calls_named, kernel_type, served_matmuls
from ascendir.passes.lowering.ascendc.matmul_object import (
    BLOCKING,
    LAYOUTS,
    SHAPE,
    SINGLE_SHAPE,
    Matmul,
    open_object,
)
from ascendir.passes.lowering.ascendc.matmul_operands import check_types, passed_tensor
from ascendir.passes.lowering.ascendc.matmul_product import hf32, read_only
from ascendir.passes.lowering.ascendc.variants import choose, only_before_a5

RULES = RuleTable()


def _may_pack(op: ApiOp) -> bool:
    given = op.get("enSequentialWrite")
    value = given.owner.value if given and isinstance(given.owner, arith.ConstantOp) else None
    return given is not None and not (isinstance(value, IntegerAttr) and value.value.data == 0)


def _fields_in_use(mm: Matmul) -> tuple[str, ...]:
    """Each that is read may become a parameter of the launch."""
    context = mm.context
    if mm.matrix("a").layout:
        return *SHAPE, *BLOCKING, *LAYOUTS
    packs = any(map(_may_pack, calls_named(context, "matmul.iterate_all")))
    has_blocks = packs or mm.option("triangle") or "matmul.iterate" in context.calls
    return (*SHAPE, *BLOCKING) if has_blocks else SHAPE


@RULES.rule("matmul.init")
def lower_init(context: Context, op: ApiOp) -> None:
    mm = Matmul(context, op)
    fields: dict[str, Index] = {}
    for name in _fields_in_use(mm):
        static = mm.option(f"tiling_{name}")
        fields[name] = read_field(context, op["tiling"], name) if static == -1 else static
    fields |= {"Kc": 0, "tiledM": fields["singleCoreM"], "tiledN": fields["singleCoreN"]}
    if "BatchNum" in fields:
        fields["batchA"] = fields["batchB"] = fields["BatchNum"]
    if mm.is_client and not mm.option("enable_init"):
        # The server keeps the tiling that the object was registered with.
        fields = {n: choose(context, mm["is_initialized"], mm[n], v) for n, v in fields.items()}
        fields["is_initialized"] = 1
    mm.update(has_tiling=1, **fields)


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


def _is_disabled(mm: Matmul, option: str, field: str) -> bool:
    if not mm.option(option):
        problem = f"has no effect, since the config's {field} is false"
        mm.forbid(1, problem, f"set {field}, or drop the call", warns=True)
    return not mm.option(option)


@RULES.rule("matmul.set_tensor_a", "matmul.set_tensor_b", "matmul.set_bias")
def lower_set_operand(context: Context, op: ApiOp) -> None:
    mm, operand = Matmul(context, op), op.ROW.mnemonic.rpartition("_")[2]
    tensor = passed_tensor(mm, operand)
    mm.keep(operand, tensor)
    if operand == "bias":
        check_types(mm, "bias")
        if not _is_disabled(mm, "enable_set_bias", "enableSetBias"):
            mm.update_unsent(
                **{"has_new_bias": 1} if mm.is_client else {"has_bias": 1, "blocks": 0}
            )
    else:
        transposes = mm.argument("transpose")
        if not mm.matrix(operand).may_transpose:
            problem = f"transposes {operand.upper()}, which its MatmulType does not allow"
            # Only a debug build asserts it, and the vendor's own samples do so.
            mm.forbid(transposes, problem, "set the type's ISTRANS to true", warns=True)
        changes = {f"{operand}.transposed": transposes, "has_operand": int(mm.is_client)}
        mm.update_unsent(blocks=0, **changes, **{f"{operand}.is_set": 1})
    if tensor.space is Space.UB and mm.is_client:
        # The client copies all of it to GM at once.
        whole = context.view(tensor._replace(element=i8), [tensor.size])
        context.issue(*context.handshake(Pipe.V, Pipe.MTE3), read_only(Pipe.MTE3, [whole]))


@RULES.rule("matmul.disable_bias", "matmul.clear_bias")
def lower_disable_bias(context: Context, op: ApiOp) -> None:
    mm = Matmul(context, op)
    mm.update(**{"has_new_bias" if mm.is_client else "has_bias": 0})


@RULES.rule("matmul.set_tail", "matmul.set_single_shape")
def lower_single_shape(context: Context, op: ApiOp) -> None:
    """A length of -1 stays as it is."""
    mm, scalars = Matmul(context, op), context.scalars
    is_fixed = mm.is_client or mm.option("tiling_singleCoreM") != -1
    if is_fixed and _is_disabled(mm, "enable_set_tail", "enableSetTail"):
        return
    changes = {
        name: scalars.select(scalars.equal(length, -1), mm[name], length)
        for name, length in mm.given(SINGLE_SHAPE).items()
    }
    mm.update_unsent(**changes)


@RULES.rule("matmul.set_org_shape")
def lower_whole_shape(context: Context, op: ApiOp) -> None:
    mm = Matmul(context, op)
    if not (mm.is_client and _is_disabled(mm, "enable_set_org_shape", "enableSetOrgShape")):
        given = mm.given(("M", "N", "Ka", "Kb", "Kc"))
        mm.update(**{"Kb": given["Ka"], "Kc": 0} | given)
    mm.post_setting()


@RULES.rule("matmul.set_quant_scalar", "matmul.set_quant_vector")
def lower_quantization(context: Context, op: ApiOp) -> None:
    mm = Matmul(context, op)
    only_before_a5(context, op)
    if mm.is_client and _is_disabled(mm, "enable_quant_vector", "enableQuantVector"):
        return
    if op.get("word") is not None:
        return mm.update_unsent(word=context.index(op["word"]), has_word=1, has_words=0)
    if (words := context.tensor(op["tensor"])).space is not Space.GM:
        raise mm.refuse("a quantization vector in local memory", "pass a GlobalTensor")
    mm.keep("words", words)
    mm.update_unsent(has_word=0, has_words=1)


@RULES.rule("matmul.set_hf32")
def lower_set_hf32(context: Context, op: ApiOp) -> None:
    """It sets the cube core's mode, and so that of all objects."""
    mm = Matmul(context, op)
    for cell, name in zip(hf32(context), ("enableHF32", "transMode"), strict=True):
        context.update(cell, choose(context, mm.argument(name), 1, 0))
    mm.post_setting()


@RULES.rule("matmul.set_user_def_info")
def lower_user_info(context: Context, op: ApiOp) -> None:
    """Only callbacks read what it sets, and they are refused."""
    Matmul(context, op).post_setting()


@RULES.rule("matmul.set_workspace")
def lower_set_workspace(context: Context, op: ApiOp) -> None:
    Matmul(context, op).keep("workspace", context.tensor(op["tensor"]))


@RULES.rule("matmul.set_batch_num")
def lower_set_batch(context: Context, op: ApiOp) -> None:
    mm = Matmul(context, op)
    mm.update(**mm.given(("batchA", "batchB")))


@RULES.rule("matmul.end")
def lower_end(context: Context, op: ApiOp) -> None:
    """On a cube core it waits for the last store, but holds only M."""
    mm, scalars, (current,) = (
        Matmul(context, op),
        context.scalars,
        open_object(context).handle.parts,
    )
    is_open = scalars.equal(scalars.sub(current, mm["number"]), 0)
    context.update(open_object(context), scalars.select(is_open, 0, current))
    if not mm.is_client:
        context.issue(*context.handshake(Pipe.FIX, Pipe.M), when=is_open)
