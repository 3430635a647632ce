"""Builds a kernel that loads arrays into UB, makes some calls, and stores the arrays again."""

import numpy as np

import ascendir
from ascendir.passes.options import BuildOptions
from ascendir.passes.sync.build import build
from ascendir.passes.verify.checker import check
from ascendir.text import parse_module


def element(dtype):
    kind = {"f": "f", "i": "i", "u": "ui"}[np.dtype(dtype).kind]
    return f"{kind}{8 * np.dtype(dtype).itemsize}"


def faults(module, **settings):
    analyses = build(module, BuildOptions(cce_auto_sync=False, **settings)).analyses
    return [finding for analysis in analyses for finding in check(analysis)]


class Kernel:
    """An array's name stands for its tensor, and a number for a constant."""

    def __init__(self, **arrays):
        self.arrays, self.lines, self.types = arrays, [], {}
        # The pipe's one buffer lies under the arrays, so that library scratch lies above them.
        self.types |= {"%pipe": "", "%all": "!ascendc.tbuf<veccalc>"}
        self.lines += ["%pipe = ascendc.pipe", "%all = ascendc.tbuf : <veccalc>"]
        values, types = self.operands(["all", sum(each.nbytes for each in arrays.values())])
        self.lines.append(f"ascendc.pipe.init_buffer %pipe, {values} : {types}")
        address = 0
        for name, array in arrays.items():
            scalar = element(array.dtype)
            self.types[f"%{name}_pointer"] = f"memref<?x{scalar}, 22>"
            whole = f"!ascendc.global_tensor<*x{scalar}>"
            self.define("ascendc.global_tensor", whole, f"{name}_gm")
            self.call("global_tensor.set_global_buffer", f"{name}_gm", f"{name}_pointer")
            place = f"{self.value(address)}, {self.value(array.size)}"
            local = f"!ascendc.local_tensor<*x{scalar}>"
            self.define(f"ascendc.local_tensor_v2 veccalc, {place}", local, name)
            self.call("data_copy_l2", name, f"{name}_gm", array.size)
            address += array.nbytes
        self.lines.append("ascendc.pipe_barrier pipe_all")

    def define(self, text, written, name=None, result_type=None):
        name = f"%{name or f'v{len(self.types)}'}"
        self.types[name] = result_type or written
        self.lines.append(f"{name} = {text} : {written}")
        return name[1:]

    def value(self, given):
        if isinstance(given, str):
            return f"%{given}"
        kind = "f32" if isinstance(given, float) else "i32" if 0 <= given < 1 << 31 else "i64"
        return "%" + self.define(f"arith.constant {given}", kind)

    def operands(self, given):
        values = [self.value(each) for each in given]
        return ", ".join(values), ", ".join(self.types[each] for each in values)

    def at_launch(self, number):
        """A number that the lowering does not know."""
        zero = self.define("ascendc.get_block_idx", "i32")
        return self.define(f"arith.addi %{zero}, {self.value(number)}", "i32")

    def part(self, name, start):
        kind, index = self.types[f"%{name}"], self.value(start)
        text = f"ascendc.local_tensor.subindex %{name}[{index}]"
        return self.define(text, f"{kind}, i32, {kind}", result_type=kind)

    def struct(self, mnemonic, *fields):
        (values, types), kind = self.operands(fields), f"!ascendc.{mnemonic}"
        return self.define(f"ascendc.construct {kind}({values})", types, result_type=kind)

    def call(self, mnemonic, *given, **options):
        values, types = self.operands(given)
        attributes = ", ".join(f"{key} = {int(value)} : i32" for key, value in options.items())
        self.lines.append("ascendc.pipe_barrier pipe_v")
        self.lines.append(f"ascendc.{mnemonic} {values} {{{attributes}}}{types and ' : '}{types}")
        return self

    def module(self):
        body = list(self.lines)
        self.lines.append("ascendc.pipe_barrier pipe_all")
        for name, array in self.arrays.items():
            self.call("data_copy_l2", f"{name}_gm", name, array.size)
        body, self.lines = self.lines, body
        pointers = [f"%{name}_pointer" for name in self.arrays]
        arguments = ", ".join(f"{each}: {self.types[each]}" for each in pointers)
        head = f"func.func @kernel({arguments}) attributes {{ascendc.global}} {{"
        return parse_module("\n".join([head, *body, "func.return", "}"]), "kernel.mlir")

    def launch(self, **settings):
        arrays = [array.flatten() for array in self.arrays.values()]
        return ascendir.run(
            self.module(), arrays, schedule="hostile", cce_auto_sync=False, **settings
        )

    def run(self, **settings):
        """The arrays afterwards. Neither the simulator nor the checker may find anything."""
        run = self.launch(**settings)
        assert not run.findings, run.findings
        assert not (found := faults(self.module(), **settings)), found
        return {
            name: run.buffers[f"{name}_pointer"].view(array.dtype).reshape(array.shape)
            for name, array in self.arrays.items()
        }
