"""Kernels that are built in Python, in each dialect, and given to `load` as modules."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from xdsl.builder import ImplicitBuilder
from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FileLineColLoc,
    IndexType,
    IntAttr,
    ModuleOp,
    StringAttr,
    UnitAttr,
    f32,
    i32,
    i64,
)
from xdsl.ir import Block

import ascendir
from ascendir import Code, FindingsError, Pipe, Position, Space
from ascendir.dialects import aicore, ascendc, pto
from ascendir.dialects.ascendc import OPS, TPosition

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples/build_kernel.py"))
X = np.linspace(-1, 1, 1024, dtype=np.float32)


def loop_over(length, step, kind):
    start, stride = (arith.ConstantOp.from_int_and_width(n, kind) for n in (0, step))
    return ImplicitBuilder(scf.ForOp(start, length, stride, [], Block(arg_types=[kind])).body)


def ascendc_kernel():
    pointer = ascendc.pointer_to(f32)
    kernel = func.FuncOp("exp", ([pointer, pointer, i32], []))
    kernel.attributes[ascendc.ENTRY] = UnitAttr()
    with ImplicitBuilder(kernel.body) as (x, y, length):
        x.name_hint, y.name_hint, length.name_hint = "x", "y", "length"
        x_gm, y_gm = (OPS["global_tensor"](result_type=ascendc.GlobalTensorType(f32)) for _ in "xy")
        OPS["global_tensor.set_global_buffer"](x_gm, x)
        OPS["global_tensor.set_global_buffer"](y_gm, y)
        buffer = OPS["tbuf"](result_type=ascendc.TBufType(TPosition.VECCALC))
        OPS["pipe.init_buffer"](OPS["pipe"](), buffer, length=1024)
        tile = OPS["tbuf.get_tensor"](buffer, result_type=ascendc.LocalTensorType(f32))
        with loop_over(length, 256, i32) as (start,):
            OPS["data_copy_l2"](dst=tile, src=OPS["global_tensor.subindex"](x_gm, start), count=256)
            OPS["exp_l2"](dst=tile, src=tile, count=256)
            OPS["data_copy_l2"](dst=OPS["global_tensor.subindex"](y_gm, start), src=tile, count=256)
            scf.YieldOp()
        func.ReturnOp()
    return ModuleOp([kernel])


def aicore_kernel():
    buffer = DictionaryAttr({aicore.ARG_BUFFER: f32})
    arguments = ArrayAttr([buffer, buffer, DictionaryAttr({})])
    kernel = func.FuncOp("exp", ([i64, i64, IndexType()], []), arg_attrs=arguments)
    kernel.attributes[aicore.CORE] = StringAttr("vector")
    gm = aicore.ViewType(Space.GM, f32)
    with ImplicitBuilder(kernel.body) as (x, y, length):
        x.name_hint, y.name_hint, length.name_hint = "x", "y", "length"
        tile = aicore.ViewOp(aicore.ViewType(Space.UB, f32), 0, shape=[256], strides=[1])
        with loop_over(length, 256, IndexType()) as (start,):
            source, dest = (aicore.ViewOp(gm, at, [length], [1], [start], [256]) for at in (x, y))
            aicore.CopyOp(Pipe.MTE2, "copy", ins=[source], outs=[tile])
            aicore.VectorOp(Pipe.V, "exp", ins=[tile], outs=[tile])
            aicore.CopyOp(Pipe.MTE3, "copy", ins=[tile], outs=[dest])
            scf.YieldOp()
        func.ReturnOp()
    return ModuleOp([kernel])


def test_the_example(capsys):
    EXAMPLE["main"]()
    assert capsys.readouterr().out.endswith("y matches numpy\n")


@pytest.mark.parametrize("build", [ascendc_kernel, aicore_kernel])
def test_a_built_kernel_is_synchronized_and_run(build):
    kernel = ascendir.load(build(), target="a3")
    assert Code.RACE in {finding.code for finding in kernel.check()}
    kernel.apply("auto-sync")
    assert kernel.check() == []
    run = ascendir.run(kernel, {"x": X, "length": len(X)})
    assert run.findings == []
    np.testing.assert_allclose(run.buffers["y"], np.exp(X), rtol=1e-6)


def test_passes_leave_the_callers_module_alone():
    module = EXAMPLE["build"]()
    before = str(module)
    ascendir.load(module, target="a3").apply("auto-sync")
    assert str(module) == before and all(ascendir.position_of(op) is None for op in module.walk())


def test_a_finding_points_into_the_printed_ir():
    module = EXAMPLE["build"]()
    kernel = ascendir.load(module, target="a3")
    run = ascendir.run(module, {"rows": 32}, target="a3")
    for finding in (kernel.check()[0], run.findings[0]):
        file, line, col = finding.position
        name = kernel.ir().splitlines()[line - 1][col - 1 :].split()[0]
        assert file == "<module>" and finding.message.startswith(f"{name} on ")


def test_an_ops_own_location_is_kept():
    module = EXAMPLE["build"]()
    exp = next(op for op in module.walk() if op.name == "pto.texp")
    exp.location = FileLineColLoc(StringAttr("model.py"), IntAttr(7), IntAttr(3))
    findings = ascendir.load(module, target="a3").check()
    assert Position("model.py", 7, 3) in [finding.position for finding in findings]


def test_a_copy_keeps_names_that_end_in_a_number():
    text = "func.func @k(%x_1: index, %x_2: index) { return }"
    parsed = ascendir.load("k.pto", text=text)
    assert ascendir.load(parsed.module).ir() == parsed.ir()


def test_a_module_is_verified_and_the_finding_quotes_the_op():
    module = EXAMPLE["build"]()
    next(op for op in module.walk() if isinstance(op, pto.AllocTileOp)).detach()
    with pytest.raises(
        FindingsError, match=r'pto.tload: an operand is .*\n.*the op is "pto.tload"'
    ):
        ascendir.load(module)


def test_an_open_builder_is_refused():
    module = EXAMPLE["build"]()
    with ImplicitBuilder(block := Block()), pytest.raises(FindingsError, match="still open"):
        ascendir.load(module)
    assert block.is_empty


def test_a_function_is_not_taken_for_a_path():
    with pytest.raises(FindingsError, match="func.func is no module"):
        ascendir.load(func.FuncOp("k", ([], [])))
