"""Evaluates an operator's host code: its definition, its shape inference and its tiling."""

import re
import struct
from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from ascendir.dialects.location import Position
from ascendir.frontend.errors import is_too_deep
from ascendir.frontend.parse.ctypes import LONG, ClassType
from ascendir.frontend.parse.libclang import keeping_interrupts
from ascendir.frontend.parse.nodes import Node
from ascendir.host.calls import Call, Rejected, Tiling, stored
from ascendir.host.definition import Definition, Recorder, definition_of
from ascendir.host.interp.natives import standard_natives
from ascendir.host.interp.state import Frame, State
from ascendir.host.interp.values import Halt, NotModelled, Scalar, Thrown
from ascendir.host.platform import Platform
from ascendir.host.tiling_keys import TemplateArguments
from ascendir.host.types import FORMATS, TYPES
from ascendir.host.units import Program, Unit
from ascendir.project.layout import HostSources

TILING_BYTES = 1 << 16
_REGISTRY = re.compile("regist", re.IGNORECASE)
_REGISTRATION = re.compile(r"\b(IMPL_OP\w*|REGISTER_\w*TILING_TEMPLATE\w*|OP_ADD)\s*\(")
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')


class HostCode:
    """Each method may raise `Halt`. One object keeps its statics from call to call, as a process does."""

    def __init__(
        self, name: str, sources: HostSources, stand_ins: Mapping[str, str] | None = None
    ) -> None:
        self.name, self.sources = name, sources
        self.program = Program(sources.near, stand_ins or {})
        self.state = state = State(self.program)
        self.lacking: dict[int, int] = {}
        """The rank that the last call took each input to have, where it has a lower one."""
        self.progress = self.steps_to_lack = 0
        """The steps of all calls, and those up to the first such read. A caller may reset it."""
        self.read_inputs: set[int] = set()
        """Those whose values any call has asked for."""
        self._recorder, self._arguments = Recorder(), TemplateArguments(state.memory)
        self._functions: dict[tuple[str, str], int] = {}
        self._registered: set[Unit] = set()
        self._complaint: Rejected | None = None
        self._own_answers: dict[str, None] = {}
        state.add_natives(standard_natives(state.memory))
        state.add_natives(
            {
                "part": self._recorder.part,
                "say": self._recorder.say,
                "adopt": self._recorder.adopt,
                "implement": lambda op, role, at: self._functions.update({(op, role): at}),
                "declare_argument": self._arguments.declare_argument,
                "encode_key": self._arguments.encode_key,
                "name_of": lambda of, n: (
                    (FORMATS.get(n) if of == "format" else n in TYPES and TYPES[n].name) or "?"
                ),
                "type_bits": lambda number: TYPES[number].bits if number in TYPES else 0,
                "complain": self._complain,
                "lack_dimension": self._lack_dimension,
                "read_values": self.read_inputs.add,
                "answer_ourselves": self._own_answers.setdefault,
            }
        )

    def _complain(self, written: str) -> None:
        reason = ": ".join(_QUOTED.findall(written)).removesuffix("\\n") or "it logs an error"
        self._complaint = self._complaint or self._rejection(reason, self.state.position)

    def _rejection(self, reason: str, position: Position | None) -> Rejected:
        return Rejected(reason, position, tuple(self.state.comparisons))

    def _lack_dimension(self, input: int, index: int) -> None:
        if not self.lacking:
            self.steps_to_lack = self.progress + self.state.steps
        self.lacking[input] = max(self.lacking.get(input, 0), index + 1)

    @contextmanager
    def running(self) -> Generator[None]:
        state = self.state
        state.frame, state.statement, state.steps = Frame(), None, 0
        try:
            with keeping_interrupts():
                yield
        except Halt as halt:
            halt.position = halt.position or state.position
            raise
        except Exception as error:
            if is_too_deep(error):
                raise NotModelled("the code nests too deeply to follow", state.position) from None
            raise
        finally:
            for block in state.frame.blocks:
                state.memory.free(block)
            state.frame = Frame()

    @cached_property
    def definition(self) -> Definition:
        with self.running():
            for unit in map(self.program.unit, self.sources.defining):
                _refuse_lost(unit, "OP_ADD")
                for each in unit.tree.declarations:
                    if "definition" in each.marks and each.name == f"__definition_{self.name}":
                        self.state.statement = each
                        self.state.variables.static(each)
                        if self.name in self._recorder.operators:
                            return definition_of(self._recorder.operators[self.name], each.position)
            raise NotModelled(f"no OP_ADD({self.name}) was found")

    def register(self, paths: Sequence[Path]) -> None:
        """Makes the static objects that exist only to register something."""
        for unit in map(self.program.unit, paths):
            if unit not in self._registered:
                _refuse_lost(unit, "")
                for each in filter(_is_registration, unit.tree.declarations):
                    self.state.statement = each
                    self.state.variables.static(each)
                self._registered.add(unit)

    def _function(self, role: str, paths: Sequence[Path]) -> Node | None:
        if self.sources.defining and self.sources.registers_in_definition:
            _ = self.definition
        with self.running():
            self.register(paths)
            address = self._functions.get((self.name, role))
            return self.state.calls.function_at(address) if address else None

    def _call(self, function: Node, *numbers: int) -> int:
        calls = self.state.calls
        result = calls.run(function, calls.arguments(function, [Scalar(LONG, n) for n in numbers]))
        return int(result.number) if isinstance(result, Scalar) else 0

    def _context(
        self, call: Call, platform: Platform, tiling: int, info: int, unit: Node
    ) -> tuple[int, dict[str, Node]]:
        """With the functions of our driver."""
        memory, driver = self.state.memory, {e.name: e for e in unit.tree.own_namespace("__driver")}
        self.state.add_natives({"platform": platform.number, "platform_text": platform.text})
        self._complaint, self.lacking = None, {}
        self._own_answers.clear()
        context = self._call(
            driver["start"], memory.holding_text(self.name), tiling, TILING_BYTES, info
        )
        for is_output, parameters in enumerate((call.inputs, call.outputs)):
            for tensors in parameters:
                self._call(driver["add_parameter"], context, is_output)
                for shape, kind, form, data in tensors:
                    dimensions = memory.holding(struct.pack(f"<{len(shape)}q", *shape))
                    values = 0 if data is None else memory.holding(data)
                    self._call(
                        driver["add_tensor"],
                        context,
                        is_output,
                        kind.number,
                        form,
                        dimensions,
                        len(shape),
                        values,
                    )
        for kind, value in call.attributes:
            self._call(driver["add_attribute"], context, stored(memory, kind, value))
        return context, driver

    def _accepts(self, function: Node, context: int) -> None:
        self.state.steps = 0
        self.state.comparisons.clear()
        try:
            status = self._call(function, context)
        except Thrown as thrown:
            raise self._complaint or self._rejection(f"it {thrown.problem}", self.state.position) from None
        finally:
            self.progress += self.state.steps
        if status:
            raise self._complaint or self._rejection(
                f"{function.name} returns a failure", function.position
            )

    def output_shapes(self, call: Call, platform: Platform) -> list[tuple[int, ...]] | None:
        """One for each output tensor. None if the operator infers none. It may raise `Rejected`."""
        self.lacking = {}
        if (function := self._function("infer shape", self.sources.inferring)) is None:
            return None
        shapes, memory = list[tuple[int, ...]](), self.state.memory

        def report(address: int, rank: int) -> None:
            shapes.append(struct.unpack(f"<{rank}q", memory.read(address, 8 * rank)))

        with self.running():
            context, driver = self._context(call, platform, 0, 0, function)
            self._accepts(function, context)
            self.state.add_natives({"report_output": report})
            self._call(driver["report_outputs"], context)
        return shapes

    def tiling(self, call: Call, platform: Platform, compile_info: bytes | None = None) -> Tiling:
        """`compile_info` takes the place of what `TilingParse` would make. It may raise `Rejected`."""
        if (function := self._function("tiling", self.sources.tiling)) is None:
            raise NotModelled(f"no tiling function is registered for {self.name} on this chip")
        memory, found = self.state.memory, list[Tiling]()
        create, parse = (self._function(role, ()) for role in ("compile info", "tiling parse"))

        mirrors: list[tuple[int, int, int]] = []

        def mirror(target: int, source: int, size: int) -> None:
            memory.keep(source)
            mirrors.append((target, source, size))

        def report(key: int, blocks: int, size: int, workspaces: int, count: int) -> None:
            sizes = struct.unpack(f"<{count}Q", memory.read(workspaces, 8 * count))
            data, written = memory.read(buffer, size), memory.written(buffer, size)
            found.append(
                Tiling(
                    data,
                    written,
                    key,
                    blocks,
                    sizes,
                    self._arguments.decoded(key),
                    tuple(self._own_answers),
                )
            )

        with self.running():
            self.state.frame.blocks.append(buffer := memory.allocate(TILING_BYTES))
            parses = compile_info is None
            info = (
                memory.holding(compile_info)
                if compile_info
                else self._call(create)
                if create and parses
                else 0
            )
            context, driver = self._context(call, platform, buffer, info, function)
            if parse and parses:
                self._accepts(parse, context)
            self.state.add_natives({"mirror": mirror, "report_tiling": report})
            self._accepts(function, context)
            for each in mirrors:
                memory.copy(*each)
            self._call(driver["report_tiling"], context)
        return found[0]

    @property
    def tiling_position(self) -> Position | None:
        function = self._function("tiling", self.sources.tiling)
        return function and function.position


def _is_registration(node: Node) -> bool:
    if node.kind != "var_decl" or "definition" in node.marks:
        return False
    is_object = isinstance(node.type, ClassType) and _REGISTRY.search(node.type.name + node.name)
    return "registration" in node.marks or bool(is_object and node.initializer)


def _refuse_lost(unit: Unit, macro: str) -> None:
    """clang drops a registration that it cannot compile, and another function might then run."""
    for error in unit.errors.all:
        file, line, _ = error.position
        found = _REGISTRATION.search("".join(unit.tree.lines(file)[line - 1 : line]))
        if found and (found[1] == "OP_ADD") == (macro == "OP_ADD"):
            raise NotModelled(
                f"it does not compile with our model of the toolkit: {error.message}",
                error.position,
            )
