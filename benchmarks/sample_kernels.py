"""PTO kernels, without sync, that move and compute as the vendor's Add and Matmul samples do.

Each takes its number of units of work per core as `n`.
"""

from typing import NamedTuple

SIDE = 8192
"""Of every matrix in both samples."""
_HALF = 2
_BASE_K = 64


def _kernel(kind: str, buffers: str, body: str, numbers: set[int], addresses: set[int]) -> str:
    constants = [f"%c{n} = arith.constant {n} : index" for n in sorted(numbers | {0, 1})]
    constants += [f"%at{n} = arith.constant {n} : i64" for n in sorted(addresses)]
    pointers = ", ".join(f"%{name}: !pto.ptr<f16>" for name in buffers)
    return "\n".join(
        [
            f"func.func @sample({pointers}, %n: index, %__pypto_spmd_block_idx: i32)",
            f"attributes {{pto.kernel_kind = #pto.kernel_kind<{kind}>}} {{",
            *constants,
            "%core = arith.index_cast %__pypto_spmd_block_idx : i32 to index",
            "%first = arith.muli %core, %n : index",
            "%end = arith.addi %first, %n : index",
            body,
            "return }",
        ]
    )


def _tensor(name: str, shape: str, strides: str, layout: str = "nd") -> str:
    return (
        f"%{name}_all = pto.make_tensor_view %{name}, shape = [{shape}], strides = [{strides}] "
        f"{{layout = #pto.layout<{layout}>}} : !pto.tensor_view<?x?xf16>"
    )


def _part(name: str, offsets: str, rows: int, cols: int) -> tuple[str, str]:
    """The op that cuts a part out of a tensor, and that part as an operand."""
    part = f"!pto.partition_tensor_view<{rows}x{cols}xf16>"
    return (
        f"%{name}_part = pto.partition_view %{name}_all, offsets = [{offsets}], "
        f"sizes = [%c{rows}, %c{cols}] : !pto.tensor_view<?x?xf16> -> {part}",
        f"%{name}_part : {part}",
    )


def _in_turn(name: str, tile: str, addresses: tuple[int, ...], turn: str) -> str:
    """Defines the tile that this turn uses, of one or two."""
    if len(addresses) == 1:
        return f"%{name} = pto.alloc_tile addr = %at{addresses[0]} : {tile}"
    return f"""
        %{name}_ping = pto.alloc_tile addr = %at{addresses[0]} : {tile}
        %{name}_pong = pto.alloc_tile addr = %at{addresses[1]} : {tile}
        %{name}_slot = arith.remui {turn}, %c2 : index
        %{name}_even = arith.cmpi eq, %{name}_slot, %c0 : index
        %{name} = arith.select %{name}_even, %{name}_ping, %{name}_pong : {tile}"""


class Add(NamedTuple):
    """z = x + y. A unit of work is one tile."""

    cores: int
    tile: int
    buffers: int = 1
    is_scalar: bool = False

    @property
    def units(self) -> float:
        return SIDE * SIDE / self.tile / self.cores

    def text(self) -> str:
        tile, size = f"!pto.tile_buf<vec, 1x{self.tile}xf16>", self.tile * _HALF
        places = {
            name: tuple((3 * turn + position) * size for turn in range(self.buffers))
            for position, name in enumerate("xyz")
        }
        (cut_x, x), (cut_y, y), (cut_z, z) = (
            _part(name, "%i, %c0", 1, self.tile) for name in "xyz"
        )
        add = f"pto.tadd ins(%tx, %ty : {tile}, {tile}) outs(%tz : {tile})"
        if self.is_scalar:
            add = f"""scf.for %j = %c0 to %c{self.tile} step %c1 {{
                %left = pto.tgetval ins(%tx, %j : {tile}, index) outs : f16
                %right = pto.tgetval ins(%ty, %j : {tile}, index) outs : f16
                %sum = arith.addf %left, %right : f16
                pto.tsetval ins(%j, %sum : index, f16) outs(%tz : {tile})
            }}"""
        lines = [
            *(_tensor(name, f"%end, %c{self.tile}", f"%c{self.tile}, %c1") for name in "xyz"),
            "scf.for %i = %first to %end step %c1 {",
            *(_in_turn(f"t{name}", tile, addresses, "%i") for name, addresses in places.items()),
            f"{cut_x}\npto.tload ins({x}) outs(%tx : {tile})",
            f"{cut_y}\npto.tload ins({y}) outs(%ty : {tile})",
            add,
            f"{cut_z}\npto.tstore ins(%tz : {tile}) outs({z})",
            "}",
        ]
        addresses = {address for each in places.values() for address in each}
        return _kernel("vector", "xyz", "\n".join(lines), {2, self.tile}, addresses)


