"""The races that no inserted sync can repair."""

from collections.abc import Iterable

from ascendir.dialects.location import position_of
from ascendir.passes.analysis.happens_before import Race, repair_around_server
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note


def refuse_races_with_server(analysis: Analysis, races: Iterable[Race]) -> None:
    for race in races:
        if repair := repair_around_server(race):
            later = race.later.statement
            name, position = analysis.name_of(later), position_of(later.op)
            message = f"{name} is in a race with the Matmul server, which no flag reaches"
            raise FindingsError(Finding(Code.UNSUPPORTED, message, position, (Note(repair),)))
