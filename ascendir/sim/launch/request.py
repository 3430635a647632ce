"""A launch as its author wrote it, before it is checked against a kernel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from ascendir.passes.options import DEFAULTS, BuildOptions
from ascendir.sim.launch.parameters import Allocation, Schedule
from ascendir.sim.operations.call import Array
from ascendir.source_settings import SourceSettings

Argument = float | np.generic | str | PathLike[str] | Array | Sequence[float] | Mapping[str, Any]


class Expectation(NamedTuple):
    """What a buffer should hold at the end. A tolerance of None is the element type's default."""

    values: str | PathLike[str] | Array
    rtol: float | None = None
    atol: float | None = None


@dataclass(frozen=True)
class Request:
    args: Mapping[str, Argument | Allocation] = field(default_factory=dict[str, Argument])
    """By name or position. Of two keys for one parameter, the later counts."""
    expect: Mapping[str, Expectation] = field(default_factory=dict[str, Expectation])
    target: str | None = None
    entry: tuple[str, ...] = ()
    blocks: int | None = None
    """A run takes None as 1, and a check as any number."""
    schedule: Schedule = Schedule.TIMED
    seed: int = 0
    data: bool = True
    timeline: bool = False
    max_trips: int | None = None
    max_instructions: int | None = None
    garbage: int = 0
    build: BuildOptions = DEFAULTS
    source: SourceSettings = field(default_factory=SourceSettings)
    """For C++. Its entry and arguments are taken from the fields above."""


class RequestError(Exception):
    """Says what is wrong with a value. Whoever catches it knows whose value it is."""


def whole_number(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise RequestError(f"{name} must be a whole number from {least} up, not {value!r}")
    return int(value)


def one_of(name: str, value: object, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise RequestError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


def refuse_unknown_keys(table: Mapping[str, object], known: Sequence[str]) -> None:
    if unknown := [key for key in table if key not in known]:
        raise RequestError(f"unknown key '{unknown[0]}': the keys are {', '.join(known)}")
