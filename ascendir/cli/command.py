"""What the commands share: options, exit statuses, and ending without a traceback."""

import gc
from collections.abc import Callable, Sequence
from typing import TypeVar

import click

from ascendir.cli.outputs import give_up_standard_output
from ascendir.dialects.target import CHIPS
from ascendir.failures import internal_error
from ascendir.passes.assumptions import Assumption, stated
from ascendir.passes.diagnostics import Status
from ascendir.passes.options import DEFAULTS

_INTERRUPTED = 130

SETTINGS = {"help_option_names": ["-h", "--help"]}

target_option = click.option(
    "--target",
    type=click.Choice(list(CHIPS)),
    help="The chip. By default the module's, or else a3 for PTO and a2 for Ascend C.",
)


def _assumptions(
    ctx: click.Context, _: click.Parameter, texts: Sequence[str]
) -> tuple[Assumption, ...]:
    return tuple(map(stated, texts))


assume_option = click.option(
    "--assume",
    "assumptions",
    multiple=True,
    metavar="'A <= B'",
    callback=_assumptions,
    help="State what holds of the arguments in every launch. A run checks it.",
)

_BUILD_OPTIONS = (
    target_option,
    click.option(
        "--no-cce-auto-sync/--with-cce-auto-sync",
        "is_auto_sync_off",
        default=None,
        help="Take BiSheng's auto-sync as off, or on. Also spelt --cce-auto-sync=off and =on. "
        "By default the build files above the source decide, or else it is on.",
    ),
    click.option(
        "--aiv-count",
        type=click.IntRange(min=2),
        default=DEFAULTS.aiv_count,
        metavar="N",
        help=f"The chip's vector cores, for cube groups. By default {DEFAULTS.aiv_count}.",
    ),
    click.option(
        "--allow-last-aic",
        is_flag=True,
        help="Let a cube group reach the last cube core, which the published bound excludes.",
    ),
)
_SOURCE_OPTIONS = (
    click.option(
        "-D", "defines", multiple=True, metavar="NAME[=VALUE]", help="Define a macro for C++."
    ),
    click.option(
        "-I", "include_dirs", multiple=True, metavar="DIR", help="Look for C++ headers here."
    ),
    click.option(
        "--include",
        "includes",
        multiple=True,
        metavar="FILE",
        help="Read this header first, such as the host's tiling header.",
    ),
    click.option(
        "--tiling-key",
        type=click.IntRange(min=0),
        metavar="N",
        help="The key for which TILING_KEY_IS holds.",
    ),
)
_SPELLINGS = {
    "--cce-auto-sync=on": "--with-cce-auto-sync",
    "--cce-auto-sync=off": "--no-cce-auto-sync",
}

_Command = TypeVar("_Command", bound=Callable[..., None])


def build_options(command: _Command) -> _Command:
    for option in reversed((*_BUILD_OPTIONS, *_SOURCE_OPTIONS)):
        command = option(command)
    return command


def given_auto_sync(is_auto_sync_off: bool | None) -> bool | None:
    return None if is_auto_sync_off is None else not is_auto_sync_off


def named_values(
    ctx: click.Context, option: click.Parameter, texts: Sequence[str]
) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        name, _, value = text.partition("=")
        if not name or not value:
            raise click.BadParameter(f"write {option.metavar}, not '{text}'")
        pairs[name] = value
    return pairs


def operator_options(command: _Command) -> _Command:
    rows = (
        ("--attr", "attrs", "NAME=VALUE", "An attribute of the operator."),
        ("--dtype", "dtypes", "NAME=f16", "The type of one of its tensors."),
        ("--shape", "shapes", "NAME=37x1001", "The shape of one of its tensors."),
    )
    for flag, name, form, text in rows:
        option = click.option(
            flag, name, multiple=True, metavar=form, callback=named_values, help=text
        )
        command = option(command)
    return command


def alias_groups(ctx: click.Context, _: click.Parameter, texts: Sequence[str]) -> tuple[str, ...]:
    groups = [[name.strip().removeprefix("%") for name in text.split(",")] for text in texts]
    if not all(len(group) > 1 and all(group) for group in groups):
        raise click.BadParameter("name two or more arguments, as in --may-alias src,dst")
    return tuple(":".join(group) for group in groups)


class CompilerLikeCommand(click.Command):
    """Takes BiSheng's `=on` and `=off`, which click has no form for on a flag."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, respelt(args))


def respelt(args: list[str]) -> list[str]:
    return [_SPELLINGS.get(arg, arg) for arg in args]


def exit_with_status_of(ctx: click.Context, work: Callable[[], int]) -> None:
    # IR is many small objects that live long, so frequent collections only cost time.
    gc.set_threshold(100_000, 100)
    try:
        status = work()
    except click.ClickException:
        raise
    except KeyboardInterrupt:
        status = _INTERRUPTED
    except BrokenPipeError:
        give_up_standard_output()
        status = Status.UNHANDLED
    except Exception as error:
        click.echo(internal_error(error, "this call"), err=True)
        status = Status.INTERNAL
    # Otherwise the interpreter spends seconds on collecting a large kernel as it exits.
    gc.freeze()
    ctx.exit(int(status))
