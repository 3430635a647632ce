"""Rewrites the tables of dialects.md from the op definitions. `make docs` runs it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from inspect import cleandoc
from pathlib import Path

from xdsl.ir import Dialect, TypeAttribute
from xdsl.irdl import IRDLOperation, OptionalDef, VariadicDef

from ascendir.dialects import ascendc, pto
from ascendir.dialects.aicore import AICore
from ascendir.dialects.ascendc.emitasc import EmitAsc, EmitC
from ascendir.dialects.pto.tile_op import Row
from ascendir.dialects.target import Pipe

PAGE = Path(__file__).parent / "reference/dialects.md"

_MADE = re.compile(r"(<!-- made: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(c.replace('|', ' or ') for c in line)} |\n" for line in lines)


def _code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _merged(rows: Iterable[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Rows that differ only in their first cell become one."""
    names: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name, *rest in sorted(rows):
        names[tuple(rest)].append(name)
    return [(_code(each), *rest) for rest, each in names.items()]


def _pipes(row: Row) -> str:
    if isinstance(row.pipe, Pipe):
        moved = row.scratch.pipe if row.scratch else None
        return f"{row.pipe}, or {moved} if it writes a tmp" if moved else row.pipe
    if callable(row.pipe):
        return "by operands and chip"
    return ", ".join(f"{a.name}→{b.name} on {pipe}" for (a, b), pipe in row.pipe.items())


def _forms(row: Row) -> str:
    written = [str(form) for form in row.forms]
    short = [text.replace(f", {pto.Role.TMP})", ")") for text in written]
    optional = {a for a, b in zip(short, written, strict=True) if a != b and a in written}
    merged = (
        a.replace(")", "[, tmp])", 1) if a in optional else b
        for a, b in zip(short, written, strict=True)
    )
    return "<br>".join(dict.fromkeys(merged)).replace(" outs(destination tile)", "")


def _tile_ops() -> str:
    rows = (op.ROW for op in pto.TILE_OPS.values())
    cells = ((row.mnemonic, _pipes(row), _forms(row)) for row in rows)
    return _table(("Ops", "Pipe", "Operands"), _merged(cells))


def _own_ops(dialect: Dialect) -> str:
    """Those with a class of their own, which is no row of a table."""
    rows: list[tuple[str, ...]] = []
    for op in dialect.operations:
        if not issubclass(op, IRDLOperation) or issubclass(op, pto.TileOp | ascendc.ApiOp):
            continue
        definition = op.get_irdl_definition()
        operands = " ".join(
            name + ("?" if isinstance(each, OptionalDef) else "*" * isinstance(each, VariadicDef))
            for name, each in definition.operands
        )
        attributes = {*definition.attributes, *definition.properties} - {"operandSegmentSizes"}
        is_ours = op.__module__.startswith("ascendir.")
        summary = cleandoc(op.__doc__ or "").split("\n\n")[0].replace("\n", " ") if is_ours else ""
        name = op.name.partition(".")[2]
        rows.append((name, operands and f"`{operands}`", _code(sorted(attributes)), summary))
    return _table(("Ops", "Operands", "Attributes", "Notes"), _merged(rows))


def _calls() -> str:
    ops: dict[str, list[str]] = defaultdict(list)
    for op in ascendc.OPS.values():
        ops[op.ROW.cxx_name.lstrip("_")].append(op.ROW.mnemonic)
    return _table(("C++", "Ops"), ((f"`{name}`", _family(ops[name])) for name in sorted(ops)))


def _family(mnemonics: Sequence[str]) -> str:
    """As in `add_{l0,l1,l2}`."""
    stem = re.split(r"(?<=_)(?=l\d$)|(?<=_)(?=whole$)", mnemonics[0])[0]
    endings = [name.removeprefix(stem) for name in mnemonics if name.startswith(stem)]
    if len(endings) < 2 or not stem.endswith("_"):
        return _code(mnemonics)
    others = (name for name in mnemonics if not name.startswith(stem))
    return _code([f"{stem}{{{','.join(endings)}}}", *others])


def _types(dialect: Dialect) -> str:
    types = (each for each in dialect.attributes if issubclass(each, TypeAttribute))
    return f"Types: {_code(sorted(each.name.partition('.')[2] for each in types))}.\n"


_PARTS: dict[str, Callable[[], str]] = {
    "pto types": lambda: _types(pto.PTO),
    "pto tile ops": _tile_ops,
    "pto": lambda: _own_ops(pto.PTO),
    "ascendc types": lambda: _types(ascendc.AscendC),
    "ascendc calls": _calls,
    "ascendc": lambda: _own_ops(ascendc.AscendC),
    "emitasc": lambda: _own_ops(EmitAsc),
    "emitc": lambda: _own_ops(EmitC),
    "aicore": lambda: _own_ops(AICore),
}


def updated(page: str) -> str:
    return _MADE.sub(lambda part: f"{part[1]}\n{_PARTS[part[2]]()}\n{part[3]}", page)


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
