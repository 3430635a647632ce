"""Runs scalar programs through g++, and through the front end and the simulator.

A program defines `void Main(Trace &t, PARAMETERS)`, and hands its results to `t.Put`.
"""

import subprocess

import numpy as np

from ascendir.frontend.loading import SourceFile, load
from ascendir.passes.options import BuildOptions
from ascendir.sim.driver import run_request
from ascendir.sim.launch.request import Request
from ascendir.source_settings import SourceSettings

INTEGERS = [f"{sign}int{width}_t" for width in (8, 16, 32, 64) for sign in ("", "u")]
PARAMETERS = {
    **{name[0] + name.removesuffix("_t").lstrip("uint"): name for name in INTEGERS},
    "x": "float",
    "y": "float",
    "n": "int32_t",
    "m": "uint32_t",
}
"""`n` and `m` are small enough to be trip counts."""
LENGTH = 256

_DECLARED = ", ".join(f"{kind} {name}" for name, kind in PARAMETERS.items())
_TRACE = f"""#define FN __aicore__ inline
#define PARAMETERS {_DECLARED}
struct Trace {{
    AscendC::GlobalTensor<int64_t> integers;
    AscendC::GlobalTensor<float> floats;
    uint32_t count = 0;
    template <class T> FN void Put(T v) {{ integers.SetValue(count++ % {LENGTH}, (int64_t)v); }}
    FN void Put(float value) {{ floats.SetValue(count++ % {LENGTH}, value); }}
    FN void Put(double value) {{ Put((float)value); Put((float)(value - (float)value)); }}
}};
"""
_KERNEL = f"""
__global__ __aicore__ void Kernel(GM_ADDR integers, GM_ADDR floats, PARAMETERS) {{
    Trace t;
    t.integers.SetGlobalBuffer((__gm__ int64_t *)integers);
    t.floats.SetGlobalBuffer((__gm__ float *)floats);
    Main(t, {", ".join(PARAMETERS)});
    t.integers.SetValue({LENGTH}, t.count);
}}
"""
_SHIM = f"""#include <stdint.h>
#include <stdio.h>
#include <type_traits>
#include <utility>
#define __aicore__
#define __global__
#define __gm__
#define GM_ADDR uint8_t *
namespace AscendC {{
template <class T> struct GlobalTensor {{
    T *data;
    void SetGlobalBuffer(T *start) {{ data = start; }}
    void SetValue(uint64_t index, T value) {{ data[index] = value; }}
}};
}}
template <class K, class... A> void Launch(K kernel, A... args) {{
    int64_t integers[{LENGTH + 1}] = {{}};
    float floats[{LENGTH}] = {{}};
    kernel((uint8_t *)integers, (uint8_t *)floats, args...);
    fwrite(integers, sizeof integers, 1, stdout);
    fwrite(floats, sizeof floats, 1, stdout);
}}
"""
_RESULTS = np.dtype([("integers", np.int64, LENGTH + 1), ("floats", np.float32, LENGTH)])
# Signed overflow is defined to wrap. Any other undefined behaviour stops the program.
_FLAGS = """-std=c++20 -w -fwrapv -fsigned-char -ffp-contract=off
    -fsanitize=undefined,float-cast-overflow -fsanitize-undefined-trap-on-error""".split()


def arguments(random):
    """Each integer is small, at an end of its range, or anywhere in it."""
    values = {"n": random.randint(0, 6), "m": random.randint(0, 6)}
    for name, kind in PARAMETERS.items():
        if kind == "float":
            values[name] = float(np.float32(random.uniform(-50, 50)))
        elif name not in values:
            info = np.iinfo(kind.removesuffix("_t"))
            low, high = int(info.min), int(info.max)
            small, anywhere = random.randint(max(low, -9), 9), random.randint(low, high)
            values[name] = random.choice([small, small, anywhere, anywhere, low, high])
    return values


def _literal(value):
    return value.hex() if isinstance(value, float) else f"{value % 2**64}ull"


def through_gxx(programs, launches, folder):
    """The results of each program for each launch, from one compilation."""
    parts, calls = [_SHIM, _TRACE], []
    for number, program in enumerate(programs):
        parts.append(f"namespace p{number} {{\n{program}{_KERNEL}}}\n")
        for launch in launches:
            values = (f"({kind}){_literal(launch[name])}" for name, kind in PARAMETERS.items())
            calls.append(f"Launch(p{number}::Kernel, {', '.join(values)});\n")
    source, binary = folder / "programs.cpp", folder / "programs"
    source.write_text(f"{''.join(parts)}int main() {{\n{''.join(calls)}}}\n")
    subprocess.run(["g++", *_FLAGS, source, "-o", binary], check=True)
    output = subprocess.run([binary], check=True, stdout=subprocess.PIPE, timeout=60).stdout
    return np.frombuffer(output, _RESULTS).reshape(len(programs), len(launches))


def translated(program, known):
    """Only the `known` arguments can be folded."""
    text = f'#include "kernel_operator.h"\n{_TRACE}{program}{_KERNEL}'
    source = SourceFile("program.cpp", text, SourceSettings(args=known), BuildOptions())
    return load(source, for_run=True).translation.module


def assert_same(module, launch, expected):
    buffers = {name: np.zeros_like(expected[name]) for name in _RESULTS.names}
    # Scalar code needs no sync, and planning it would take most of the time.
    request = Request(args=launch | buffers, build=BuildOptions(cce_auto_sync=False))
    run = run_request(module, request)
    assert not run.findings, run.findings
    for name in buffers:
        np.testing.assert_array_equal(run.buffers[name], expected[name], f"{name} of {launch}")
    numbers = ~np.isnan(expected["floats"])
    signs = np.signbit(run.buffers["floats"][numbers]), np.signbit(expected["floats"][numbers])
    np.testing.assert_array_equal(*signs, f"signs of {launch}")
