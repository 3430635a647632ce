"""Takes in a module that was built in Python, so that it is as good as one that was parsed."""

from dataclasses import replace
from io import StringIO

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.printer import Printer

from ascendir.dialects.location import Position, position_of, record_position
from ascendir.passes.diagnostics import FindingsError, Note, invalid_input
from ascendir.text.printer import printed_places
from ascendir.text.verify import InvalidOp, verify_module

MODULE_NAME = "<module>"
"""Stands for the file in positions."""


def adopt_module(module: ModuleOp) -> ModuleOp:
    """A verified copy, in which an op without a position has its place in the printed IR."""
    if (probe := ModuleOp([])).parent is not None:
        probe.detach()
        hint = "it would take in every op that a pass makes: leave the `with` block first"
        raise invalid_input("an ImplicitBuilder is still open", None, hint)
    try:
        verify_module(module)
    except InvalidOp as error:
        # IR that does not verify may not print, so the finding quotes the op instead.
        finding = error.findings[0]
        notes = () if finding.position else (Note(_quote(error.op)),)
        raise FindingsError(replace(finding, notes=notes)) from None
    values: dict[SSAValue, SSAValue] = {}
    copy = module.clone(values)
    for original, copied in values.items():
        # The setter of `name_hint` drops a numeric suffix, and arguments are bound by name.
        copied._name = original.name_hint  # pyright: ignore[reportPrivateUsage]
    for op, (line, col) in printed_places(copy).items():
        if position_of(op) is None:
            record_position(op, Position(MODULE_NAME, line, col))
    return copy


def _quote(op: Operation) -> str:
    stream = StringIO()
    Printer(stream, print_generic_format=True).print_op(op)
    return f"the op is {stream.getvalue().splitlines()[0]}"
