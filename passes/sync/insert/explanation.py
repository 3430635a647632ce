"""Says why a planned op is there."""

from ascendir.passes.analysis.messages import common_bytes, hazard, line_of, verb
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.sync.insert.plan import Channel, Item, Role

WHY = "ascendir.why"
CLOSING = "the caller may signal completion or reuse the core as soon as the kernel returns"

_PREFIXES = {Role.PRIME: "primes the flag for: ", Role.DRAIN: "drains the flag for: "}


def explain(item: Item, role: Role, analysis: Analysis) -> str:
    race = item.reason
    earlier, later = race.earlier.statement, race.later.statement
    first, second, _ = race.clash
    when = ""
    if race.carrier and race.carrier.encloses(earlier):
        when = " on the next trip" if race.trips == 1 else f" {race.trips} trips later"
    remarks = [hazard(race)]
    if not race.is_sure:
        remarks.append("the overlap could not be ruled out")
    if isinstance(item, Channel) and (item.source, item.destination) != (earlier.pipe, later.pipe):
        remarks.append(f"one link of a chain from {earlier.pipe} to {later.pipe}")
    return (
        f"{_PREFIXES.get(role, '')}{analysis.name_of(earlier)} ({line_of(earlier.op)}) "
        f"{verb(first)} {common_bytes(race, analysis.kernel)} before "
        f"{analysis.name_of(later)} ({line_of(later.op)}) {verb(second)} them{when}; "
        f"{', '.join(remarks)}"
    )