class Matmul(NamedTuple):
    """c = a @ b, with b stored transposed. A unit of work is one base block of c, over all of k."""

    cores: int
    rows: int
    cols: int
    blocks_per_load: tuple[int, int] = (1, 1)
    """Of a and of b."""
    buffers: int = 1
    """In L1. L0A and L0B always have two."""

    @property
    def units(self) -> float:
        return SIDE * SIDE / (self.rows * self.cols) / self.cores

    def text(self) -> str:
        rows, cols = self.rows, self.cols
        wide, deep = (count * _BASE_K for count in self.blocks_per_load)
        nz, zn = "blayout=col_major, slayout=row_major", "slayout=col_major"
        a1, b1, a0, b0, acc = (
            f"!pto.tile_buf<{each}>"
            for each in (
                f"mat, {rows}x{wide}xf16, {nz}",
                f"mat, {deep}x{cols}xf16, {zn}",
                f"left, {rows}x{_BASE_K}xf16, {nz}",
                f"right, {_BASE_K}x{cols}xf16, {zn}",
                f"acc, {rows}x{cols}xf32, {nz}, fractal=1024",
            )
        )
        in_a1 = tuple(turn * rows * wide * _HALF for turn in range(self.buffers))
        after_a1 = self.buffers * rows * wide * _HALF
        in_b1 = tuple(after_a1 + turn * deep * cols * _HALF for turn in range(self.buffers))
        in_l0 = 0, 32 * 1024
        cut_a, a = _part("a", "%top, %k", rows, wide)
        cut_b, b = _part("b", "%k_b, %left", deep, cols)
        cut_c, c = _part("c", "%top, %left", rows, cols)
        square = f"%c{SIDE}, %c{SIDE}"
        body = f"""
        {_tensor("a", square, f"%c{SIDE}, %c1")}
        {_tensor("b", square, f"%c1, %c{SIDE}", "dn")}
        {_tensor("c", square, f"%c{SIDE}, %c1")}
        %acc = pto.alloc_tile addr = %at0 : {acc}
        scf.for %i = %first to %end step %c1 {{
          %block_row = arith.divui %i, %c{SIDE // cols} : index
          %block_col = arith.remui %i, %c{SIDE // cols} : index
          %top = arith.muli %block_row, %c{rows} : index
          %left = arith.muli %block_col, %c{cols} : index
          scf.for %load_a = %c0 to %c{SIDE // wide} step %c1 {{
            %k = arith.muli %load_a, %c{wide} : index
            {_in_turn("a1", a1, in_a1, "%load_a")}
            {cut_a}
            pto.tload ins({a}) outs(%a1 : {a1})
            scf.for %part = %c0 to %c{wide // deep} step %c1 {{
              %before = arith.muli %load_a, %c{wide // deep} : index
              %load_b = arith.addi %before, %part : index
              %k_b = arith.muli %load_b, %c{deep} : index
              %within = arith.muli %part, %c{deep} : index
              {_in_turn("b1", b1, in_b1, "%load_b")}
              {cut_b}
              pto.tload ins({b}) outs(%b1 : {b1})
              scf.for %block = %c0 to %c{deep // _BASE_K} step %c1 {{
                %done = arith.muli %load_b, %c{deep // _BASE_K} : index
                %step = arith.addi %done, %block : index
                %in_b = arith.muli %block, %c{_BASE_K} : index
                %in_a = arith.addi %within, %in_b : index
                {_in_turn("a0", a0, in_l0, "%step")}
                {_in_turn("b0", b0, in_l0, "%step")}
                pto.textract ins(%a1, %c0, %in_a : {a1}, index, index) outs(%a0 : {a0})
                pto.textract ins(%b1, %in_b, %c0 : {b1}, index, index) outs(%b0 : {b0})
                %is_first = arith.cmpi eq, %step, %c0 : index
                scf.if %is_first {{
                  pto.tmatmul ins(%a0, %b0 : {a0}, {b0}) outs(%acc : {acc})
                }} else {{
                  pto.tmatmul.acc ins(%acc, %a0, %b0 : {acc}, {a0}, {b0}) outs(%acc : {acc})
                }}
              }}
            }}
          }}
          {cut_c}
          pto.tstore ins(%acc : {acc}) outs({c})
        }}"""
        numbers = {2, rows, cols, wide, deep, _BASE_K, SIDE, SIDE // cols, SIDE // wide}
        numbers |= {wide // deep, deep // _BASE_K}
        return _kernel("cube", "abc", body, numbers, {*in_a1, *in_b1, *in_l0})
