"""The facts that ops state about themselves."""

import pytest
from xdsl.dialects import emitc
from xdsl.traits import MemoryEffect

from ascendir.dialects import aicore, ascendc, pto
from ascendir.dialects.ascendc import emitasc

DIALECTS = (pto.PTO, ascendc.AscendC, emitasc.EmitAsc, emitasc.EmitC, aicore.AICore)


@pytest.mark.parametrize("dialect", DIALECTS, ids=lambda dialect: dialect.name)
def test_every_op_states_its_effects(dialect):
    ours = set(dialect.operations) - set(emitc.EmitC.operations)
    assert ours
    assert sorted(op.name for op in ours if not op.has_trait(MemoryEffect)) == []
