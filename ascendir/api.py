"""The calls that `ascendir` exports."""

import os
from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from ascendir.frontend.settings import SourceSettings
from ascendir.passes.diagnostics import Code, Finding, FindingsError
from ascendir.passes.options import BuildOptions
from ascendir.sim.driver import run_request
from ascendir.sim.launch import MAX_TRIPS, Schedule
from ascendir.sim.loading import run_text
from ascendir.sim.request import Argument, Request, RequestError, one_of, whole_number
from ascendir.sim.results import Run
from ascendir.text import read_text


def run(
    kernel: str | os.PathLike[str] | ModuleOp,
    args: Mapping[str, Argument] | Sequence[Argument] = (),
    *,
    target: str | None = None,
    entry: str | Sequence[str] = (),
    blocks: int = 1,
    schedule: str = "timed",
    seed: int = 0,
    data: bool = True,
    timeline: bool = False,
    max_trips: int = MAX_TRIPS,
    cce_auto_sync: bool = True,
    defines: Sequence[str] = (),
    include_dirs: Sequence[str | os.PathLike[str]] = (),
    includes: Sequence[str | os.PathLike[str]] = (),
    tiling_key: int | None = None,
) -> Run:
    """Simulate one launch of the kernel in a file or a module, with `args` by name or in order.

    The module and the arrays stay as they are: the results are in `Run.buffers`, and the kernel's
    faults in `Run.findings`. It raises `FindingsError` if the kernel cannot be run as asked.
    """
    named = args.items() if isinstance(args, Mapping) else enumerate(args)
    try:
        request = Request(
            args={str(key): value for key, value in named},
            target=target,
            entry=(entry,) if isinstance(entry, str) else tuple(entry),
            blocks=whole_number("blocks", blocks, 1),
            schedule=Schedule(one_of("schedule", schedule, list(Schedule))),
            seed=whole_number("seed", seed, 0),
            data=data,
            timeline=timeline,
            max_trips=whole_number("max_trips", max_trips, 1),
            build=BuildOptions(cce_auto_sync=cce_auto_sync),
            source=SourceSettings(
                tuple(defines),
                tuple(os.fspath(path) for path in include_dirs),
                tuple(os.fspath(path) for path in includes),
                tiling_key=None
                if tiling_key is None
                else whole_number("tiling_key", tiling_key, 0),
            ),
        )
    except RequestError as error:
        raise FindingsError(Finding(Code.INVALID_INPUT, str(error), None)) from None
    if isinstance(kernel, ModuleOp):
        return run_request(_copy(kernel), request)
    path = os.fspath(kernel)
    return run_text(read_text(path), path, request)


def _copy(module: ModuleOp) -> ModuleOp:
    """With whole names: xdsl's clone would turn both %x_0 and %x_1 into %x."""
    copies: dict[SSAValue, SSAValue] = {}
    copy = module.clone(copies)
    for value, copied in copies.items():
        copied._name = value.name_hint  # pyright: ignore[reportPrivateUsage]
    return copy
