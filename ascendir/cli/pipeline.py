"""From the pass flags of a command line to a list of passes, in the order given."""

from collections.abc import Sequence
from dataclasses import asdict, fields, replace

import click
from xdsl.utils.arg_spec import ArgSpec, parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError

from ascendir.cli.command import CompilerLikeCommand, respelt
from ascendir.passes.base import KernelPass
from ascendir.passes.options import BuildOptions
from ascendir.passes.pipelines import PASSES

_FLAG_PASSES = {
    "auto_buffer": "auto-buffer",
    "auto_sync": "auto-sync",
    "prune_sync": "prune-sync",
    "resync": "resync",
    "cce_auto_sync": "cce-auto-sync",
    "verify_sync": "verify-sync",
    "lower": "lower-to-aicore",
}
_SPECS = "ascendir.pass_specs"


class PipelineCommand(CompilerLikeCommand):
    """Notes the order of the pass flags and of each `-p`, which click forgets."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        values, _, order = self.make_parser(ctx).parse_args(args=respelt(args))
        pipelines = iter(values.get("passes", ()))
        ctx.meta[_SPECS] = [
            next(pipelines) if option.name == "passes" else _FLAG_PASSES[option.name]
            for option in order
            if option.name == "passes" or option.name in _FLAG_PASSES
        ]
        return super().parse_args(ctx, args)


def build_pipeline(ctx: click.Context, options: BuildOptions) -> list[KernelPass]:
    """`options` fill the fields that a pass has and its own `{...}` does not set."""
    texts: Sequence[str] = ctx.meta[_SPECS]
    try:
        return [_build(spec, options) for text in texts for spec in parse_pipeline(text)]
    except (ArgSpecParseError, ValueError) as error:
        raise click.BadParameter(str(error), param_hint="-p") from None


def _build(spec: ArgSpec, options: BuildOptions) -> KernelPass:
    if spec.name not in PASSES:
        raise ValueError(f"unknown pass '{spec.name}': choose from {', '.join(PASSES)}")
    pass_type = PASSES[spec.name]()
    own = spec.normalize_parameter_names()
    shared = {field.name for field in fields(pass_type)} - own.parameters.keys()
    given = {name: value for name, value in asdict(options).items() if name in shared}
    return replace(pass_type.from_spec(own), **given)
