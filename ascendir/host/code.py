"""Evaluates an operator's host code: its definition, its shape inference and its tiling."""

import re
import struct
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from ascendir.dialects.location import Position
from ascendir.dialects.target import CHIPS
from ascendir.frontend.errors import is_too_deep
from ascendir.frontend.parse.ctypes import LONG, ClassType
from ascendir.frontend.parse.libclang import keeping_interrupts
from ascendir.frontend.parse.nodes import Node
from ascendir.host.calls import Call, Tiling, stored
from ascendir.host.definition import Definition, Recorder, definition_of
from ascendir.host.interp.state import Frame, State
from ascendir.host.interp.values import Halt, NotModelled, Scalar, Thrown, Undefined
from ascendir.host.platform import Platform
from ascendir.host.tiling_keys import TemplateArguments
from ascendir.host.toolkit import Answers, Toolkit
from ascendir.host.units import NOT_COMPILED, Program, Unit
from ascendir.project.layout import HostSources

TILING_BYTES = 1 << 16
_REGISTRY = re.compile("regist", re.IGNORECASE)
_DEFINES = re.compile(r"\bOP_ADD\s*\(")
_REGISTERS = re.compile(r"\b(IMPL_OP\w*|REGISTER_\w*TILING_TEMPLATE\w*)\s*\(")


