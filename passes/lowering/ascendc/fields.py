"""Rules for structs: the API's parameter structs, and the tiling that the host passes in."""

from dataclasses import dataclass, field
from typing import cast

from xdsl.dialects.builtin import AnyFloat, IndexType, i1, i32
from xdsl.ir import Attribute, SSAValue

from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ConstructOp, StructType, emitasc
from ascendir.passes.lowering.ascendc.context import Context
from ascendir.passes.lowering.ascendc.conversions import bits_of, converted, from_bits, is_number
from ascendir.passes.lowering.builder import Cell, Handle, Scope


@dataclass(frozen=True, eq=False)
class _Tiling:
    """A struct whose fields are parameters of the kernel, from the time that they are read."""

    argument: SSAValue
    path: str
    """Empty, or the members that lead to it, each with a dot."""
    type: Attribute
    scope: Scope
    changes: dict[str, Cell] = field(default_factory=dict[str, Cell])
    """For a field of the kernel's copy: whether it was assigned to, and the bits that it got."""

    def change(self, name: str) -> Cell:
        return self.changes.setdefault(self.path + name, Cell(Handle(name, (0, 0)), self.scope))


def _types_of_fields(struct: Attribute) -> dict[str, Attribute]:
    if isinstance(struct, emitasc.PyStructType):
        return struct.fields
    return dict.fromkeys(struct.FIELDS, i32) if isinstance(struct, StructType) else {}


def _field_name(context: Context, kind: object, name: str) -> str:
    struct = kind.type if isinstance(kind, _Tiling) else cast(Attribute, kind)
    names = _types_of_fields(struct)
    name = struct.ALIASES.get(name, name) if isinstance(struct, StructType) else name
    if name not in names:
        raise context.builder.unsupported(
            f"the field '{name}' is not modelled here", f"use one of: {', '.join(names) or 'none'}"
        )
    return name


def _stored(context: Context, struct: StructType, name: str, source: SSAValue) -> Index:
    """A field of the element type is kept as its bits, so that it can pass through loops."""
    value = context.builder.scalar(source)
    declared = struct.FIELDS[name].type_on(context.chip.is_like_a5)
    if declared == "T" and struct.elements.data:
        value = converted(context, value, struct.elements.data[0])
    elif declared == "bool":
        value = converted(context, value, i1)
    elif declared != "T" and isinstance(value.type, AnyFloat):
        value = converted(context, value, IndexType())
    bits = bits_of(context, value)
    width = {"uint8_t": 8, "uint16_t": 16}.get(declared)
    return bits % (1 << width) if width and isinstance(bits, int) else bits


def lower_construct(context: Context, op: ConstructOp, made: StructType) -> None:
    parts: dict[str, Index] = {name: each.default for name, each in made.FIELDS.items()}
    names = made.OTHER_CONSTRUCTORS.get(len(op.values), made.FIELDS)
    for name, value in zip(names, op.values, strict=False):
        # The call that takes a struct of tensors finds them among this op's operands.
        if made.FIELDS[name].type != "LocalTensor":
            parts[name] = _stored(context, made, name, value)
    context.builder.bind(op.result, Handle(made, tuple(parts.values())))


def lower_copy_struct(context: Context, op: emitasc.CopyStructOp | emitasc.DereferenceOp) -> None:
    builder, argument = context.builder, context.pointer(op.base)
    if isinstance(argument, int) or argument.owner is not builder.entry:
        raise builder.unsupported(
            "a struct can be read only through a pointer that is an argument of the kernel",
            "pass the struct as an argument of its own",
        )
    builder.bind(op.result, Handle(_Tiling(argument, "", op.result.type, builder.scope), ()))


def _parameter(context: Context, tiling: _Tiling, name: str, kind: Attribute) -> SSAValue:
    """Where the plain name is taken, that of the struct's argument goes before it."""
    builder, path = context.builder, tiling.path + name
    if not is_number(kind):
        raise builder.unsupported(f"the field '{path}' is no number", "read numbers and structs")
    key = tiling.argument, path, kind
    if key not in builder.parameters:
        taken = {each for each, _ in builder.parameters.values()}
        taken |= {each.name_hint for each in context.program.kernel.args}
        shown = f"{tiling.argument.name_hint}.{path}" if path in taken else path
        builder.parameters[key] = shown, builder.entry.insert_arg(kind, len(builder.entry.args))
    return builder.parameters[key][1]


def _read_tiling(context: Context, tiling: _Tiling, name: str) -> SSAValue:
    kind = _types_of_fields(tiling.type)[name]
    is_changed, bits = tiling.change(name).handle.parts
    if is_changed == 1:
        return from_bits(context, bits, kind)
    given = _parameter(context, tiling, name, kind)
    if is_changed == 0:
        return given
    is_as_given = context.scalars.equal(is_changed, 0)
    return from_bits(
        context, context.scalars.select(is_as_given, bits_of(context, given), bits), kind
    )


def read_field(context: Context, source: SSAValue, name: str) -> Index:
    """An integer field of either kind of struct."""
    kind = context.builder.cell(source).handle.kind
    if isinstance(kind, _Tiling):
        return context.widened(_read_tiling(context, kind, name))
    return context.fields(source)[name]


def lower_member(context: Context, op: emitasc.MemberOp) -> None:
    builder = context.builder
    kind, wanted = builder.cell(op.base).handle.kind, op.result.type
    name = _field_name(context, kind, op.field.data)
    if not isinstance(kind, _Tiling):
        builder.bind(op.result, from_bits(context, context.fields(op.base)[name], wanted))
    elif _types_of_fields(inner := _types_of_fields(kind.type)[name]):
        member = _Tiling(kind.argument, f"{kind.path}{name}.", inner, kind.scope, kind.changes)
        builder.bind(op.result, Handle(member, ()))
    else:
        builder.bind(op.result, converted(context, _read_tiling(context, kind, name), wanted))


def lower_set_member(context: Context, op: emitasc.SetMemberOp) -> None:
    builder = context.builder
    cell = builder.cell(op.base)
    kind = cell.handle.kind
    name = _field_name(context, kind, op.field.data)
    if isinstance(kind, _Tiling):
        value = converted(context, builder.scalar(op.value), _types_of_fields(kind.type)[name])
        context.update(kind.change(name), 1, bits_of(context, value))
    else:
        stored = _stored(context, cast(StructType, kind), name, op.value)
        context.update(cell, *(context.fields(op.base) | {name: stored}).values())
