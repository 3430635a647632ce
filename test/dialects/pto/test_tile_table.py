import pytest

from ascendir.dialects.pto import Role, TileOp
from ascendir.dialects.target import CHIPS, Pipe
from ascendir.text import parse_module

A3, A5 = CHIPS["a3"], CHIPS["a5"]


def tile_op(mnemonic: str, ins: list[str], out: str, attributes: str = "") -> TileOp:
    """An op whose operands are arguments of these types. `vec` stands for a tile there."""
    types = [
        kind
        if kind in ("i32", "f32")
        else f"!pto.tile_buf<{kind}{'' if ',' in kind else ', 16x16xf32'}>"
        for kind in (*ins, out)
    ]
    names = [f"%v{index}" for index in range(len(types))]
    arguments = ", ".join(f"{name}: {kind}" for name, kind in zip(names, types, strict=True))
    module = parse_module(f"""func.func @f({arguments}) {{
      pto.{mnemonic} ins({", ".join(names[:-1])} : {", ".join(types[:-1])})
        outs({names[-1]} : {types[-1]}) {attributes}
      return
    }}""")
    return next(op for op in module.walk() if isinstance(op, TileOp))


@pytest.mark.parametrize(
    ("source", "dest", "pipe"),
    [
        ("vec", "vec", Pipe.V),
        ("mat", "left", Pipe.MTE1),
        ("acc", "mat", Pipe.FIX),
        ("mat", "scaling", Pipe.FIX),
        ("mat", "scaling, 16x16x!pto.f8E8M0", Pipe.MTE1),
        ("left", "vec", None),
    ],
)
def test_a_move_takes_the_pipe_between_its_memories(source: str, dest: str, pipe: Pipe) -> None:
    assert tile_op("tmov", [source], dest).pipe(A3) is pipe


def test_iota_moves_to_the_vector_pipe_where_it_uses_a_tmp() -> None:
    assert tile_op("tci", ["i32"], "vec").pipe(A3) is Pipe.S
    with_tmp = tile_op("tci", ["i32", "vec"], "vec")
    assert (with_tmp.pipe(A3), with_tmp.pipe(A5)) == (Pipe.V, Pipe.S)


def test_whether_a_tmp_is_written_depends_on_the_chip() -> None:
    row_sum, rsqrt = (tile_op(name, ["vec", "vec"], "vec") for name in ("trowsum", "trsqrt"))
    assert (row_sum.writes_tmp(A3), row_sum.writes_tmp(A5)) == (True, False)
    assert (rsqrt.writes_tmp(A3), rsqrt.writes_tmp(A5)) == (True, False)


@pytest.mark.parametrize(
    ("mnemonic", "dest", "attributes", "on_a3", "on_a5"),
    [
        ("trowmax", "vec", "", True, False),
        ("trsqrt", "vec", "", False, False),
        ("tcolsum", "vec", "", False, False),
        ("tcolsum", "vec", "{isBinary = true}", True, True),
        ("tcvt", "vec, 16x16xf16", "", False, False),
        ("tcvt", "vec, 16x16xi16", "", True, False),
        ("tcvt", "vec, 16x16xi16", "{satmode = #pto<saturation_mode ON>}", False, False),
    ],
)
def test_level_3_demands_some_tmps(
    mnemonic: str, dest: str, attributes: str, on_a3: bool, on_a5: bool
) -> None:
    op = tile_op(mnemonic, ["vec"], dest, attributes)
    assert (op.lacks_tmp(A3), op.lacks_tmp(A5)) == (on_a3, on_a5)


def test_an_added_tmp_takes_its_place_among_the_operands() -> None:
    op = tile_op("tgather", ["vec", "vec"], "vec")
    source, dest, indices = op.operands
    extended = op.with_tmp(source)
    extended.verify()
    assert extended.roles == (Role.SOURCE, Role.DEST, Role.INDICES, Role.TMP)
    assert list(extended.operands) == [source, dest, indices, source]
    assert (op.lacks_tmp(A3), extended.lacks_tmp(A3)) == (True, False)


def test_the_order_of_a_division_names_the_operation() -> None:
    assert tile_op("tdivs", ["vec", "f32"], "vec").operation == "div_scalar"
    assert tile_op("tdivs", ["f32", "vec"], "vec").operation == "scalar_div"


@pytest.mark.parametrize(
    ("tile", "size"),
    [
        ("vec, 16x64xf16", 2048),
        ("vec, 2x32x!pto.f4E2M1x2", 64),
        ("vec, 4x8xf32, compact=2", 140),
    ],
)
def test_tile_sizes(tile: str, size: int) -> None:
    assert tile_op("texp", [tile], tile).tile_in(Role.SOURCE).size_in_bytes == size


def test_a_scatter_runs_on_the_scalar_pipe_before_a5() -> None:
    op = tile_op("tscatter", ["vec", "vec"], "vec")
    assert (op.pipe(A3), op.pipe(A5)) == (Pipe.S, Pipe.V)


def test_a_power_of_floats_demands_a_tmp_on_every_chip() -> None:
    of_floats, whole = tile_op("tpow", ["vec", "vec"], "vec"), "vec, 16x16xi32"
    assert of_floats.lacks_tmp(A3) and of_floats.lacks_tmp(A5)
    assert not tile_op("tpow", [whole, whole], whole).lacks_tmp(A3)
