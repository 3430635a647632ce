"""Builds small PTO kernels without addresses or sync, and runs them after `auto-sync`."""

from typing import NamedTuple

import numpy as np

import ascendir
from ascendir.passes.pipelines import PASSES
from ascendir.text import parse_module, print_module

ELEMENTS = {"float8_e4m3fn": "f8E4M3FN", "bfloat16": "bf16"}
BOXED = {
    "mat": ", blayout=col_major, slayout=row_major",
    "left": ", slayout=row_major",
    "right": ", slayout=col_major",
    "acc": ", blayout=col_major, slayout=row_major, fractal=1024",
}


class Value(NamedTuple):
    name: str
    type: str
    shape: tuple = ()
    dtype: object = None


def element_of(dtype):
    dtype = np.dtype(dtype)
    prefix = "ui" if dtype.kind == "u" else dtype.kind
    return ELEMENTS.get(dtype.name, f"{prefix}{8 * dtype.itemsize}")


def listed(values):
    return ", ".join(v.name for v in values), ", ".join(v.type for v in values)


class Kernel:
    def __init__(self, target):
        self.target, self.lines, self.parameters, self.arrays = target, [], [], {}

    def define(self, text, result_type, shape=(), dtype=None):
        value = Value(f"%v{len(self.lines)}", result_type, shape, dtype)
        self.lines.append(f"{value.name} = {text} {result_type}")
        return value

    def scalar(self, number, scalar_type="index"):
        return self.define(f"arith.constant {number} :", scalar_type)

    def view(self, array, element=None, attributes=""):
        name, element = f"g{len(self.arrays)}", element or element_of(array.dtype)
        self.arrays[name] = array
        self.parameters.append(f"%{name}: !pto.ptr<{element}>")
        rows, cols, zero, one = (self.scalar(n).name for n in (*array.shape, 0, 1))
        tensor = self.define(
            f"pto.make_tensor_view %{name}, shape = [{rows}, {cols}], strides = [{cols}, {one}] "
            f"{attributes} :",
            f"!pto.tensor_view<?x?x{element}>",
        )
        return self.define(
            f"pto.partition_view {tensor.name}, offsets = [{zero}, {zero}], "
            f"sizes = [{rows}, {cols}] : {tensor.type} ->",
            "!pto.partition_tensor_view<{}x{}x{}>".format(*array.shape, element),
        )

    def tile(self, shape, dtype, space="vec", layout=None, element=None, room=None):
        """By default it has more room than its valid shape, so that a wrong stride shows."""
        rows, cols = shape
        layout = BOXED.get(space, "") if layout is None else layout
        if room is None and space == "vec" and cols == 1:
            room, layout = (rows + -rows % 8, 1), ", blayout=col_major"
        elif room is None:
            room = (rows + 1, cols + -cols % 32 + 32) if space == "vec" else shape
        text = f"{space}, {room[0]}x{room[1]}x{element or element_of(dtype)}, valid={rows}x{cols}"
        return self.define("pto.alloc_tile :", f"!pto.tile_buf<{text}{layout}>", shape, dtype)

    def op(self, mnemonic, ins, outs, attributes="", inner="", suffix=""):
        names, types = listed(ins)
        written = "outs({} : {})".format(*listed(outs)) if outs else ""
        self.lines.append(
            f"pto.{mnemonic} ins({names}{inner} : {types}{suffix}) {written} {attributes}"
        )
        return outs[0] if outs else None

    def load(self, array, **how):
        view = self.view(array, how.get("element"), how.pop("attributes", ""))
        return self.op("tload", [view], [self.tile(array.shape, array.dtype, **how)])

    def staged(self, array, space, layout=None, via=None, **how):
        """Through L1 into a memory of the matrix unit."""
        loaded = self.load(array, space="mat", layout=via, **how)
        dest = self.tile(array.shape, array.dtype, space, layout, how.get("element"))
        return self.op("tmov", [loaded], [dest])

    def operand(self, given):
        if isinstance(given, np.ndarray):
            return self.load(given)
        return self.scalar(given, element_of(given.dtype).removeprefix("u"))

    def store(self, tile):
        self.op("tstore", [tile], [self.view(np.zeros(tile.shape, tile.dtype))])

    def text(self):
        return "func.func @k({}) {{\n{}\nreturn\n}}".format(
            ", ".join(self.parameters), "\n".join(self.lines)
        )

    def synchronized(self):
        module = parse_module(self.text())
        assert PASSES["auto-sync"]()(target=self.target).run(module) == []
        return print_module(module)

    def run(self, **options):
        module = parse_module(self.synchronized())
        return ascendir.run(module, self.arrays, target=self.target, schedule="hostile", **options)

    def results(self, *tiles):
        """Every buffer, of which the last ones hold these tiles."""
        for tile in tiles:
            self.store(tile)
        run = self.run()
        assert run.findings == []
        return [run.buffers[name].reshape(array.shape) for name, array in self.arrays.items()]


def apply(target, mnemonic, operands, like, **syntax):
    """The result of one op on arrays and scalars, in the shape and type of `like`."""
    kernel = Kernel(target)
    ins = [kernel.operand(each) for each in operands]
    dest = kernel.op(mnemonic, ins, [kernel.tile(like.shape, like.dtype)], **syntax)
    return kernel.results(dest)[-1]


def floats(*shape, seed=0, dtype=np.float32):
    return np.random.default_rng([seed, *shape]).uniform(-4, 4, shape).astype(dtype)


def integers(low, high, *shape, seed=0, dtype=np.int32):
    return np.random.default_rng([seed, *shape]).integers(low, high, shape).astype(dtype)
