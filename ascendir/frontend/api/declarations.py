"""The C++ declarations of the API, generated from the dialect's rows.

clang only has to take each call and give its result a type. So a parameter is a tensor, a number
or anything else, and rows that look alike at that level share one declaration. The binder then
finds the row, from the arguments as they were written.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import IntEnum
from functools import cache
from itertools import product

from ascendir.dialects.ascendc import OPS, TYPES, Row, StructType
from ascendir.dialects.target import Chip
from ascendir.frontend.api.enumerations import ENUMS, GLOBAL_ENUMS
from ascendir.frontend.api.optional_headers import inclusions, left_out
from ascendir.frontend.api.raw_vector import raw_vector_intrinsics
from ascendir.frontend.parse.invocation import PTO_HEADERS, own_headers

STRUCTS = {each.CXX_NAME: each for each in TYPES if issubclass(each, StructType)}
END = "__End"
"""The type of the parameter after which the values of the template's parameters follow."""

_CALLED = re.compile(r"\w+(?=[(<;])")
_NUMBER, _OBJECT = "__Number", "__Object"
_TENSORS: dict[str, tuple[str, ...]] = {"local": ("LocalTensor",), "global": ("GlobalTensor",)}
_TENSORS["tensor"] = _TENSORS["local"] + _TENSORS["global"]
_SIGNLESS = {
    **dict.fromkeys(("HasIdleBuffer", "HasTensorInQue", "VacantInQue", "Wait"), "bool"),
    **dict.fromkeys(("GetLength", "GetCurAddr"), "uint32_t"),
    "AllocEventID": "int32_t",
    "AllocMutexID": "uint8_t",
}
"""The results that are not an `int64_t`."""
_HAND_WRITTEN = ("CreateCubeResGroup", "ReinterpretCast", "printf", "noop")
_SPARE_TYPES = ("class", "class")
"""An author may name element types that a row leaves to be deduced."""


def _rows(*, are_methods: bool) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = defaultdict(list)
    for row in (op.ROW for op in OPS.values()):
        # pyasc's one op for all of a function's overloads stands for no C++ signature.
        if "rest:" not in row.operands and ("." in row.mnemonic) == are_methods:
            rows[row.cxx_name].append(row)
    return dict(rows)


FUNCTIONS, METHODS = _rows(are_methods=False), _rows(are_methods=True)


def declarations(words: Collection[str], chip: Chip) -> Mapping[str, str]:
    """Only the functions that the source or our headers name, since clang's time goes with them."""
    unneeded = left_out(words)
    intrinsics = "" if chip.is_like_a5 else raw_vector_intrinsics(words)
    own, classes = _own_words(unneeded) | {*_CALLED.findall(intrinsics)}, _class_names()
    used = [
        n for n in FUNCTIONS if (n in words or n in own) and n not in (*classes, *_HAND_WRITTEN)
    ]
    calls = (_overloads(name, None) for name in used if not name.isupper())
    # `std::is_empty` must not hold for an object, or a tuple would not store it.
    holders: dict[str, list[str]] = {kind: ["uint64_t __state;"] for kind in _holder_kinds()}
    for kind, name in product(holders, (n for n in METHODS if n in words or n in own)):
        holders[kind].append(_overloads(name, kind))
    bases = (
        f"{'template <class T> ' * (kind in _TENSORS)}struct __{kind} {{\n{''.join(methods)}}};\n"
        for kind, methods in holders.items()
    )
    types, structs = _types(chip.is_like_a5), _structs(chip.is_like_a5, True)
    return {
        "generated_types.h": f"{types}inline namespace __api {{\n{''.join(bases)}}}}}",
        "generated_library.h": inclusions(unneeded),
        "generated_calls.h": f"namespace AscendC {{\n{structs}{''.join(calls)}}}",
        "generated_intrinsics.h": intrinsics,
        **(_of_tiles(words) if PTO_HEADERS in words else {}),
    }


def _of_tiles(words: Collection[str]) -> Mapping[str, str]:
    from ascendir.frontend.api.tiles.declarations import tile_declarations

    return tile_declarations(words)


@cache
def _own_words(unneeded: frozenset[str]) -> frozenset[str]:
    texts = (text for name, text in own_headers().items() if name not in unneeded)
    return frozenset(_CALLED.findall("".join(texts)))


