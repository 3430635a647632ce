"""The jobs by which pipes take one id in turn."""

from dataclasses import dataclass, field

from ascendir.dialects.aicore import LOCK_IDS
from ascendir.dialects.target import Pipe
from ascendir.passes.diagnostics import Code, Finding, Note
from ascendir.sim.faults import Stop
from ascendir.sim.hardware.pipe import HardwarePipe, Token, wake_all
from ascendir.sim.results import Source


@dataclass(eq=False, slots=True)
class Release:
    source: Source
    token: Token | None = None
    waiting: list[HardwarePipe] = field(default_factory=list[HardwarePipe])

    def run(self, pipe: HardwarePipe) -> bool:
        self.token = pipe.send()
        wake_all(self.waiting, self.token.time)
        return True


@dataclass(eq=False, slots=True)
class Acquire:
    source: Source
    name: str
    releases: list[Release]

    def run(self, pipe: HardwarePipe) -> bool:
        while self.releases:
            release = self.releases[-1]
            if release.token is None:
                release.waiting.append(pipe)
                return False
            pipe.receive(release.token, self.source, self.name)
            self.releases.pop()
        return True


class Locks:
    """One core's ids, as the scalar unit knows them when it issues."""

    def __init__(self) -> None:
        self._holders: dict[int, tuple[Pipe, Source]] = {}
        self._unseen: dict[tuple[int, Pipe], dict[Pipe, Release]] = {}
        """For an id and a pipe, each other pipe's latest release that it has not waited for."""

    def acquire(self, source: Source, pipe: Pipe, lock_id: int, *, waits: bool) -> Acquire:
        name = f"buffer id {lock_id}"
        if lock_id not in range(LOCK_IDS):
            raise Stop(Code.FLAG_ID, source, f"names {name}", Note(f"use 0 to {LOCK_IDS - 1}"))
        if lock_id in self._holders:
            holder, taker = self._holders[lock_id]
            problem = f"takes {name} while {holder} still holds it"
            raise Stop(Code.FLAG_REUSE, source, problem, Note("it was taken here", taker.position))
        self._holders[lock_id] = pipe, source
        releases = self._unseen.pop((lock_id, pipe), {}) if waits else {}
        return Acquire(source, name, list(releases.values()))

    def release(self, source: Source, pipe: Pipe, lock_id: int) -> Release:
        if lock_id not in self._holders or self._holders.pop(lock_id)[0] is not pipe:
            problem = f"releases buffer id {lock_id}, which {pipe} does not hold"
            raise Stop(Code.FLAG_ID, source, problem, Note(f"take it on {pipe} first"))
        release = Release(source)
        for other in Pipe:
            if other is not pipe:
                self._unseen.setdefault((lock_id, other), {})[pipe] = release
        return release

    def leaks(self) -> dict[Source, Finding]:
        return {
            taker: Finding(
                Code.FLAG_LEAK,
                f"buffer id {lock_id}, which is taken here, is still held when the kernel ends",
                taker.position,
                (Note("release it"),),
            )
            for lock_id, (_, taker) in self._holders.items()
        }
