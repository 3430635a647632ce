"""Interprets the C++ that binds a model-written operator to PyTorch, as far as its call of aclnn."""

import re
import struct
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from ascendir.frontend.parse.ctypes import DOUBLE, LONG, ArrayType, ClassType, IntType, referent
from ascendir.frontend.parse.nodes import Node
from ascendir.host.interp.natives import standard_natives
from ascendir.host.interp.state import State
from ascendir.host.interp.values import Braces, Place, Scalar, Value
from ascendir.host.units import Program

torch: Any = import_module("torch")

_TYPES = (torch.float32, torch.float16, torch.int64, torch.int32, torch.uint8, torch.bool)
_EXPORT = re.compile(r'm\.def\(\s*"(\w+)"\s*,\s*&?\s*(\w+)')

Execute = Callable[[list[Any]], None]
"""It gets the inputs, the attributes and the outputs, and fills the last."""


class Binding:
    """Its attributes are the functions that the file exports."""

    def __init__(self, path: Path, execute: Execute) -> None:
        program = Program(
            lambda _: (), {"torch.h": Path(__file__).with_suffix(".h").read_text("utf-8")}
        )
        functions = {each.name: each for each in program.unit(path).tree.declarations}
        self._exported = {
            name: functions[own] for name, own in _EXPORT.findall(path.read_text("utf-8"))
        }
        self._state, self._execute = State(program), execute
        self._tensors: list[Any] = []
        self._passed: list[Any] = []
        self._device = "cpu"
        self._state.add_natives(standard_natives(self._state.memory))
        self._state.add_natives(
            {
                "new_tensor": self._new_tensor,
                "rank_of": lambda n: self._tensors[n].dim(),
                "length_of": lambda n, axis: self._tensors[n].size(axis),
                "type_of": lambda n: _TYPES.index(self._tensors[n].dtype),
                "pass_tensor": lambda n: self._passed.append(self._tensors[n] if n >= 0 else None),
                **dict.fromkeys(("pass_integer", "pass_float", "pass_text"), self._passed.append),
                "pass_list": lambda at, count: self._passed.append(self._integers(at, count)),
                "execute": self._flush,
            }
        )

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in self._exported:
            raise AttributeError(name)
        return lambda *args, **named: self._call(self._exported[name], (*args, *named.values()))

    def _integers(self, address: int, count: int) -> tuple[int, ...]:
        return struct.unpack(f"<{count}q", self._state.memory.read(address, 8 * count))

    def _new_tensor(self, address: int, rank: int, kind: int, is_zero: int) -> int:
        tensor = torch.zeros(self._integers(address, rank), dtype=_TYPES[kind], device=self._device)
        tensor.is_blank = not is_zero
        self._tensors.append(tensor)
        return len(self._tensors) - 1

    def _flush(self) -> None:
        passed = list(self._passed)
        self._passed.clear()
        self._execute(passed)

    def _value(self, given: Any, parameter: Node) -> Value:
        if given is None or isinstance(given, torch.Tensor):
            self._tensors.append(given)
            self._device = "meta" if given is not None and given.is_meta else self._device
            return Braces((Scalar(LONG, -1 if given is None else len(self._tensors) - 1),))
        if isinstance(given, str):
            return Place(
                ArrayType(IntType(8, True), len(given) + 1), self._state.memory.holding_text(given)
            )
        if isinstance(referent(parameter.type), ClassType):
            return Braces(tuple(Scalar(LONG, each) for each in given))
        return Scalar(DOUBLE if isinstance(given, float) else LONG, given)

    def _call(self, function: Node, args: Sequence[Any]) -> Any:
        state, self._device, self._tensors = self._state, "cpu", []
        values = [self._value(*each) for each in zip(args, function.parameters, strict=True)]
        result = state.calls.run(function, state.calls.arguments(function, values))
        assert isinstance(result, Place) and isinstance(result.type, ClassType)
        tensors = [self._tensors[n] for n in self._integers(result.address, result.type.size // 8)]
        return tensors[0] if result.type.name == "Tensor" else tuple(tensors)
