"""The core's atomic mode, which outlasts the call that sets it, and the kernel too."""

from xdsl.dialects.builtin import IntegerType, StringAttr, bf16, f16, f32, i8, i16, i32
from xdsl.ir import Attribute

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index, element_bytes
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.target import Space
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import Context, RuleTable, Tensor
from ascendir.passes.lowering.builder import Cell

RULES = RuleTable()

_TYPES: tuple[Attribute | None, ...] = (None, f32, f16, bf16, i32, i16, i8)
"""Those that the hardware can add. None is for IR that names no type: each store's own, then."""


def atomic_mode(context: Context) -> Cell:
    """1 while stores to GM are atomic."""
    return context.state("atomic", 0)


_COMBINATIONS = ("add", "max", "min")


def _used_combinations(context: Context) -> list[int]:
    return [n for n, name in enumerate(_COMBINATIONS) if f"set_atomic_{name}" in context.calls]


def _combination(context: Context) -> Cell:
    """An index into `_COMBINATIONS`. Where a kernel uses only one, it never changes."""
    return context.state("atomic combination", next(iter(_used_combinations(context)), 0))


def follow_mode(context: Context, store: aicore.Instruction) -> aicore.Instruction:
    """A rule makes an atomic store as one that adds. The core's mode may ask for max or min."""
    (chosen,) = _combination(context).handle.parts
    if "atomic" in store.attributes and chosen != 0:
        if not isinstance(chosen, int) or store.operation.data.startswith("matmul"):
            problem = "whether this store adds, or takes the maximum or minimum, is not followed"
            raise context.builder.unsupported(problem, "set the mode just before a plain store")
        store.attributes["atomic"] = StringAttr(_COMBINATIONS[chosen])
    return store


def _type(context: Context) -> Cell:
    """An index into `_TYPES`. It stays when the mode ends, so that a loop does not carry it."""
    return context.state("atomic type", 0)


def _is_inherited(context: Context) -> Cell:
    """A kernel that leaves the mode on is warned, so only one that sets it is to doubt it."""
    return context.state("atomic mode is inherited", int(bool(_used_combinations(context))))


def end_atomics(context: Context) -> None:
    context.update(atomic_mode(context), 0)
    context.update(_is_inherited(context), 0)


def _signless(element: Attribute) -> Attribute:
    return IntegerType(element.bitwidth) if isinstance(element, IntegerType) else element


def added_as(context: Context, dst: Tensor) -> Attribute:
    """The type in which a store works. An atomic one adds in the mode's, whatever the tensor's."""
    scalars, (mode,) = context.scalars, atomic_mode(context).handle.parts
    (chosen,) = _type(context).handle.parts
    if dst.space is not Space.GM or mode == 0:
        return dst.element
    own = _TYPES.index(kind) if (kind := _signless(dst.element)) in _TYPES else len(_TYPES)
    if own == len(_TYPES) and chosen == 0:
        problem = f"adds {dst.element} atomically, which the hardware cannot"
        context.require(mode, 0, Code.BAD_OPERAND, problem, "store a type of at most 32 bits")
    differs = scalars.select(scalars.equal(chosen, own), 0, mode)
    problem = f"stores {dst.element}, while SetAtomicAdd has chosen to add another type"
    hint = "give SetAtomicAdd the tensor's element type"
    wrong = scalars.select(scalars.equal(chosen, 0), 0, differs)
    context.require(wrong, 0, Code.CORE_STATE, problem, hint, warns=True)
    other = _TYPES[chosen] if isinstance(chosen, int) and chosen != own else None
    # Another width would change the count of elements, which each form of store has in its own way.
    return other if other and element_bytes(other) == dst.element_bytes else dst.element


def store_adds(context: Context, dst: Tensor) -> Index:
    """1 if this store adds. One that relies on the previous kernel's mode draws a warning."""
    if dst.space is not Space.GM:
        return 0
    (is_inherited,) = _is_inherited(context).handle.parts
    problem = "stores in the atomic mode that the previous kernel left, and so may add"
    hint = "call InitSocState or make a TPipe at the kernel's start"
    context.require(is_inherited, 0, Code.CORE_STATE, problem, hint, warns=True)
    return atomic_mode(context).handle.parts[0]


@RULES.rule("set_atomic_type")
def lower_set_atomic_type(context: Context, op: ApiOp) -> None:
    dtype = op.attributes.get("dtype")
    if dtype not in _TYPES:
        problem, names = f"cannot add {dtype}", ", ".join(map(str, _TYPES[1:]))
        context.fail(Code.BAD_OPERAND, problem, f"use one of {names}")
    if dtype is not None:
        context.update(_type(context), _TYPES.index(dtype) if dtype in _TYPES else 0)


@RULES.rule(*(f"set_atomic_{name}" for name in _COMBINATIONS))
def lower_set_atomic(context: Context, op: ApiOp) -> None:
    name = op.ROW.mnemonic.rpartition("_")[2]
    lower_set_atomic_type(context, op)
    end_atomics(context)
    context.update(atomic_mode(context), 1)
    context.update(_combination(context), _COMBINATIONS.index(name))

    def check_end() -> None:
        problem = f"leaves atomic {name} on when the kernel ends, so the next kernel's stores may "
        problem += "add" if name == "add" else "be atomic"
        hint = "call DisableDmaAtomic or SetAtomicNone after the last store that adds"
        (mode,) = atomic_mode(context).handle.parts
        context.require(mode, 0, Code.CORE_STATE, problem, hint, warns=True)

    context.at_exit("atomic", check_end)


@RULES.rule("set_atomic_none", "disable_dma_atomic")
def lower_end_atomics(context: Context, op: ApiOp) -> None:
    end_atomics(context)
