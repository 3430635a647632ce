"""Interprets ops-math's unit tests of a tiling, and compares ours with what they expect."""

import json
import struct
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from ascendir.dialects.target import CHIPS
from ascendir.discovery.operators import Operator
from ascendir.host.calls import Call, Rejected, Tensor
from ascendir.host.interp.state import State
from ascendir.host.interp.values import Halt, Undefined
from ascendir.host.platform import Platform
from ascendir.host.types import TYPES
from ascendir.host.units import Program
from ascendir.project.layout import is_for

Outcome = tuple[str, str]
"""A word, and what there is to know beyond it."""


def tests_of(operator: Operator) -> Iterator[Path]:
    files = sorted((operator.folder.root / "tests/ut/op_host").rglob("*tiling*.cpp"))
    return (
        f for f in files if is_for(f, operator.chip) and "expectTilingData" in f.read_text("utf-8")
    )


class Tests:
    def __init__(self, operator: Operator, path: Path) -> None:
        program = Program(
            lambda _: (), {"tests.h": Path(__file__).with_suffix(".h").read_text("utf-8")}
        )
        self._operator, self._state, self._unit = operator, State(program), program.unit(path)
        self._counts: list[tuple[int, ...]] = [(), ()]
        self._tensors: list[list[Tensor]] = [[], []]
        self._attributes: list[tuple[str, Any]] = []
        self._outcomes: list[Outcome] = []
        self._state.natives.append(self)

    def run(self) -> list[Outcome]:
        for each in self._unit.tree.declarations:
            if "test" in each.marks:
                self._state.steps = 0
                try:
                    self._state.calls.run(each, [])
                except (Halt, KeyError, StopIteration) as halt:
                    self._outcomes.append(("test not read", f"{self._state.position}: {halt}"))
        return self._outcomes

    def give_attribute(self, kind: str, text: str) -> None:
        self._attributes.append((kind, json.loads(text)))

    def give_parameters(self, side: int, address: int, count: int) -> None:
        self._counts[side], self._tensors[side] = (
            self._state.memory.numbers("I", address, count),
            [],
        )
        self._attributes = []

    def give_tensor(
        self, side: int, kind: int, form: int, address: int, rank: int, values: int
    ) -> None:
        data = self._state.memory.rest_of(values) if values else None
        self._tensors[side].append(
            Tensor(self._state.memory.numbers("q", address, rank), TYPES[kind], form, data)
        )

    def _side(self, side: int) -> list[list[Tensor]]:
        rest = iter(self._tensors[side])
        return [list(islice(rest, n)) for n in self._counts[side] or [1] * len(self._tensors[side])]

    def expect(
        self,
        op: str,
        info: int,
        cores: int,
        ub: int,
        succeeds: int,
        key: int,
        data: str,
        address: int,
        count: int,
    ) -> None:
        """The tests fake a chip whose cores are all of one kind, and skip `TilingParse`."""
        chip = Platform.of(CHIPS[self._operator.chip])
        self._operator.host.toolkit.chip = replace(
            chip, cube_cores=cores, vector_cores=cores, ub=ub, l0c=128 << 10, l2=32 << 20
        )
        call, where = (
            Call(self._side(0), self._side(1), self._attributes),
            f"{self._state.position}",
        )
        if op != self._operator.name:
            return self._outcomes.append(("other operator", where))
        try:
            ours = self._operator.host.tiling(
                call, self._state.memory.rest_of(info) if info else b""
            )
        except Rejected as rejected:
            return self._outcomes.append(
                ("differs" if succeeds else "both refuse", f"{where}: {rejected.reason}")
            )
        except Halt as halt:
            word = "undefined behaviour" if isinstance(halt, Undefined) else "not evaluated"
            return self._outcomes.append((word, f"{where}: {halt.position}: {halt.problem}"))
        words = [n for (n,) in struct.iter_unpack("<q", ours.data[: len(ours.data) // 8 * 8])]
        found = True, ours.key, words if data else [], ours.workspaces
        expected = (
            bool(succeeds),
            key,
            list(map(int, data.split())),
            self._state.memory.numbers("Q", address, count) if ours.workspaces else (),
        )
        word = (
            ("equal" if data else "equal, without data")
            if found == expected
            else "our library"
            if ours.own_answers
            else "differs"
        )
        self._outcomes.append((word, f"{where}: {found} against {expected}"))
