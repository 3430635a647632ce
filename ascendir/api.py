"""`ascendir.run`. It stands apart from `load`, which does without numpy."""

import os
from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import ModuleOp

from ascendir.dialects.location import position_of
from ascendir.failures import only_findings
from ascendir.kernel import Kernel
from ascendir.keywords import Defines, assumptions, checking_types, source_settings, whole_number
from ascendir.passes.diagnostics import invalid_input
from ascendir.passes.options import BuildOptions
from ascendir.silencing import Silences
from ascendir.sim.launch.parameters import Schedule
from ascendir.sim.launch.request import Argument, Expectation, Request, RequestError, one_of
from ascendir.sim.loading import run_module, run_text
from ascendir.sim.operations.call import Array
from ascendir.sim.results import Run
from ascendir.text import read_text
from ascendir.text.adoption import MODULE_NAME, adopt_module


def run(
    kernel: str | os.PathLike[str] | ModuleOp | Kernel,
    args: Mapping[str, Argument] | Sequence[Argument] = (),
    *,
    target: str | None = None,
    entry: str | Sequence[str] = (),
    blocks: int | None = None,
    assume: str | Sequence[str] = (),
    schedule: str = "timed",
    seed: int = 0,
    data: bool = True,
    timeline: bool = False,
    max_trips: int | None = None,
    cce_auto_sync: bool | None = None,
    defines: Defines = (),
    include_dirs: Sequence[str | os.PathLike[str]] = (),
    includes: Sequence[str | os.PathLike[str]] = (),
    tiling_key: int | None = None,
    expect: Mapping[str, Array | str | os.PathLike[str]] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    attrs: Mapping[str, object] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    dtypes: Mapping[str, object] | None = None,
) -> Run:
    """Simulate one launch of a file, a module, a loaded kernel or an operator's folder.

    `args` are by name or in order. `attrs`, `shapes` and `dtypes` are for an operator.

    The kernel and the arrays stay as they are: the results are in `Run.buffers`, and the kernel's
    faults in `Run.findings`. It raises `FindingsError` if the kernel cannot be run as asked.
    Arrays that overlap are one buffer, and so is an argument given as `"@other"`.
    """
    try:
        with checking_types():
            named = args.items() if isinstance(args, Mapping) else enumerate(args)
            request = Request(
                args={str(key): value for key, value in named},
                expect={str(k): Expectation(v, rtol, atol) for k, v in (expect or {}).items()},
                target=target,
                entry=(entry,) if isinstance(entry, str) else tuple(entry),
                blocks=None if blocks is None else whole_number("blocks", blocks, 1),
                schedule=Schedule(one_of("schedule", schedule, list(Schedule))),
                seed=whole_number("seed", seed, 0),
                data=data,
                timeline=timeline,
                max_trips=None if max_trips is None else whole_number("max_trips", max_trips, 1),
                build=BuildOptions(cce_auto_sync=cce_auto_sync, assumptions=assumptions(assume)),
                source=source_settings(defines, include_dirs, includes, (), tiling_key, {}),
            )
    except RequestError as error:
        raise invalid_input(str(error), None) from None
    if isinstance(kernel, str | os.PathLike) and os.path.isdir(kernel):
        from ascendir.operators.running import run_operator
        from ascendir.operators.wishes import Wishes

        with checking_types():
            wishes = Wishes(dict(shapes or {}), dict(dtypes or {}), dict(attrs or {}))
        with only_findings(path := os.fspath(kernel)):
            return run_operator(path, request, wishes)
    if attrs or shapes or dtypes:
        raise invalid_input("attrs, shapes and dtypes are for an operator's folder", None)
    if isinstance(kernel, Kernel):
        return kernel._run(request)  # pyright: ignore[reportPrivateUsage]
    if isinstance(kernel, ModuleOp):
        with only_findings(MODULE_NAME):
            module = kernel if position_of(kernel) else adopt_module(kernel)
            return run_module(module, request, Silences({}))
    with checking_types():
        path = os.fspath(kernel)
    with only_findings(path):
        return run_text(read_text(path), path, request)
