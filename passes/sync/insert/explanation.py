"""Says why a planned op is there."""

from ascendir.passes.analysis.messages import common_bytes, hazard, line_of, verb
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.sync.insert.plan import Channel, Item, SyncRole

WHY = "ascendir.why"
CLOSING = "the caller may signal completion or reuse the core as soon as the kernel returns"

_PREFIXES = {SyncRole.PRIME: "primes the flag for: ", SyncRole.DRAIN: "drains the flag for: "}


def explain(item: Item, role: SyncRole, analysis: Analysis) -> str:
    race = item.reason
    earlier, later = race.earlier.statement, race.later.statement
    first, second, _ = race.conflict
    when = ""
    if race.carrier and race.carrier.encloses(earlier):
        when = (
            " in the next iteration"
            if race.iterations == 1
            else f" {race.iterations} iterations later"
        )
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
