"""Wraps a few statements of C++ into a kernel, and gives the checker's or a run's findings."""

import ascendir

_HEAD = """\
#include "kernel_operator.h"
#include "lib/matmul_intf.h"
using namespace AscendC;
template <HardEvent E> __aicore__ inline void Order()
{
    event_t id = static_cast<event_t>(GetTPipePtr()->FetchEventID(E));
    SetFlag<E>(id);
    WaitFlag<E>(id);
}
"""


def cxx_kernel(body, kind=None, *, buffers=None, head="", **options):
    """Each buffer `x` is the tensor `x`, over the argument `x_`."""
    buffers = buffers or {}
    lines = [f"KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_{kind});"] if kind else []
    for name, element in buffers.items():
        lines.append(f"GlobalTensor<{element}> {name};")
        lines.append(f"{name}.SetGlobalBuffer((__gm__ {element} *){name}_);")
    parameters = ", ".join(f"GM_ADDR {name}_" for name in buffers)
    statements = "\n".join([*lines, "TPipe pipe;", body])
    text = f"{head}\n{_HEAD}__global__ __aicore__ void k({parameters})\n{{\n{statements}\n}}\n"
    return ascendir.load("kernel.cpp", text=text, **options)


def summary(findings):
    """Without the advice that a kernel should use queues, and that it does nothing."""
    ignored = ("programming-model", "empty-kernel")
    return sorted({f"{each.severity} {each.code}" for each in findings if each.code not in ignored})


def both(kernel, args=(), **launch):
    """The findings, on which the checker and a run have to agree."""
    found = summary(kernel.check())
    assert summary(ascendir.run(kernel, args, **launch).findings) == found
    return found