@cache
def _class_names() -> frozenset[str]:
    return frozenset(re.findall(r"\bclass (\w+) : public", "".join(own_headers().values())))


@cache
def _holder_kinds() -> list[str]:
    return sorted({row.slots[0].kinds[0] for rows in METHODS.values() for row in rows if row.slots})


@cache
def _types(is_like_a5: bool) -> str:
    """It leaves the namespace open."""
    outer = "".join(
        f"enum {name} : int32_t {_members(each)};\n" for name, each in GLOBAL_ENUMS.items()
    )
    inner = "".join(
        f"enum class {name} : {_width(each)} {_members(each)};\n" for name, each in ENUMS.items()
    )
    inner = re.sub(r"enum class Reduce .*", r"namespace Pattern { \g<0> }", inner)
    names = "".join(f"using ::{name};\n" for name in GLOBAL_ENUMS)
    tensors = "".join(f"template <class T> class {name};" for name in _TENSORS["tensor"])
    return (
        f"{outer}namespace AscendC {{\n{inner}{names}"
        f"inline namespace __api {{ {tensors} }}\n{_structs(is_like_a5, False)}"
    )


def _members(enumeration: type[IntEnum]) -> str:
    return f"{{{', '.join(f'{n} = {int(v)}' for n, v in enumeration.__members__.items())}}}"


def _width(enumeration: type[IntEnum]) -> str:
    """A message's state is its first byte in GM."""
    return "uint8_t" if enumeration.__name__ == "CubeMsgState" else "int32_t"


@cache
def _structs(is_like_a5: bool, with_tensors: bool) -> str:
    return "".join(
        _struct(each, is_like_a5)
        for each in STRUCTS.values()
        if any(field.type == "LocalTensor" for field in each.FIELDS.values()) == with_tensors
    )


def _struct(struct: type[StructType], is_like_a5: bool) -> str:
    name = struct.CXX_NAME
    kinds = {
        field: "LocalTensor<T>" if each.type == "LocalTensor" else each.type_on(is_like_a5)
        for field, each in struct.FIELDS.items()
    }
    members: list[str] = []
    for field, length in Counter(field.partition("[")[0] for field in kinds).items():
        if field not in kinds:
            members.append(f"{kinds[field + '[0]']} {field}[{length}] = {{}};")
            continue
        kind, default = kinds[field], struct.FIELDS[field].default
        member = f"{kind} {field}{f' = {kind}({default})' if default else '{}'};"
        aliases = "".join(f" {kind} {new};" for new, old in struct.ALIASES.items() if old == field)
        members.append(f"union {{ {member}{aliases} }};" if aliases else member)
    # As in the vendor's headers, an array among the fields is given as one argument.
    fields = list(dict.fromkeys(field.partition("[")[0] for field in kinds))
    members.append(f"{name}() = default;")
    # One with defaults serves for each number of arguments, unless a number has its own.
    counts = range(1, len(fields) + 1) if struct.OTHER_CONSTRUCTORS else [len(fields)]
    for count in counts:
        given = struct.OTHER_CONSTRUCTORS.get(count) or fields[:count]
        parameters = [
            f"{kinds[f]} {f}In" if f in kinds else f"const {kinds[f + '[0]']}* {f}In" for f in given
        ]
        for n, field in enumerate(given[1:] if len(counts) == 1 else (), 1):
            default = field in kinds and struct.FIELDS[field].default
            parameters[n] += f" = {kinds[field]}({default})" if default else " = {}"
        initializers = ", ".join(f"{f}({f}In)" for f in given if f in kinds)
        arrays = {f: array for f in kinds if (array := f.partition("[")[0]) != f and array in given}
        copies = (f"if ({array}In) {f} = {f.replace('[', 'In[')};" for f, array in arrays.items())
        members.append(
            f"constexpr {name}({', '.join(parameters)}){' : ' * bool(initializers)}{initializers} "
            f"{{{' '.join(copies)}}}"
        )
    header = "template <typename T> " if {"T", "LocalTensor<T>"} & {*kinds.values()} else ""
    return f"{header}struct {name} {{ {' '.join(members)} }};\n"


