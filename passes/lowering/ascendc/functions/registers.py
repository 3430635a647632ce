"""The loads, stores and barriers of a register-level function."""

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import StringAttr, UnitAttr, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.rewriter import Rewriter

from ascendir.dialects import aicore
from ascendir.dialects.aicore import AccessOp, Index, IntrinsicOp
from ascendir.dialects.aicore.functions import MemType
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.target import Space
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import BLOCK_BYTES, Context, RuleTable, Tensor
from ascendir.passes.lowering.ascendc.functions.lanes import (
    Prefix,
    bound_of,
    demanded,
    dominates,
    prefix_of,
)
from ascendir.passes.lowering.ascendc.vector.registers import Register
from ascendir.passes.lowering.builder import INDEX
from ascendir.passes.lowering.errors import unsupported

RULES = RuleTable()

_BLOCKS = 8


def _form(context: Context, op: ApiOp) -> str:
    if context.function is None or context.function.threads:
        problem = "is for a register-level function"
        raise context.builder.unsupported(f"this call {problem}", "put it in a __VEC_SCOPE__")
    form = op.attributes.get("form")
    return form.data if isinstance(form, StringAttr) else ""


def _options(op: ApiOp) -> Mapping[str, Attribute]:
    return {key: value for key, value in op.attributes.items() if key != "form"}


def _values(context: Context, op: ApiOp) -> list[SSAValue]:
    return [context.builder.scalar(each) for each in op.all("values")]


def _lanes(context: Context, prefix: Prefix) -> Index:
    if isinstance(count := context.builder.index(prefix.first), int):
        return min(count % (1 << 32), prefix.lanes)
    return context.scalars.min(context.widened(count), prefix.lanes)


