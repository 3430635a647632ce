"""The commands' entry points. They import late, so that Ctrl-C is quiet from the first moment."""

import gc
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module


def check() -> None:
    _start("check")


def opt() -> None:
    _start("opt")


def run() -> None:
    _start("run")


def ptoas() -> None:
    _start("ptoas.main")


def _start(module: str) -> None:
    # Nothing is written yet, so the signal may simply end the process. An exception would surface
    # as another one from within some imports. A caller may have had the signal ignored.
    handler = signal.getsignal(signal.SIGINT)
    if handler is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.disable()  # Imports leave no garbage, and collecting takes a tenth of their time.
    command = import_module(f"ascendir.cli.{module}").main
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGINT, handler)
    # Python makes a closed stream None. One that fails on use is reported like any other.
    sys.stdin = sys.stdin or open(os.open(os.devnull, os.O_WRONLY))
    sys.stdout = sys.stdout or open(os.open(os.devnull, os.O_RDONLY), "w")
    try:
        command()
    except OSError as error:
        with suppress(OSError):
            print(f"error: cannot use a standard stream: {error.strerror}", file=sys.stderr)
        os._exit(2)  # At a usual exit Python would flush the stream, and fail again.
