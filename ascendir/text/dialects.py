"""The dialects that our parser knows. Each is imported when a file first names it."""

from collections.abc import Callable

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import Builtin
from xdsl.ir import Dialect


def _pto() -> Dialect:
    from ascendir.dialects.pto import PTO

    return PTO


def _ascendc() -> Dialect:
    from ascendir.dialects.ascendc import AscendC

    return AscendC


def _emitasc() -> Dialect:
    from ascendir.dialects.ascendc.emitasc import EmitAsc

    return EmitAsc


def _emitc() -> Dialect:
    from ascendir.dialects.ascendc.emitasc import EmitC

    return EmitC


def _aicore() -> Dialect:
    from ascendir.dialects.aicore import AICore

    return AICore


DIALECTS: dict[str, Callable[[], Dialect]] = {
    "pto": _pto,
    "ascendc": _ascendc,
    "emitasc": _emitasc,
    "emitc": _emitc,
    "aicore": _aicore,
}


def new_context() -> Context:
    context = Context()
    for name, load in (get_all_dialects() | DIALECTS).items():
        context.register_dialect(name, load)
    context.load_registered_dialect(Builtin.name)
    return context
