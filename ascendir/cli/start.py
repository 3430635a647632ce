"""The commands' entry points. They import late, so that Ctrl-C is quiet from the first moment."""

import signal
from importlib import import_module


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
    command = import_module(f"ascendir.cli.{module}").main
    signal.signal(signal.SIGINT, handler)
    command()
