"""Kernels of a few ops, on tiles that are written in place as `[f32 8x64 @0]`."""

import re

import ascendir
from ascendir.passes.diagnostics import Severity

_TILE = re.compile(r"\[(\S+) (\d+x\d+) @(\d+|%\w+)([^\]]*)\]")
_KERNEL = """
!part = !pto.partition_tensor_view<8x64xf32>
!ints = !pto.partition_tensor_view<8x64xi32>
!word = !pto.partition_tensor_view<1x1xi32>
func.func @k(%x: !part, %y: !part, %p: !ints, %q: !ints, %word: !word, %flag: !pto.ptr<i32>,
             %n: index) attributes {{pto.kernel_kind = #pto.kernel_kind<{core}>}} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %i = arith.constant 3 : i32
  %f = arith.constant 2.0 : f32
  {body}
  pto.barrier <PIPE_ALL>
  return
}}
"""
_TYPES = {"%x": "!part", "%y": "!part", "%p": "!ints", "%q": "!ints", "%i": "i32", "%f": "f32"}


def op(name, *operands, inner="", attributes=""):
    """The last operand is the result."""
    lines, names, types = [], [], []
    for operand in operands:
        if tile := _TILE.fullmatch(operand):
            element, shape, address, rest = tile.groups()
            space, layout = re.fullmatch(r"(?: in (\w+))?(.*)", rest).groups()
            operand = f"%t$_{len(names)}"
            types.append(f"!pto.tile_buf<{space or 'vec'}, {shape}x{element}{layout}>")
            if address.isdigit():
                lines.append(f"{operand}a = arith.constant {address} : i64")
                address = f"{operand}a"
            lines.append(f"{operand} = pto.alloc_tile addr = {address} : {types[-1]}")
        else:
            types.append(_TYPES.get(operand, "index"))
        names.append(operand)
    ins = f"{', '.join(names[:-1])} {inner} : {', '.join(types[:-1])}"
    return "\n".join(
        [*lines, f"pto.{name} ins({ins}) outs({names[-1]} : {types[-1]}) {attributes}"]
    )


def flag(source, destination, number=1):
    pipes = f"<PIPE_{source}>, <PIPE_{destination}>, <EVENT_ID{number}>"
    return f"pto.set_flag[{pipes}]", f"pto.wait_flag[{pipes}]"


def text(*lines, core="vector"):
    body = "\n".join(line.replace("$", f"l{number}n") for number, line in enumerate(lines))
    return _KERNEL.format(core=core, body=body)


def load(target, *lines, core="vector"):
    return ascendir.load("k.pto", text=text(*lines, core=core), target=target)


def faults(target, *lines, core="vector"):
    """The codes of the findings, with a `?` after that of a warning. Tiles may be unfilled."""
    found = load(target, *lines, core=core).check()
    codes = {f"{each.code}{'?' * (each.severity is Severity.WARNING)}" for each in found}
    return codes - {"missing-scratch?", "undefined-data?"}
