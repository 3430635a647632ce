"""Small C++ kernels that are judged twice, by the checker and by a run."""

from typing import NamedTuple

import numpy as np

import ascendir

_HEAD = """#include "kernel_operator.h"
using namespace AscendC;
template <HardEvent E> __aicore__ inline void Order() {
    event_t id = static_cast<event_t>(GetTPipePtr()->FetchEventID(E));
    SetFlag<E>(id);
    WaitFlag<E>(id);
}
template <typename T> __aicore__ inline GlobalTensor<T> At(GM_ADDR p) {
    GlobalTensor<T> t;
    t.SetGlobalBuffer((__gm__ T *)p);
    return t;
}
#define ALL PipeBarrier<PIPE_ALL>();
"""
X = np.arange(1 << 16, dtype=np.float32)


def load(body, target="a2", core="vector"):
    """The body sees `src` and `dst`, which are floats in GM, and the number `n`."""
    head = f'extern "C" __global__ __{core}__ void k(GM_ADDR x, GM_ADDR y, uint32_t n)'
    text = f"{_HEAD}{head} {{\nauto src = At<float>(x), dst = At<float>(y);\n{body}\n}}\n"
    return ascendir.load("k.cpp", text=text, target=target)


def run(kernel, x=X, n=1):
    return ascendir.run(kernel, {"x": x, "y": np.ones_like(X), "n": n}, schedule="hostile")


def verdict(findings):
    """Less the warnings that the kernel has no queues, and that nothing filled its operands."""
    found = {f"{each.severity.value} {each.code.value}" for each in findings}
    return found - {"warning programming-model", "warning undefined-data"}


class Twins(NamedTuple):
    """A kernel with `@` in it, which is correct with one filling and faulty with the other."""

    body: str
    correct: str
    faulty: str
    expected: str
    target: str = "a2"
    core: str = "vector"

    def check(self):
        for filling, expected in ((self.correct, set()), (self.faulty, {self.expected})):
            kernel = load(self.body.replace("@", filling), self.target, self.core)
            assert verdict(kernel.check()) == expected, filling
            assert verdict(run(kernel).findings) == expected, filling
