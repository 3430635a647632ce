"""What the inserter relies on when it writes a plan back through the origins."""

from itertools import groupby
from pathlib import Path

import pytest
from xdsl.dialects import func, scf

from ascendir.dialects import aicore
from ascendir.dialects.target import CHIPS
from ascendir.passes.lowering import lower
from ascendir.text import parse_module, print_module

CASES = [
    ("control-flow.pto", "a3"),
    ("ordering.pto", "a3"),
    ("queues.pto", "a3"),
    ("queues.pto", "a5"),
]


@pytest.mark.parametrize(("name", "chip"), CASES)
def test_every_op_has_an_origin_and_the_source_is_untouched(name: str, chip: str) -> None:
    source = parse_module(Path(__file__).with_name(name).read_text())
    before = print_module(source)
    lowered = lower(source, CHIPS[chip])
    assert print_module(source) == before
    assert set(lowered.origins) == set(lowered.module.walk())
    for op, origin in lowered.origins.items():
        assert op.location == origin.op.location
        if isinstance(op, scf.ForOp | scf.WhileOp | func.FuncOp | func.ReturnOp):
            assert type(origin.op) is type(op)


@pytest.mark.parametrize(("name", "chip"), CASES)
def test_the_ops_of_one_origin_are_adjacent(name: str, chip: str) -> None:
    lowered = lower(parse_module(Path(__file__).with_name(name).read_text()), CHIPS[chip])
    blocks = {op.parent for op in lowered.origins if not isinstance(op, func.FuncOp)}
    for block in filter(None, blocks):
        runs = [origin for origin, _ in groupby(block.ops, lowered.origins.get)]
        assert len(runs) == len(set(runs))


def test_an_inlined_op_names_its_calls_outermost_first() -> None:
    source = parse_module("""
        func.func private @inner() { pto.barrier <PIPE_V> return }
        func.func private @outer() { func.call @inner() : () -> () return }
        func.func @kernel() { func.call @outer() : () -> () return }
    """)
    origins = lower(source, CHIPS["a3"]).origins
    (origin,) = (origin for op, origin in origins.items() if isinstance(op, aicore.BarrierOp))
    assert [call.callee.string_value() for call in origin.calls] == ["outer", "inner"]
