"""How fast the simulator is, beside numpy and xdsl's interpreter, and whether its memory grows.

Times are CPU time of this process, and the best of a few runs.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Read as numpy loads.

import click
import numpy as np
from corpus import Kernel, launches, load, prepare
from xdsl.dialects.builtin import IndexType, IntegerAttr
from xdsl.interpreter import Interpreter
from xdsl.interpreters.arith import ArithFunctions
from xdsl.interpreters.func import FuncFunctions
from xdsl.interpreters.scf import ScfFunctions

from ascendir.text import parse_module

_MOST_OVER_NUMPY, _LEAST_OVER_XDSL, _MOST_GROWTH = 30, 10, 1.2
_BATCH = 16
_PROJECTIONS = {
    "q_proj": (8192, 256),
    "kv_proj": (8192, 512),
    "gate_proj": (8192, 256),
    "up_proj": (8192, 256),
    "out_proj_residual": (8192, 512),
    "down_proj_residual": (25600, 512),
}
"""The part of the weights that one block multiplies by."""

_LOOP = """
func.func @loop(%n: index{}) {} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%before = %c0) -> (index) {{
    %triple = arith.muli %i, %c3 : index
    %more = arith.addi %before, %triple : index
    %after = arith.subi %more, %i : index
    scf.yield %after : index
  }}
  {}
}}
"""
_RETURNING = _LOOP.format("", "-> index", "func.return %sum : index")
_STORING = _LOOP.format(
    ", %out: !pto.ptr<i64>",
    "attributes {pto.kernel_kind = #pto.kernel_kind<vector>}",
    "%value = arith.index_cast %sum : index to i64\n"
    "pto.store_scalar %value, %out[%c0] : !pto.ptr<i64>, i64\n"
    "func.return",
)
_EXAMPLE = Path(__file__).parents[1] / "examples/double_buffer.pto"
_TILE_BYTES = 16 * 256 * 4
_COMMAND = Path(sys.executable).with_name("ascend-run")


def _seconds(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return time.process_time() - start


def _race(*actions: Callable[[], object], rounds: int) -> list[float]:
    """They take turns, so that a busy spell slows them alike. Each runs twice, to warm caches."""
    times = [[min(_seconds(each), _seconds(each)) for each in actions] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def _with_inputs(kernel: Kernel) -> Kernel:
    """With its buffers as arrays, so that a run does not fill them."""
    run = kernel.run()
    assert run.finished, run.findings
    return kernel.with_launch(buffers=run.buffers)


def _projections(corpus: Path) -> bool:
    click.echo(f"{'kernel':26}{'size':>16}{'simulator, ms':>15}{'a @ b, ms':>11}{'ratio':>7}")
    ratios: list[float] = []
    for name, table in launches().items():
        path = corpus / "input" / name
        if not name.startswith("Qwen3Decode") or path.stem not in _PROJECTIONS:
            continue
        depth, width = _PROJECTIONS[path.stem]
        kernel = _with_inputs(load(path, table))
        generator = np.random.default_rng(0)
        a, b = (generator.random(shape, np.float32) for shape in ((_BATCH, depth), (depth, width)))
        ours, plain = _race(kernel.run, partial(np.matmul, a, b), rounds=5)
        ratios.append(ours / plain)
        label, size = f"{path.stem} {name.split('/')[0][-2:]}", f"{_BATCH}x{depth}x{width}"
        click.echo(f"{label:26}{size:>16}{ours * 1e3:15.1f}{plain * 1e3:11.2f}{ratios[-1]:7.1f}")
    return max(ratios) <= _MOST_OVER_NUMPY


def _scalar_loop(iterations: int) -> bool:
    interpreter = Interpreter(parse_module(_RETURNING, "loop"), index_bitwidth=64)
    for functions in (ArithFunctions(), FuncFunctions(), ScfFunctions()):
        interpreter.register_implementations(functions)
    stock = partial(interpreter.call_op, "loop", (IntegerAttr(iterations, IndexType()),))
    kernel = prepare(parse_module(_STORING, "loop"), {"args": {"n": iterations}})
    assert stock()[0].value.data == kernel.run().buffers["out"].item()
    theirs, ours = _race(stock, kernel.run, rounds=1)
    click.echo(
        f"scalar loop, {iterations} iterations: {ours * 1e3:.1f} ms, "
        f"xdsl's interpreter {theirs * 1e3:.0f} "
        f"ms, {theirs / ours:.0f} times as fast"
    )
    return theirs / ours >= _LEAST_OVER_XDSL


def _peak_bytes(kernel: Path, iterations: int) -> int:
    """The resident size of `ascend-run`, beyond the kernel's two buffers."""
    call = [_COMMAND, kernel, f"--arg=n={iterations}", f"--max-trips={iterations}"]
    _, status, usage = os.wait4(subprocess.Popen(call, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return usage.ru_maxrss * 1024 - 2 * iterations * _TILE_BYTES


def _memory(few: int, many: int) -> bool:
    with TemporaryDirectory() as folder:
        kernel = Path(folder, _EXAMPLE.name)
        opt = _COMMAND.with_name("ascend-opt")
        subprocess.run([opt, "--auto-sync", _EXAMPLE, "-o", kernel], check=True)
        low, high = (_peak_bytes(kernel, iterations) for iterations in (few, many))
    click.echo(f"peak memory: {low / 1e6:.0f} MB at {few} iterations, {high / 1e6:.0f} at {many}")
    return high / low <= _MOST_GROWTH


@click.command()
@click.argument("corpus", type=click.Path(exists=True, path_type=Path))
def main(corpus: Path) -> None:
    """Measure the simulator. CORPUS holds the folder `input`. A missed target exits with 1."""
    met = {
        # First, since a child's peak starts from this process's.
        "memory does not grow with the trip count": _memory(8000, 32000),
        f"a projection takes at most {_MOST_OVER_NUMPY} times a @ b": _projections(corpus),
        f"a scalar loop is at least {_LEAST_OVER_XDSL} times as fast": _scalar_loop(10_000),
    }
    for target, is_met in met.items():
        click.echo(f"{'met' if is_met else 'MISSED'}: {target}")
    sys.exit(not all(met.values()))


if __name__ == "__main__":
    main()
