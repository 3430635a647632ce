"""Writes small `ascendc` kernels as text, and keeps track of their types."""

import ascendir
from ascendir.passes.transforms.verify_sync import VerifySyncPass
from ascendir.text import parse_module, print_module


class KernelText:
    def __init__(self, **parameters):
        """A type that ends in `*` is that of a pointer to GM."""
        self.types = {
            f"%{name}": f"memref<?x{kind[:-1]}, 22>" if kind.endswith("*") else kind
            for name, kind in parameters.items()
        }
        self._signature = ", ".join(f"{name}: {kind}" for name, kind in self.types.items())
        self.lines = ["ascendc.disable_dma_atomic"]

    def define(self, text, kind):
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        self.types[name] = kind
        return name

    def value(self, given):
        if isinstance(given, str):
            return given
        kind = "f32" if isinstance(given, float) else "i32"
        return self.define(f"arith.constant {given} : {kind}", kind)

    def _listed(self, operands):
        names = [self.value(each) for each in operands]
        return ", ".join(names), f" : {', '.join(map(self.types.get, names))}" * bool(names)

    def call(self, mnemonic, *operands):
        self.lines.append("ascendc.{} {}{}".format(mnemonic, *self._listed(operands)))

    def then(self, mnemonic, *operands):
        """A call that completes before the next."""
        self.call(mnemonic, *operands)
        self.lines.append("ascendc.pipe_barrier pipe_all")

    def struct(self, mnemonic, *values, **fields):
        kind = f"!ascendc.{mnemonic}"
        made = self.define("ascendc.construct {}({}){}".format(kind, *self._listed(values)), kind)
        for name, value in fields.items():
            self.set_member(made, name, value)
        return made

    def set_member(self, struct, name, value):
        value = self.value(value)
        types = f"{self.types[struct]}, {self.types[value]}"
        self.lines.append(f'emitasc.set_member {struct} "{name}", {value} : {types}')

    def member(self, struct, name, kind):
        return self.define(f'emitasc.member {struct} "{name}" : {self.types[struct]}, {kind}', kind)

    def gm(self, name):
        kind = f"!ascendc.global_tensor<*x{self.types[f'%{name}'][9:-5]}>"
        tensor = self.define(f"ascendc.global_tensor : {kind}", kind)
        self.call("global_tensor.set_global_buffer", tensor, f"%{name}")
        return tensor

    def local(self, position, element, count, address=0):
        kind, place = f"!ascendc.local_tensor<*x{element}>", self._listed([address, count])[0]
        return self.define(f"ascendc.local_tensor_v2 {position}, {place} : {kind}", kind)

    def module(self, attributes=""):
        """By way of the printer, so that every test is one of the round trip too."""
        head = f"func.func @kernel({self._signature}) attributes {{ascendc.global{attributes}}} {{"
        text = "\n".join([head, *self.lines, "return }"])
        return parse_module(print_module(parse_module(text, "kernel.mlir")), "kernel.mlir")

    def codes(self):
        """Of the checker's findings, less the warning that the kernel has no queues."""
        return _codes(VerifySyncPass().run(self.module()))

    def run(self, expected_codes=(), /, **args):
        run = ascendir.run(self.module(), args, schedule="hostile")
        assert _codes(run.findings) == set(expected_codes), run.findings
        return run.buffers


def _codes(findings):
    return {finding.code.value for finding in findings} - {"programming-model", "proved"}
