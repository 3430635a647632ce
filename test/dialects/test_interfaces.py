"""The facts that ops state about themselves."""

from pathlib import Path

import pytest
from xdsl.dialects import emitc
from xdsl.traits import MemoryEffect, MemoryEffectKind, get_effects, has_effects

import ascendir
from ascendir.dialects import aicore, ascendc, pto
from ascendir.dialects.ascendc import emitasc
from ascendir.dialects.interfaces import pipe_of
from ascendir.passes.lowering import chip_of
from ascendir.text import parse_module

DIALECTS = (pto.PTO, ascendc.AscendC, emitasc.EmitAsc, emitasc.EmitC, aicore.AICore)


@pytest.mark.parametrize("dialect", DIALECTS, ids=lambda dialect: dialect.name)
def test_every_op_states_its_effects(dialect):
    ours = set(dialect.operations) - set(emitc.EmitC.operations)
    assert ours
    assert sorted(op.name for op in ours if not op.has_trait(MemoryEffect)) == []


@pytest.mark.parametrize("name", ["double_buffer.pto", "queued_add.mlir", "tiled_matmul.mlir"])
def test_stated_facts_agree_with_the_lowering(name):
    kernel = ascendir.load(Path(__file__).parents[2] / "examples" / name)
    kernel.apply("auto-sync")
    chip, stated = chip_of(kernel.module, None), 0
    for op, instructions in ascendir.effects_of(kernel.module).items():
        if instructions:
            assert has_effects(op, MemoryEffectKind.WRITE), op.name
        if pipe := pipe_of(op, chip):
            assert pipe in {each.pipe for each in instructions}, op.name
            stated += 1
    assert stated


def test_a_tile_op_names_what_it_reads_and_writes():
    module = parse_module(
        """!t = !pto.tile_buf<vec, 16x16xf32>
        func.func @k(%x: !t, %tmp: !t, %sum: !pto.tile_buf<vec, 16x1xf32, blayout=col_major>) {
          pto.trowsum ins(%x, %tmp : !t, !t)
            outs(%sum : !pto.tile_buf<vec, 16x1xf32, blayout=col_major>)
          return
        }""",
        "k.pto",
    )
    (op,) = (each for each in module.walk() if isinstance(each, pto.TileOp))
    named = {(each.kind.name, each.value.name_hint) for each in get_effects(op) if each.value}
    assert named == {("READ", "x"), ("WRITE", "tmp"), ("WRITE", "sum")}
