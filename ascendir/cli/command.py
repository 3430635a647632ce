"""What the commands share: options, exit statuses, and ending without a traceback."""

import gc
import os
import sys
from collections.abc import Callable

import click

from ascendir.cli.jobs import internal_error
from ascendir.dialects.target import CHIPS
from ascendir.passes.diagnostics import Status

_INTERRUPTED = 130

SETTINGS = {"help_option_names": ["-h", "--help"]}

target_option = click.option(
    "--target",
    type=click.Choice(list(CHIPS)),
    help="The chip. By default the module's, or else a3.",
)


def exit_with_status_of(ctx: click.Context, work: Callable[[], Status]) -> None:
    # IR is many small objects that live long, so frequent collections only cost time.
    gc.set_threshold(100_000)
    try:
        status = work()
    except click.ClickException:
        raise
    except KeyboardInterrupt:
        status = _INTERRUPTED
    except BrokenPipeError:
        # The reader has left. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = Status.UNHANDLED
    except Exception as error:
        click.echo(internal_error(error, "this call"), err=True)
        status = Status.INTERNAL
    ctx.exit(int(status))
