"""The C++ that precedes every source: our headers, and the dialect's structs."""

from collections import Counter
from functools import cache

from ascendir.dialects.ascendc import TYPES, StructType
from ascendir.frontend.parse.syntax import HEADERS, Node, parse_text

PRELUDE_NAME = "<built-in>"
STRUCTS = {each.CXX_NAME: each for each in TYPES if issubclass(each, StructType)}


def _definition(struct: type[StructType], is_like_a5: bool) -> str:
    name = struct.CXX_NAME
    kinds = {
        field: "LocalTensor<T>" if each.type == "LocalTensor" else each.type_on(is_like_a5)
        for field, each in struct.FIELDS.items()
    }
    members = [
        f"{kinds[field + '[0]']} {field}[{length}] = {{}};"
        if field not in kinds
        else f"{kinds[field]} {field}{{{struct.FIELDS[field].default or ''}}};"
        for field, length in Counter(field.partition("[")[0] for field in kinds).items()
    ]
    for count in range(1, len(kinds) + 1) if struct.OTHER_CONSTRUCTORS else ():
        fields = struct.OTHER_CONSTRUCTORS.get(count) or list(kinds)[:count]
        parameters = ", ".join(f"{kinds[field]} {field}In" for field in fields)
        initializers = ", ".join(f"{field}({field}In)" for field in fields)
        members.append(f"inline {name}({parameters}) : {initializers} {{}}")
    header = "template <typename T>" if {"T", "LocalTensor<T>"} & {*kinds.values()} else ""
    return f"{header} struct {name} {{ {' '.join(members)} }};"


@cache
def prelude(is_like_a5: bool) -> Node:
    paths = sorted(HEADERS.glob("*.h"), key=lambda p: (p.stem != "prelude", p))
    header = "".join(path.read_text(encoding="utf-8") for path in paths)
    structs = "\n".join(_definition(each, is_like_a5) for each in STRUCTS.values())
    return parse_text(f"namespace AscendC {{\n{structs}\n}}\n{header}", PRELUDE_NAME).root