def _units(context: Context, prefix: Prefix, total: int) -> Index:
    """Of which a whole register has `total`."""
    lanes, scalars = _lanes(context, prefix), context.scalars
    if total >= prefix.lanes:
        return scalars.mul(lanes, total // prefix.lanes)
    return scalars.ceil_div(lanes, prefix.lanes // total)


def _computed(
    context: Context, name: str, types: str, operands: Sequence[SSAValue], lanes: int
) -> SSAValue:
    """A count that rests on data."""
    operands = [*operands, context.scalars.value(lanes, INDEX)]
    result = context.builder.emit(IntrinsicOp(name, types, operands, INDEX)).result
    assert result is not None
    return result


def _active(context: Context, mask: SSAValue, total: int) -> Index:
    """The units up to the last that the mask enables."""
    if prefix := prefix_of(mask):
        return _units(context, prefix, total)
    bound = bound_of(mask)
    count = _computed(context, "mask_reach", "", [context.builder.scalar(mask)], total)
    return context.scalars.min(count, _units(context, bound, total) if bound else total)


def _loaded(context: Context, op: ApiOp, tensor: Tensor, total: int) -> tuple[Index, Index | None]:
    """Where no tail's mask says how much is meant, a load is taken to end with its buffer.

    It gives the count, and a reach of 0 if that needs no check.
    """
    scalars, prefixes = context.scalars, demanded(op.result, {})
    count: Index = total
    if prefixes is not None and all(dominates(each.first, op) for each in prefixes):
        count = 0
        for each in sorted(prefixes, key=lambda each: each.lanes):
            count = scalars.max(count, _units(context, each, total))
    if count == total or not prefixes or not _is_exact(op):
        room = scalars.div(scalars.max(tensor.room, 0), tensor.element_bytes)
        return scalars.min(count, room), 0
    return count, None


def _is_exact(op: ApiOp) -> bool:
    """A block that is loaded once may serve several masks, of which it needs only a part."""
    return all(use.operation.parent is op.parent for use in op.result.uses)


def _view(context: Context, op: ApiOp, form: str, tensor: Tensor) -> SSAValue:
    values, total = op.all("values"), op.number("bytes") // tensor.element_bytes
    if form.endswith("blocks") and not form.startswith("gather"):
        sizes = _active(context, values[-1], _BLOCKS), tensor.per_block
        stride = context.scalars.mul(context.index(values[-2]), tensor.per_block)
        return context.view(tensor, sizes, [stride, 1])
    reach = None
    if form.startswith(("gather", "scatter")):
        kind, is_of_blocks = f"ui{8 * op.number('index')}", form == "gather_blocks"
        operands, lanes = _values(context, op)[-2:], _BLOCKS if is_of_blocks else total
        count = _computed(context, "index_reach", kind, operands, lanes)
        count = context.scalars.round_up(count, BLOCK_BYTES) if is_of_blocks else count
    elif form == "store_counted":
        count = _lanes(context, Prefix(values[-1], total))
    elif op.results:
        count, reach = (total, None) if form == "broadcast" else _loaded(context, op, tensor, total)
    else:
        count = _active(context, values[-1], total)
    alignment = op.number("alignment", BLOCK_BYTES)
    if tensor.element_bytes < alignment < BLOCK_BYTES:
        problem = f"starts {{value}} bytes past a multiple of {alignment}"
        rest = context.scalars.rem(tensor.address, alignment)
        context.require(rest, 0, Code.MISALIGNED, problem, "use an unaligned load or store")
    unaligned = alignment < BLOCK_BYTES
    return context.view(tensor, [count], reach=reach, unaligned=unaligned, may_be_empty=True)


@RULES.rule("register_load")
def lower_load(context: Context, op: ApiOp) -> None:
    form = _form(context, op)
    view = _view(context, op, form, context.tensor(op["tensor"]))
    load = AccessOp.of(form, [view, *_values(context, op)], [], _options(op), op.result.type)
    context.builder.bind(op.result, context.builder.emit(load).results[0])


@RULES.rule("register_store")
def lower_store(context: Context, op: ApiOp) -> None:
    form, tensor = _form(context, op), context.tensor(op["tensor"])
    view = _view(context, op, form, tensor)
    if "held" in op.attributes and not _is_flushed(context, op):
        _require_whole_blocks(context, tensor, context.index(op.all("values")[-1]))
    context.builder.emit(AccessOp.of(form, _values(context, op), [view], _options(op)))


def _is_flushed(context: Context, store: ApiOp) -> bool:
    assert context.function is not None
    ops = [each for each in context.function.walk() if isinstance(each, ApiOp)]
    return any(
        each.ROW.mnemonic == "register_flush" and each.number("held") == store.number("held")
        for each in ops[ops.index(store) :]
    )


def _require_whole_blocks(context: Context, tensor: Tensor, count: Index) -> None:
    size, address = context.bytes_of(tensor, count), tensor.address
    if (
        not isinstance(size, int)
        or size % BLOCK_BYTES
        or (isinstance(address, int) and address % 32)
    ):
        problem = "keeps its last partial block back, and no StoreUnAlignPost follows to write it"
        hint = "call StoreUnAlignPost after the last store"
        is_doubt = not isinstance(size, int)
        context.fail(Code.UNFINISHED_STORE, problem, hint, warns=is_doubt)


@RULES.rule("require_primed")
def lower_require_primed(context: Context, op: ApiOp) -> None:
    """An unaligned load takes its first bytes from the block that its `UnalignReg` holds."""
    scalars, address = context.scalars, context.index(op["address"])
    apart = scalars.sub(scalars.div(address, BLOCK_BYTES), context.index(op["block"]))
    missing = scalars.select(scalars.equal(apart, 0), 0, scalars.rem(address, BLOCK_BYTES))
    problem = "starts {value} bytes into a block that its UnalignReg does not hold"
    hint = "call LoadUnAlignPre with this address first"
    context.require(missing, 0, Code.MISALIGNED, problem, hint)


@RULES.rule("register_flush")
def lower_flush(context: Context, op: ApiOp) -> None:
    _form(context, op)
    context.builder.emit(AccessOp.of("flush", [], [], _options(op)))


@RULES.rule("local_mem_bar")
def lower_barrier(context: Context, op: ApiOp) -> None:
    _form(context, op)
    source, target = (list(MemType)[op.number(each)] for each in ("source", "target"))
    is_whole = source.endswith("ALL") and target.endswith("ALL")
    has_store = "STORE" in source + target and "ALL" not in source + target
    if (source.is_scalar and target.is_scalar) or not (is_whole or has_store):
        problem, hint = f"has no form for {source} before {target}", "use one of its twelve pairs"
        context.fail(Code.BAD_OPERAND, problem, hint)
    names = {"source": StringAttr(source.value), "target": StringAttr(target.value)}
    context.builder.emit(AccessOp.of("barrier", [], [], names))


@RULES.rule("get_ar")
def lower_get_ar(context: Context, op: ApiOp) -> None:
    if context.function is None:
        context.issue(*Register.AR.written(context, [Register.AR.view(context)]))
    context.give(op, Register.AR.load(context))


@RULES.rule("set_ar")
def lower_set_ar(context: Context, op: ApiOp) -> None:
    value = context.scalars.value(context.index(op["value"]), i64)
    context.issue(aicore.StoreOp(value, Register.AR.view(context)))


def take_over_scalar_accesses(context: Context, function: aicore.SealedOp) -> None:
    """They are the work of the function's own scalar unit, which belongs to V."""
    origins = context.builder.origins
    for op in [
        each for each in function.walk() if isinstance(each, aicore.LoadOp | aicore.StoreOp)
    ]:
        assert isinstance(op.view.type, aicore.ViewType) and isinstance(
            op.view.owner, aicore.ViewOp
        )
        if op.view.type.space is Space.GM:
            problem = "a register-level function cannot reach GM"
            raise unsupported(origins[op].op, problem, "pass the value as an argument")
        op.view.owner.attributes["unaligned"] = UnitAttr()
        if isinstance(op, aicore.LoadOp):
            own = AccessOp.of("load_scalar", [op.view], [], {}, op.result.type)
        else:
            own = AccessOp.of("store_scalar", [op.value], [op.view], {})
        own.location, origins[own] = op.location, origins.pop(op)
        Rewriter.replace_op(op, own)
