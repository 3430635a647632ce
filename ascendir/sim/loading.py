"""Reads the kernel that a request is for, from IR or from Ascend C source."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real

from ascendir.frontend.settings import is_source
from ascendir.sim.driver import run_request
from ascendir.sim.numbers import parse_number
from ascendir.sim.request import Argument, Request
from ascendir.sim.results import Run
from ascendir.text import parse_module


def run_text(text: str, filename: str, request: Request) -> Run:
    if not is_source(filename):
        return run_request(parse_module(text, filename), request)
    from ascendir.frontend.loading import SourceFile, load

    settings = replace(request.source, entry=request.entry, args=numbers_among(request.args))
    options = replace(request.build, target=request.target)
    module = load(SourceFile(filename, text, settings, options), for_run=True).translation.module
    return run_request(module, replace(request, entry=()))


def numbers_among(args: Mapping[str, Argument]) -> dict[str, int | float]:
    numbers: dict[str, int | float] = {}
    for name, given in args.items():
        value: object = parse_number(given) if isinstance(given, str) else given
        if isinstance(value, Real):
            numbers[name] = int(value) if isinstance(value, Integral) else float(value)
    return numbers
