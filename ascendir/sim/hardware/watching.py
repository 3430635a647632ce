"""Words of GM that cores publish and watch. A spin is a blocked job, so that a hang is seen."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, Protocol

from ascendir.dialects.aicore import HangWording, Until
from ascendir.dialects.target import Pipe
from ascendir.passes.diagnostics import Code, Note
from ascendir.sim.faults import Stop
from ascendir.sim.hardware.pipe import HardwarePipe, Token, wake_all
from ascendir.sim.memory import Memory, Region
from ascendir.sim.results import CoreName, Source, Track

MAX_VAIN_TESTS = 1000
"""A core that has tested an unchanged word this often is taken to spin on it."""


class Partner(Protocol):
    name: CoreName
    is_finished: bool


@dataclass(eq=False)
class Word:
    value: int = 0
    token: Token | None = None
    counted: dict[Track, Token] = field(default_factory=dict[Track, Token])
    """For a word that counts, each sender's latest token."""
    is_taken: bool = False
    vain_tests: Counter[HardwarePipe] = field(default_factory=Counter[HardwarePipe])
    waiting: list[HardwarePipe] = field(default_factory=list[HardwarePipe])

    def show(self, value: int, token: Token) -> None:
        self.value, self.token, self.is_taken = value, token, False
        self.vain_tests.clear()
        wake_all(self.waiting)

    def count(self, token: Token) -> None:
        self.counted[token.sender] = token
        self.show(self.value + 1, token)


class Board:
    """The words and claims of a launch."""

    def __init__(self) -> None:
        self.claims: dict[int, Partner] = {}
        self._words: dict[tuple[Memory, int], Word] = {}

    def word(self, region: Region) -> Word:
        return self._words.setdefault((region.memory, region.low), Word())

    def watched_word(self, region: Region, source: Source) -> Word:
        if (region.memory, region.low) not in self._words and (value := _value_in(region)):
            problem = f"finds {value} in byte {region.low} of {region.memory.name}, not 0"
            repair = Note(f"zero {region.memory.name} before each launch")
            raise Stop(Code.UNDEFINED_DATA, source, problem, repair)
        return self.word(region)


def _value_in(region: Region) -> int:
    return int.from_bytes(region.read().tobytes(), "little")


@dataclass(eq=False, slots=True)
class Publish:
    source: Source
    board: Board
    region: Region
    counts: bool

    def run(self, pipe: HardwarePipe) -> bool:
        if not pipe.may_act():
            return False
        word, value, token = self.board.word(self.region), _value_in(self.region), pipe.send()
        show = partial(word.count, token) if self.counts else partial(word.show, value, token)
        if pipe.track.pipe is Pipe.S:
            show()
        else:
            pipe.machine.at(max(token.time, pipe.machine.now), show)
        return True


class Question(NamedTuple):
    """The operands and attributes of a watch."""

    until: Until
    region: Region
    value: int
    partner: int
    number: int
    wording: HangWording
    takes: bool
    """Whether one value lets only one core through."""


@dataclass(eq=False, slots=True)
class Watch:
    source: Source
    board: Board
    question: Question
    answer: Callable[[int], None]

    def cause(self) -> str | None:
        """Why it is stuck, unless it only waits for a core that is itself stuck."""
        wording, partner = self.question.wording, self.board.claims.get(self.question.partner)
        if self.board.word(self.question.region).is_taken:
            return wording.taken
        if partner is None:
            return wording.unclaimed
        reason = wording.abandoned.replace("{partner}", str(partner.name))
        return reason if partner.is_finished else None

    def awaited(self) -> str:
        parts = filter(None, (self.question.wording.awaited, self.cause()))
        return ": ".join(parts).replace("{number}", str(self.question.number))

    def run(self, pipe: HardwarePipe) -> bool:
        if not pipe.may_act():
            return False
        until, region, value, *_ = self.question
        is_any, board = until is Until.ANY, self.board
        word = board.word(region) if is_any else board.watched_word(region, self.source)
        is_news = word.value != value and not word.is_taken
        is_reached = word.value >= value if until is Until.AT_LEAST else word.value == value
        is_reached &= not (self.question.takes and word.is_taken)
        if is_news if until is Until.NEWS else is_reached or is_any:
            word.is_taken |= self.question.takes
            for token in filter(None, word.counted.values() or [word.token]):
                pipe.receive(token, self.source, f"a word of {region.memory.name}")
                pipe.bound_free = max(pipe.bound_free, token.bound)
        elif until is Until.TEST and word.vain_tests[pipe] < MAX_VAIN_TESTS:
            word.vain_tests[pipe] += 1
        else:
            word.waiting.append(pipe)
            return False
        pipe.free += pipe.machine.costs.scalar_access
        self.answer(word.value)
        return True
