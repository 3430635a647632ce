"""From the Python arguments of an API call to its operands, attributes and result type."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import cast

from xdsl.dialects.builtin import IntegerAttr, MemRefType, f32, i1, i32, i64
from xdsl.ir import Attribute, SSAValue

from ascendir.dialects.ascendc.row import Row, Slot
from ascendir.dialects.ascendc.types import TensorType
from ascendir.dialects.construction import NumberOrValue, Value, items, operand, value
from ascendir.dialects.target import Pipe

Argument = NumberOrValue | Sequence[NumberOrValue] | str | tuple[Pipe, Pipe] | Attribute | None

_ELEMENT_SOURCES = ("src", "src0", "src1", "dst", "tensor")
"""The first of these tensors gives a scalar its type, as in C++."""


def integer_type(number: object) -> Attribute:
    if isinstance(number, bool):
        return i1
    return i64 if isinstance(number, int) and not -(1 << 31) <= number < 1 << 31 else i32


def _cxx_defaults(row: Row) -> dict[str, int | None]:
    parts = (word.partition("=") for word in f"{row.template} {row.call or ''}".split())
    return {
        name: int(default) if default.lstrip("-").isdigit() else None
        for name, _, default in parts
        if name not in ("_", "result")
    }


def options_of(row: Row) -> dict[str, int | None]:
    """The attributes that a call may set, each with its default if it has one."""
    written = (token[1:] for token in row.tokens or () if token[0] in "@#")
    options = dict.fromkeys((*row.enums, *written, *row.callbacks)) | _cxx_defaults(row)
    slots = {slot.name for slot in row.slots}
    return {name: default for name, default in options.items() if name not in slots}


def usage_of(row: Row) -> str:
    words = [f"{slot.name}: {'|'.join(slot.kinds)}{slot.count}" for slot in row.slots]
    for name, default in options_of(row).items():
        kind = f": {row.enums[name].__name__}" if name in row.enums else ""
        words.append(f"{name}{kind}{'' if default is None else f'={default}'}")
    words += [f"result_type: {row.result}"] * bool(row.result)
    return f'OPS["{row.mnemonic}"]({", ".join(words)})'


def bind(
    row: Row, positional: Sequence[Argument], named: Mapping[str, Argument]
) -> tuple[list[SSAValue], dict[str, Attribute]]:
    names, options = [slot.name for slot in row.slots], options_of(row)
    if len(positional) > len(names):
        raise TypeError(f"it has {len(names)} operands, and {len(positional)} are given")
    given = dict(zip(names, positional, strict=False))
    for name in named:
        if name in given:
            raise TypeError(f"`{name}` is given twice")
        if name not in names and name not in options:
            raise TypeError(f"it has no operand or option `{name}`")
    given = {name: each for name, each in {**given, **named}.items() if each is not None}
    return _operands(row, given), _attributes(row, given, options)


def _operands(row: Row, given: Mapping[str, Argument]) -> list[SSAValue]:
    tensors = (each for name in _ELEMENT_SOURCES if isinstance(each := given.get(name), Value))
    element = _element([value(each) for each in tensors])
    defaults = _cxx_defaults(row)
    groups: dict[str, list[SSAValue]] = {}
    for slot in row.slots:
        argument = given.get(slot.name, None if slot.count else defaults.get(slot.name))
        if argument is None and not slot.count:
            raise TypeError(f"its operand `{slot.name}` is missing")
        groups[slot.name] = [] if argument is None else _fill(slot, argument, element)
    operands = [each for group in groups.values() for each in group]
    # The IR holds one flat list, which has to divide again as it was given.
    for name, group in (row.assign(operands) or {}).items():
        if len(group) != len(groups[name]):
            raise TypeError(f"`{name}` needs {len(group)} values to go with the operands after it")
    return operands


def _fill(slot: Slot, given: object, element: Attribute | None) -> list[SSAValue]:
    kind = f32 if "float" in slot.kinds else element if "scalar" in slot.kinds else None
    try:
        return [
            operand(each, kind or integer_type(each))
            for each in (items(given) if slot.count == "*" else [given])
        ]
    except TypeError as error:
        raise TypeError(f"for `{slot.name}`, {error}") from None


def _attributes(
    row: Row, given: Mapping[str, Argument], options: Mapping[str, int | None]
) -> dict[str, Attribute]:
    attributes: dict[str, Attribute] = {}
    for name, default in options.items():
        option = given.get(name, default if name in row.enums else None)
        if isinstance(option, Attribute):
            attributes[name] = option
        elif option is None:
            if default is None and (name in row.enums or f"#{name}" in (row.tokens or ())):
                raise TypeError(f"its option `{name}` is missing")
        elif name in row.enums:
            attributes[name] = IntegerAttr(int(_member(name, row.enums[name], option)), i32)
        elif isinstance(option, int):
            attributes[name] = IntegerAttr(int(option), i32)
        else:
            raise TypeError(f"its option `{name}` is an int or a bool, not {option!r}")
    return attributes


def _member(name: str, members: type[IntEnum], given: object) -> IntEnum:
    """By itself, its name or its number. A `Pipe` names a pipe, and a pair of them an event."""
    if isinstance(given, tuple):
        given = "_".join(map(str, cast(tuple[object, ...], given)))
    for member in members:
        if isinstance(given, str):
            if given.upper() in (member.name.upper(), member.name.removeprefix("PIPE_")):
                return member
        elif given is member or (type(given) is int and given == member):
            return member
    raise TypeError(f"`{name}` must be one of {', '.join(members.__members__)}, not {given!r}")


def _element(operands: Sequence[SSAValue]) -> Attribute | None:
    return next((each.type.element for each in operands if isinstance(each.type, TensorType)), None)


def inferred_result(row: Row, operands: Sequence[SSAValue]) -> Attribute:
    if row.result_type is not None:
        return row.result_type
    first = operands[0].type if operands else None
    if row.result == "int":
        return i32
    if row.result == "scalar" and isinstance(first, TensorType):
        return first.element
    if row.result in ("local", "global") and isinstance(first, TensorType):
        return first
    if row.result == "pointer" and isinstance(first, MemRefType):
        return cast(Attribute, first)
    raise TypeError("its operands do not tell the type of its result: give `result_type`")