@cache
def _overloads(name: str, holder: str | None) -> str:
    """`holder` is the kind of object that it is a method of."""
    rows = FUNCTIONS[name] if holder is None else METHODS[name]
    templates: defaultdict[tuple[str, ...], dict[tuple[str, ...], Row]] = defaultdict(dict)
    for row in rows:
        if holder is None or (row.slots and holder in row.slots[0].kinds):
            for signature in _signatures(row, skips=int(holder is not None)):
                templates[signature].setdefault(_template_kinds(row), row)
    declared = (
        _declaration(row, signature, kinds, required, holder)
        for signature, forms in templates.items()
        for kinds, row, required in _disjoint(forms)
    )
    return "".join(declared)


def _signatures(row: Row, skips: int) -> Iterator[tuple[str, ...]]:
    slots = {slot.name: slot for slot in row.slots}
    words = (" ".join(slots) if row.call is None else row.call).split()[skips:]
    choices: list[Sequence[str]] = []
    required = 0
    for word in words:
        name, has_default, _ = word.partition("=")
        slot = slots.get(name)
        sorts = [_sort(kind, slot.count) for kind in slot.kinds] if slot else [(_NUMBER,)]
        sorts += [(_OBJECT,)] if name == "_" else []
        choices.append(list(dict.fromkeys(each for sort in sorts for each in sort)))
        is_optional = has_default or name == "_" or (slot and slot.count == "?")
        required = required if is_optional else len(choices)
    for count in range(required, len(choices) + 1):
        yield from product(*choices[:count])


def _sort(kind: str, count: str) -> tuple[str, ...]:
    if count == "*":
        return (_OBJECT,)
    return (_NUMBER,) if kind in ("int", "scalar", "float") else _TENSORS.get(kind, (_OBJECT,))


def _template_kinds(row: Row) -> tuple[str, ...]:
    objects = {slot.name for slot in row.slots if _sort(slot.kinds[0], "") == (_OBJECT,)}
    names = (word.partition("=")[0] for word in row.template.split())
    kinds = (
        "class" if name in ("_", "dtype") else "const auto&" if name in objects else "auto"
        for name in names
    )
    return (*kinds, *_SPARE_TYPES)


def _disjoint(forms: Mapping[tuple[str, ...], Row]) -> Iterator[tuple[tuple[str, ...], Row, int]]:
    """Each list of template parameters, with how many it needs for no earlier one to fit too."""
    earlier: list[tuple[str, ...]] = []
    for kinds in sorted(forms, key=lambda each: (each[0] != "class", -len(each))):
        shared = [
            next(
                (n for n, (a, b) in enumerate(zip(kinds, other, strict=False)) if a != b),
                min(len(kinds), len(other)),
            )
            for other in earlier
        ]
        if (required := max(shared, default=-1) + 1) <= len(kinds):
            earlier.append(kinds)
            yield kinds, forms[kinds], required


def _declaration(
    row: Row, signature: Sequence[str], kinds: Sequence[str], required: int, holder: str | None
) -> str:
    defaults = {"class": "void", "auto": "__unset", "const auto&": "__no_object"}
    explicit = [
        f"{kind} E{n}" + (f" = {defaults[kind]}" if n >= required else "")
        for n, kind in enumerate(kinds)
    ]
    tensors = [n for n, each in enumerate(signature) if each not in (_NUMBER, _OBJECT)]
    parameters = [f"const {s}<T{n}>&" if n in tensors else s for n, s in enumerate(signature)]
    values = [
        f"{_NUMBER if kind == 'auto' else _OBJECT} = E{n}"
        for n, kind in enumerate(kinds)
        if kind != "class"
    ]
    element = "T" if holder in _TENSORS else f"T{tensors[0]}" if tensors else "uint8_t"
    result = _result(row, f"__Either<E{kinds.index('class')}, {element}>", element)
    header = ", ".join((*explicit, f"{END}*...", *(f"class T{n}" for n in tensors)))
    listed = ", ".join((*parameters, f"{END} = {{}}", *values))
    return f"template <{header}> {result} {row.cxx_name}({listed}){' const' * bool(holder)};\n"


def _result(row: Row, written: str, element: str) -> str:
    if not row.result or "result" in (row.call or "").split():
        return "void"
    if row.result == "int":
        return _SIGNLESS.get(row.cxx_name, "int64_t")
    if row.result.startswith("pointer"):
        return f"{element}*"
    return f"{_TENSORS[row.result][0]}<{written}>" if row.result in _TENSORS else written
