"""A second translation of a program that was refused, which goes on past each gap to list them.

Its IR means nothing and is never used. A statement that fails is left out, and so is each that
needs its value. What clang could not compile in the code below those is listed all the same.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress

from ascendir.dialects.target import Core
from ascendir.frontend.errors import LimitReached, is_too_deep
from ascendir.frontend.irgen.calls import Frame
from ascendir.frontend.irgen.statements import Statements
from ascendir.frontend.irgen.values import Value
from ascendir.frontend.parse.compile_errors import NotCompiled
from ascendir.frontend.parse.nodes import Node
from ascendir.frontend.parse.tree import Diagnostic
from ascendir.frontend.parse.unit import Unit
from ascendir.frontend.translator import Translator
from ascendir.passes.diagnostics import Code, Finding, FindingsError


class _NoResult(Exception):
    """A `return` failed, so the call does too."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame


class Survey(Translator):
    def __init__(
        self,
        unit: Unit,
        given: Mapping[str, int | float],
        tiling_key: int | None,
        core: Core | None,
    ) -> None:
        super().__init__(unit, given, tiling_key, core)
        self.statements = _GoingOn(self)
        self.gaps: list[Finding] = []
        self.errors: dict[Diagnostic, None] = {}
        self.searched: set[Node] = set()

    def findings(self, first: FindingsError, run: Callable[[], None], entry: Node) -> list[Finding]:
        """`first` is what stopped the true translation."""
        try:
            run()
        except Exception as error:
            self.note(error, entry)
        known = first.errors if isinstance(first, NotCompiled) else ()
        compiled = self.unit.errors.findings((*known, *self.errors))
        return [*(() if known else first.findings), *compiled, *self.gaps]

    def not_compiled(self, node: Node) -> FindingsError:
        """Mostly it names a variable whose statement was left out."""
        return NotCompiled()

    def note(self, error: Exception, node: Node) -> None:
        """Any other failure may follow from a value that a gap left wrong."""
        if isinstance(error, NotCompiled):
            self.errors |= dict.fromkeys(error.errors)
        elif isinstance(error, FindingsError) and not isinstance(error, LimitReached):
            self.gaps += (each for each in error.findings if each.code is Code.UNSUPPORTED)
        with suppress(RecursionError):
            below = self.unit.errors.below(node, self.calls.frame.function, self.searched)
            self.errors |= dict.fromkeys(below)


class _GoingOn(Statements):
    def __init__(self, survey: Survey) -> None:
        super().__init__(survey)
        self._survey = survey

    def block(self, node: Node) -> None:
        try:
            super().block(node)
        except NotCompiled as error:
            if node.is_built_in:
                raise
            self._survey.errors |= dict.fromkeys((*error.errors, *self._t.unit.errors.named(node)))
            self.sequence(node.children)

    def statement(self, node: Node, objects: list[Value]) -> None:
        frame = self._t.calls.frame
        try:
            super().statement(node, objects)
        except Exception as error:
            if isinstance(error, LimitReached | MemoryError) or is_too_deep(error):
                raise
            if node.is_built_in or (isinstance(error, _NoResult) and error.frame is frame):
                raise
            self._survey.note(error, node)
            if node.kind == "return_stmt":
                raise _NoResult(frame) from None
            is_assignment = node.operands and "operator" in node.kind and node.operator == "="
            written = [node.operands[0].bare.referenced] if is_assignment else node.operands
            for variable in filter(None, written):
                frame.variables.pop(variable, None)
