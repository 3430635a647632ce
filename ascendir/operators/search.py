"""Finds calls that an operator's host accepts, in sizes that are asked for.

One choice is changed at a time, for as long as that takes the host further before it refuses. As in
fuzzing, the numbers that the host compared last suggest the lengths to try.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isqrt, prod
from typing import NamedTuple

from ascendir.discovery.operators import Operator
from ascendir.host.calls import Rejected, Tensor
from ascendir.host.definition import AttributeValue, Column
from ascendir.host.interp.values import Halt, NotModelled, Undefined
from ascendir.operators.guesses import Guess, Guesses, Size
from ascendir.operators.planning import Plan, drafted
from ascendir.operators.wishes import Given, Shape

_PROBE, _ROOMY = Size(16, 16), (Size(64, 256), Size(2048, 2048))
_MULTIPLES = (1, 2), (1, 8), (1, 16), (2, 32), (16, 16), (16, 128)
_MAX_STEPS, _MAX_STEPS_TO_RESIZE = 1_500_000, 150_000
_MAX_BYTES = 1 << 30
_STEPS_PER_CALL = 1_500
"""What a call costs beside its own steps."""


class Failure(NamedTuple):
    """A call that the host does not finish."""

    inputs: Sequence[Tensor | None]
    attributes: dict[str, AttributeValue]
    cause: Rejected | Halt
    progress: int
    """How many steps the host took."""
    open_outputs: Mapping[int, Shape]
    """Those that no shape inference gives."""

    def compared(self) -> list[tuple[int, int]]:
        """The unequal numbers that the host compared last, either way round."""
        pairs = self.cause.comparisons[::-1] if isinstance(self.cause, Rejected) else ()
        return list(dict.fromkeys(each for a, b in pairs if a != b for each in ((a, b), (b, a))))

    @property
    def is_fault(self) -> bool:
        return isinstance(self.cause, Undefined)


class Search:
    def __init__(self, operator: Operator, given: Given) -> None:
        self._operator, self._given = operator, given
        parameters = enumerate(operator.config.parameters)
        inputs = (n for n, each in parameters if not (each.is_output or each.is_scalar))
        self._free = [n for n in inputs if n not in given.shapes]
        first = next(iter(given.shapes.values()), _PROBE)
        self._size = Size(prod(first[:-1]), prod(first[-1:]))
        self._found: Guess | None = None
        self._steps = _MAX_STEPS
        """Failed probes share them."""
        self.failure: Failure | None = None
        """That which came furthest."""

    def _guesses(self, column: Column) -> Guesses:
        return Guesses(self._operator, self._given, column, self._free)

    def probe(self, column: Column) -> Plan | None:
        """The choices that it finds hold for the calls that follow."""
        guesses = self._guesses(column)
        climb = _Climb(guesses, self._size, self._steps, () if self._given.shapes else _ROOMY)
        guess, outcome = climb.run(guesses.of_each_rank(self._found or guesses.first()))
        if isinstance(outcome, Failure):
            self.failure, self._steps = outcome, climb.steps
            return None
        self._found, self._steps = guess, _MAX_STEPS
        for each in guesses.with_rows(guess):
            if isinstance(better := _attempt(guesses, self._size, each), Plan):
                self._found = each
                return better
        return outcome

    def at(self, column: Column, size: Size) -> Plan | Failure:
        """Or at a size near it. The other inputs may have to follow the first in some way."""
        assert self._found is not None
        guesses, found = self._guesses(column), self._found
        side = isqrt(size.rows * size.columns) | size.rows % 2
        first = _attempt(guesses, size, found)
        if isinstance(first, Plan) or isinstance(first.cause, Halt):
            return first
        rounded = (Size(-(-size.rows // r) * r, -(-size.columns // c) * c) for r, c in _MULTIPLES)
        others = replace(guesses, free=self._free[1:])

        def outcomes() -> Iterator[Plan | Failure]:
            yield from (_attempt(guesses, each, found) for each in dict.fromkeys(rounded))
            for each in (size, Size(side, side)):
                yield _Climb(others, each, _MAX_STEPS_TO_RESIZE).run([found])[1]

        return next((each for each in outcomes() if isinstance(each, Plan)), first)

    def without_optional(self, column: Column) -> Iterator[Plan | Failure]:
        assert self._found is not None
        guesses = self._guesses(column)
        for each in guesses.without_optional(self._found):
            yield _attempt(guesses, self._size, each)


class _Ended(Exception):
    def __init__(self, guess: Guess, outcome: Plan | Failure) -> None:
        self.guess, self.outcome = guess, outcome


@dataclass
class _Climb:
    guesses: Guesses
    size: Size
    steps: int
    """Those that are left."""
    larger: Sequence[Size] = ()
    """For a host that has a fault with small sizes."""
    tried: dict[Guess, Failure] = field(default_factory=dict[Guess, Failure])

    def run(self, starts: Sequence[Guess]) -> tuple[Guess, Plan | Failure]:
        try:
            best = max(starts, key=self._progress)
            while better := self._better(best):
                best = better
        except _Ended as end:
            return end.guess, end.outcome
        return best, self.tried[best]

    def _progress(self, guess: Guess) -> int:
        """It raises `_Ended` when the host accepts the call, or when the search has to stop."""
        if guess not in self.tried:
            outcome = _attempt(self.guesses, self.size, guess)
            self.steps -= _STEPS_PER_CALL + self.guesses.operator.host.progress
            if isinstance(outcome, Plan) or isinstance(outcome.cause, NotModelled):
                raise _Ended(guess, outcome)
            for size in self.larger if outcome.is_fault else ():
                if isinstance(plan := _attempt(self.guesses, size, guess), Plan):
                    raise _Ended(guess, plan)
            self.tried[guess] = outcome
        if self.steps < 0:
            raise _Ended(*max(self.tried.items(), key=lambda each: each[1].progress))
        return self.tried[guess].progress

    def _substitutions(self, guess: Guess, old: int, new: int) -> Iterator[Guess]:
        failure = self.tried[guess]
        shapes = {n: each.shape for n in self.guesses.free if (each := failure.inputs[n])}
        return self.guesses.substitutions(guess, {**shapes, **failure.open_outputs}, old, new)

    def _better(self, guess: Guess) -> Guess | None:
        goal = self._progress(guess)
        for old, new in self.tried[guess].compared():
            for each in self._substitutions(guess, old, new):
                if self._progress(repaired := self._repaired(each, new, goal)) > goal:
                    return repaired
        return next((e for e in self.guesses.neighbours(guess) if self._progress(e) > goal), None)

    def _repaired(self, guess: Guess, length: int, goal: int) -> Guess:
        """A new length may have to be that of other axes too, which the host checks earlier."""
        while (progress := self._progress(guess)) < goal:
            # An output's length may follow from it by a formula.
            inputs = guess.forms[: len(guess.values)]
            others = (
                each
                for old, new in self.tried[guess].compared()[:2]
                for each in self._substitutions(guess, old, new)
                if new == length or each.forms[: len(inputs)] == inputs
            )
            if not (better := next((e for e in others if self._progress(e) > progress), None)):
                break
            guess = better
        return guess


def _attempt(guesses: Guesses, size: Size, guess: Guess) -> Plan | Failure:
    operator, given, column = guesses.operator, guesses.given.shapes, guesses.column
    host, inputs = operator.host, guess.inputs(column, size)
    names = (each.name for each in operator.definition.attributes)
    attributes = dict(zip(names, guess.attributes, strict=True))
    forms = list(enumerate(guess.forms))[len(inputs) :]
    chosen = {n: size.of(form) for n, form in forms if form is not None}
    outputs = chosen | {n: shape for n, shape in given.items() if n >= len(inputs)}
    host.progress = 0
    try:
        draft = drafted(operator, column, inputs, outputs, attributes)
        chosen |= {n: each.shape for n in draft.guessed if (each := draft.tensors[n])}
        outcome = draft.tiled(operator)
        sizes = [each.bytes for each in outcome.tensors if each]
        if not given and (0 in sizes or sum((*sizes, *outcome.tiling.workspaces)) > _MAX_BYTES):
            outcome = Rejected("an output would be empty, or the call would take over 1 GiB", None)
    except (Rejected, Halt) as cause:
        outcome = cause
    if host.toolkit.answers.lacking - given.keys():
        position = None if isinstance(outcome, Plan) else outcome.position
        outcome = Rejected("it reads a dimension that an input lacks", position)
    if isinstance(outcome, Plan):
        return outcome
    return Failure(inputs, attributes, outcome, host.progress, chosen)
