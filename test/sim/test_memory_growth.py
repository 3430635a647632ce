"""A run forgets the accesses to GM that nothing can depend on any more, and no others."""

import tracemalloc

import numpy as np
from corpus import prepare

from ascendir.sim import engine
from ascendir.sim.hardware import machine
from ascendir.text import parse_module

STREAM = """
!tile = !pto.tile_buf<vec, 1x8xf32>
!all = !pto.tensor_view<?x?xf32>
!row = !pto.partition_tensor_view<1x8xf32>
func.func @stream(%y: !pto.ptr<f32>, %n: index)
    attributes {pto.kernel_kind = #pto.kernel_kind<vector>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %one = arith.constant 1.0 : f32
  %all = pto.make_tensor_view %y, shape = [%n, %c8], strides = [%c8, %c1] : !all
  %tile = pto.alloc_tile : !tile
  %other = pto.alloc_tile : !tile
  scf.for %i = %c0 to %n step %c1 {
    %row = pto.partition_view %all, offsets = [%i, %c0], sizes = [%c1, %c8] : !all -> !row
    pto.texpands ins(%one : f32) outs(%tile : !tile)
    pto.tstore ins(%tile : !tile) outs(%row : !row)
  }
  AFTER
  return
}
"""
RELOAD = """
  %first = pto.partition_view %all, offsets = [%c0, %c0], sizes = [%c1, %c8] : !all -> !row
  pto.tload ins(%first : !row) outs(%other : !tile)
"""


def stream(iterations, after="", **options):
    module = parse_module(STREAM.replace("AFTER", after), "stream.pto")
    return prepare(module, {"args": {"n": iterations}}, **options)


def peak_bytes(iterations):
    kernel = stream(iterations)
    tracemalloc.start()
    run = kernel.run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not run.findings and np.all(run.buffers["y"] == 1)
    return peak


def test_memory_does_not_grow_with_the_iterations(monkeypatch):
    monkeypatch.setattr(machine, "MAX_TRACE", 100)
    monkeypatch.setattr(engine, "plan_skips", lambda *_: None)
    assert peak_bytes(4000) < 1.3 * peak_bytes(1000)


def test_an_early_store_still_races_with_a_late_load():
    findings = stream(2000, RELOAD, auto_sync=False).run().findings
    assert any("tload on MTE2 reads bytes 0-31 of %y" in each.message for each in findings)
