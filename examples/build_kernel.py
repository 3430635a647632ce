"""Builds y = exp(x) in Python, with no IR text. Then synchronizes, checks and simulates it."""

import numpy as np
from xdsl.builder import ImplicitBuilder
from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import IndexType, ModuleOp, f32
from xdsl.ir import Block

import ascendir
from ascendir import Space
from ascendir.dialects import pto

ROWS, COLS = 16, 256


def build() -> ModuleOp:
    """`exp(x, y, rows)`, where `rows` is a multiple of `ROWS`."""
    index, pointer = IndexType(), pto.PtrType(f32)
    tile = pto.TileBufType(Space.UB, (ROWS, COLS), f32)

    kernel = func.FuncOp("exp", ([pointer, pointer, index], []))
    kernel.attributes["pto.kernel_kind"] = pto.KernelKindAttr("vector")
    with ImplicitBuilder(kernel.body) as (x, y, rows):
        # A launch binds arguments by these names.
        x.name_hint, y.name_hint, rows.name_hint = "x", "y", "rows"
        # Within an ImplicitBuilder, our ops turn a number into an `arith.constant`.
        x_all = pto.MakeTensorViewOp(x, shape=[rows, COLS], strides=[COLS, 1])
        y_all = pto.MakeTensorViewOp(y, shape=[rows, COLS], strides=[COLS, 1])
        source = pto.AllocTileOp(tile, addr=0)
        result = pto.AllocTileOp(tile, addr=tile.size_in_bytes)

        start = arith.ConstantOp.from_int_and_width(0, index)
        step = arith.ConstantOp.from_int_and_width(ROWS, index)
        loop = scf.ForOp(start, rows, step, [], Block(arg_types=[index]))
        with ImplicitBuilder(loop.body) as (row,):
            x_block = pto.PartitionViewOp(x_all, offsets=[row, 0], sizes=[ROWS, COLS])
            y_block = pto.PartitionViewOp(y_all, offsets=[row, 0], sizes=[ROWS, COLS])
            pto.TILE_OPS["tload"](ins=x_block, outs=source)
            pto.TILE_OPS["texp"](ins=source, outs=result)
            pto.TILE_OPS["tstore"](ins=result, outs=y_block)
            scf.YieldOp()
        func.ReturnOp()
    return ModuleOp([kernel])


def main() -> None:
    kernel = ascendir.load(build(), target="a3")
    print(f"{len(kernel.check())} findings without sync")
    kernel.apply("auto-sync")
    assert kernel.check() == []
    print(kernel.ir())

    x = np.linspace(-1, 1, 4 * ROWS * COLS, dtype=np.float32).reshape(-1, COLS)
    run = ascendir.run(kernel, {"x": x, "rows": len(x)})
    assert run.findings == []
    np.testing.assert_allclose(run.buffers["y"], np.exp(x), rtol=1e-6)
    print("y matches numpy")


if __name__ == "__main__":
    main()