class HostCode:
    """Each method may raise `Halt`. Static variables last from call to call, as in a process."""

    def __init__(self, name: str, sources: HostSources, chip: str, program: Program) -> None:
        """Several chips may share a `program`, which holds only what was parsed."""
        self.name, self.sources, self._program = name, sources, program
        self.state = state = State(program)
        self.toolkit = Toolkit(state, Platform.of(CHIPS[chip]))
        self.progress = 0
        """The steps of the calls so far, while they kept to the ranks. A caller may reset it."""
        self._recorder, self._arguments = Recorder(), TemplateArguments(state.memory)
        state.natives += self.toolkit, self._recorder, self._arguments
        self._registered: set[Unit] = set()
        self._driver: dict[str, Node] = {}

    @cached_property
    def definition(self) -> Definition:
        with self._running():
            for unit in map(self._program.unit, self.sources.defining):
                _refuse_lost(unit, _DEFINES)
                for each in unit.tree.declarations:
                    if "definition" in each.marks and each.name == f"__definition_{self.name}":
                        self._make(each)
                        if self.name in self._recorder.operators:
                            return definition_of(self._recorder.operators[self.name], each.position)
            raise NotModelled(f"no OP_ADD({self.name}) was found")

    @property
    def tiling_position(self) -> Position | None:
        function = self._function("tiling", self.sources.tiling)
        return function and function.position

    def output_shapes(self, call: Call) -> list[tuple[int, ...]]:
        """One for each output tensor, or none if nothing infers them. It may raise `Rejected`."""
        self.toolkit.answers = Answers()
        if function := self._function("infer shape", self.sources.inferring):
            with self._running():
                self._require(function, context := self._context(function, call, 0, 0))
                self._call(self._driver["report_outputs"], context)
        return self.toolkit.answers.shapes

    def tiling(self, call: Call, compile_info: bytes | None = None) -> Tiling:
        """`compile_info` takes the place of what `TilingParse` makes. It may raise `Rejected`."""
        answers = self.toolkit.answers = Answers()
        if (function := self._function("tiling", self.sources.tiling)) is None:
            raise NotModelled(f"no tiling function is registered for {self.name} on this chip")
        create, parse = (self._function(role, ()) for role in ("compile info", "tiling parse"))
        memory = self.state.memory
        with self._running():
            self.state.frame.blocks.append(buffer := memory.allocate(TILING_BYTES))
            if compile_info is None and create and parse:
                self._require(
                    parse, context := self._context(function, call, buffer, self._call(create))
                )
            else:
                context = self._context(
                    function, call, buffer, memory.holding(compile_info) if compile_info else 0
                )
            self._require(function, context)
            for each in answers.mirrors:
                memory.copy(*each)
            self._call(self._driver["report_tiling"], context)
            data, written = memory.read(buffer, answers.size), memory.written(buffer, answers.size)
        arguments, own = self._arguments.decoded(answers.key), tuple(answers.own_answers)
        return Tiling(
            data, written, answers.key, answers.blocks, answers.workspaces, arguments, own
        )

    @contextmanager
    def _running(self) -> Generator[None]:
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

    def _make(self, variable: Node) -> None:
        """A fault in here is of no call, and so tells nothing of any shapes."""
        self.state.statement = variable
        try:
            self.state.variables.static(variable)
        except (Undefined, Thrown) as halt:
            raise NotModelled(f"as it starts, it {halt.problem}") from None

    def _function(self, role: str, paths: Sequence[Path]) -> Node | None:
        """It first makes the static objects that exist only to register something."""
        if self.sources.registers_in_definition:
            _ = self.definition
        with self._running():
            for unit in (
                each for each in map(self._program.unit, paths) if each not in self._registered
            ):
                _refuse_lost(unit, _REGISTERS)
                for each in filter(_is_registration, unit.tree.declarations):
                    self._make(each)
                self._registered.add(unit)
            address = self.toolkit.functions.get((self.name, role))
            return self.state.calls.function_at(address) if address else None

    def _call(self, function: Node, *numbers: int) -> int:
        calls = self.state.calls
        result = calls.run(function, calls.arguments(function, [Scalar(LONG, n) for n in numbers]))
        return int(result.number) if isinstance(result, Scalar) else 0

    def _context(self, function: Node, call: Call, tiling: int, compile_info: int) -> int:
        self._driver = self._driver or {e.name: e for e in function.tree.own_namespace("__driver")}
        memory, driver = self.state.memory, self._driver
        context = self._call(
            driver["start"], memory.holding_text(self.name), tiling, TILING_BYTES, compile_info
        )
        for is_output, parameters in enumerate((call.inputs, call.outputs)):
            for tensors in parameters:
                self._call(driver["add_parameter"], context, is_output)
                for shape, kind, form, data in tensors:
                    lengths = memory.holding(struct.pack(f"<{len(shape)}q", *shape))
                    values = 0 if data is None else memory.holding(data)
                    self.state.frame.blocks += [lengths, values] if values else [lengths]
                    self._call(
                        driver["add_tensor"],
                        context,
                        is_output,
                        kind.number,
                        form,
                        lengths,
                        len(shape),
                        values,
                    )
        for kind, value in call.attributes:
            self._call(driver["add_attribute"], context, stored(memory, kind, value))
        return context

    def _require(self, function: Node, context: int) -> None:
        """That it succeeds."""
        state, answers = self.state, self.toolkit.answers
        state.steps = 0
        state.comparisons.clear()
        try:
            status = self._call(function, context)
        except Thrown as thrown:
            raise self.toolkit.rejection(f"it {thrown.problem}", state.position) from None
        except Undefined:
            if not answers.lacks_values:
                raise
            reason = "it reads the values of an input that is too large, or has none"
            raise self.toolkit.rejection(reason, state.position) from None
        finally:
            self.progress += answers.steps_to_lack if answers.lacking else state.steps
        if status:
            raise self.toolkit.rejection(f"{function.name} returns a failure", state.last_return)


def _is_registration(node: Node) -> bool:
    if node.kind != "var_decl" or "definition" in node.marks:
        return False
    is_object = isinstance(node.type, ClassType) and _REGISTRY.search(node.type.name + node.name)
    return "registration" in node.marks or bool(is_object and node.initializer)


def _refuse_lost(unit: Unit, macro: re.Pattern[str]) -> None:
    """clang drops a registration that it cannot compile, and another function might then run."""
    for error in unit.errors.all:
        file, line, _ = error.position
        if macro.search("".join(unit.tree.lines(file)[line - 1 : line])):
            raise NotModelled(f"{NOT_COMPILED}: {error.message}", error.position)
