"""A barrier that cores build from counters in GM. A spin is a blocked job, so a hang is seen."""

from dataclasses import dataclass, field, replace
from functools import reduce

from ascendir.passes.diagnostics import Code, Note
from ascendir.sim.checks.race_detector import merged
from ascendir.sim.faults import Stop
from ascendir.sim.hardware.pipe import HardwarePipe, Token, wake_all
from ascendir.sim.memory import Region
from ascendir.sim.results import CoreName, Source

SLOT_BYTES = 32


@dataclass(eq=False)
class Slot:
    owner: CoreName
    count: int = 0
    tokens: dict[int, Token] = field(default_factory=dict[int, Token])
    """By count. No participant is more than one round ahead of another, so two are kept."""


@dataclass(eq=False)
class Counters:
    slots: dict[int, Slot] = field(default_factory=dict[int, Slot])
    waiting: list[HardwarePipe] = field(default_factory=list[HardwarePipe])
    arrived: list[Token] = field(default_factory=list[Token])
    """Where all count in one word: those of the current round."""

    def wake(self) -> None:
        wake_all(self.waiting)


def _follow(pipe: HardwarePipe, tokens: list[Token], source: Source) -> None:
    last = max(tokens, key=lambda each: each.time)
    clock = reduce(merged, (each.clock for each in tokens))
    pipe.receive(replace(last, clock=clock), source, "other cores")
    pipe.bound_free = max(pipe.bound_free, *(each.bound for each in tokens))


@dataclass(eq=False, slots=True)
class CountedJoin:
    """It ends once this many cores have come, whichever they are."""

    source: Source
    counters: Counters
    participants: int
    _round: list[Token] | None = None

    def awaited(self) -> str:
        return f"{self.participants - len(self._round or ())} more cores to call it"

    def run(self, pipe: HardwarePipe) -> bool:
        if not pipe.may_act():
            return False
        if self._round is None:
            self._round = self.counters.arrived
            self._round.append(pipe.send())
            if len(self._round) >= self.participants:
                self.counters.arrived = []
                self.counters.wake()
        if len(self._round) < self.participants:
            self.counters.waiting.append(pipe)
            return False
        _follow(pipe, self._round, self.source)
        return True


@dataclass(eq=False, slots=True)
class SoftJoin:
    """It ends once the participants' counts add up to their number times this core's count."""

    source: Source
    counters: Counters
    region: Region
    slot: int
    _count: int = 0

    @property
    def _participants(self) -> range:
        return range((self.region.high - self.region.low) // SLOT_BYTES)

    def awaited(self) -> str:
        slots = self.counters.slots
        late = (n for n in self._participants if n not in slots or slots[n].count < self._count)
        return f"the core with index {next(late)} to call it too"

    def run(self, pipe: HardwarePipe) -> bool:
        if not pipe.may_act():
            return False
        if not self._count:
            self._arrive(pipe)
        slots = [slot for n in self._participants if (slot := self.counters.slots.get(n))]
        if sum(slot.count for slot in slots) < len(self._participants) * self._count:
            self.counters.waiting.append(pipe)
            return False
        tokens = [slot.tokens.get(self._count) or slot.tokens[slot.count] for slot in slots]
        if tokens:
            _follow(pipe, tokens, self.source)
        return True

    def _arrive(self, pipe: HardwarePipe) -> None:
        core, memory = pipe.track.owner, self.region.memory
        slot = self.counters.slots.setdefault(self.slot, Slot(core))
        if slot.owner != core:
            problem = f"counts {slot.owner} and {core} in one slot of {memory.name}"
            raise Stop(Code.KERNEL_TYPE, self.source, problem, Note("call SyncAll<false>"))
        if pipe.machine.launch.with_data:
            start = self.region.low + self.slot * SLOT_BYTES
            found = int.from_bytes(memory.data[start : start + 4].tobytes(), "little") - 1
            if found not in (0, slot.count):
                problem = f"finds {found} at byte {start} of {memory.name}, not {slot.count}"
                hint = Note(f"zero {memory.name} before each launch, and store nothing else there")
                raise Stop(Code.UNDEFINED_DATA, self.source, problem, hint)
        self._count = slot.count = slot.count + 1
        slot.tokens[slot.count] = pipe.send()
        slot.tokens.pop(slot.count - 2, None)
        self.counters.wake()
