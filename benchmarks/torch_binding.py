"""Interprets the C++ that binds a model-written operator to PyTorch, up to its call of aclnn."""

import ast
import re
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from ascendir.frontend.parse.ctypes import DOUBLE, LONG, ArrayType, ClassType, IntType, referent
from ascendir.frontend.parse.nodes import Node
from ascendir.host.interp.memory import Memory
from ascendir.host.interp.state import State
from ascendir.host.interp.values import Braces, Place, Scalar, Value
from ascendir.host.units import Program

torch: Any = import_module("torch")

_TYPES = (torch.float32, torch.float16, torch.int64, torch.int32, torch.uint8, torch.bool)
_EXPORT = re.compile(r'm\.def\(\s*"(\w+)"\s*,\s*&?\s*(\w+)([^;]*)')
_KEYWORD = re.compile(r'arg\("(\w+)"\)(?:\s*=\s*([-+.\w]+))?')

Execute = Callable[[list[Any]], None]
"""It gets the inputs, the attributes and the outputs, and fills the last."""


class _Torch:
    """Its methods are natives."""

    def __init__(self, memory: Memory, execute: Execute) -> None:
        self._memory, self._execute = memory, execute
        self.tensors: list[Any] = []
        self._passed: list[Any] = []
        self.pass_integer = self.pass_float = self.pass_text = self._passed.append

    def new_tensor(self, address: int, rank: int, kind: int, is_zero: int) -> int:
        device = next(each.device for each in self.tensors if each is not None)
        shape = self._memory.numbers("q", address, rank)
        self.tensors.append(tensor := torch.zeros(shape, dtype=_TYPES[kind], device=device))
        tensor.is_blank = not is_zero
        return len(self.tensors) - 1

    def rank_of(self, n: int) -> int:
        return self.tensors[n].dim()

    def length_of(self, n: int, axis: int) -> int:
        return self.tensors[n].size(axis)

    def type_of(self, n: int) -> int:
        return _TYPES.index(self.tensors[n].dtype)

    def pass_tensor(self, n: int) -> None:
        self._passed.append(self.tensors[n] if n >= 0 else None)

    def pass_list(self, address: int, count: int) -> None:
        self._passed.append(self._memory.numbers("q", address, count))

    def execute(self) -> None:
        passed = list(self._passed)
        self._passed.clear()
        self._execute(passed)


class Binding:
    """Its attributes are the functions that the file exports."""

    def __init__(self, path: Path, execute: Execute) -> None:
        header = Path(__file__).with_suffix(".h").read_text("utf-8")
        program = Program(lambda _: (), {"torch.h": header})
        functions = {each.name: each for each in program.unit(path).tree.declarations}
        exports = _EXPORT.findall(path.read_text("utf-8"))
        self._exported = {name: (functions[own], rest) for name, own, rest in exports}
        self._state = State(program)
        self._torch = _Torch(self._state.memory, execute)
        self._state.natives.append(self._torch)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in self._exported:
            raise AttributeError(name)
        function, declaration = self._exported[name]

        def call(*args: Any, **named: Any) -> Any:
            rest = _KEYWORD.findall(declaration)[len(args) :]
            if named.keys() - {key for key, _ in rest}:
                raise BadCall(f"{name} takes no keyword {', '.join(named)}")
            more = [named[key] if key in named else _literal(text) for key, text in rest]
            if len(args) + len(more) != len(function.parameters):
                raise BadCall(f"{name} takes {len(function.parameters)} arguments")
            return self._call(function, (*args, *more))

        return call

    def _value(self, given: Any, parameter: Node) -> Value:
        if given is None or isinstance(given, torch.Tensor):
            self._torch.tensors.append(given)
            return Braces((Scalar(LONG, -1 if given is None else len(self._torch.tensors) - 1),))
        if isinstance(given, str):
            address = self._state.memory.holding_text(given)
            return Place(ArrayType(IntType(8, True), len(given) + 1), address)
        if isinstance(referent(parameter.type), ClassType):
            return Braces(tuple(Scalar(LONG, each) for each in given))
        return Scalar(DOUBLE if isinstance(given, float) else LONG, given)

    def _call(self, function: Node, args: Sequence[Any]) -> Any:
        state, self._torch.tensors = self._state, []
        values = [self._value(*each) for each in zip(args, function.parameters, strict=True)]
        result = state.calls.run(function, state.calls.arguments(function, values))
        assert isinstance(result, Place) and isinstance(result.type, ClassType)
        numbers = state.memory.numbers("q", result.address, result.type.size // 8)
        tensors = [self._torch.tensors[n] for n in numbers]
        return tensors[0] if result.type.name == "Tensor" else tuple(tensors)


class BadCall(Exception):
    """Python calls the binding in a way that pybind11 refuses."""


def _literal(text: str) -> Any:
    return text == "true" if text in ("true", "false") else ast.literal_eval(text.rstrip("f"))
