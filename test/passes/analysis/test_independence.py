"""One kernel's analysis must leave nothing behind that changes the next one's."""

import subprocess
import sys
from pathlib import Path

from ascendir.passes.transforms.auto_sync import AutoSyncPass
from ascendir.text import parse_module, print_module

EXAMPLE = Path(__file__).parents[3] / "examples/double_buffer.pto"


def synchronized(text):
    module = parse_module(text, "kernel")
    AutoSyncPass().run(module)
    return print_module(module)


def test_result_does_not_depend_on_the_kernels_before_it():
    text = EXAMPLE.read_text()
    # With more arguments, the serial numbers of the example's values go to values of other kinds.
    for count in range(1, 4):
        extra = "".join(f", %m{number}: index" for number in range(count))
        other = text.replace("%n: index", f"%n: index{extra}").replace("to %n", f"to %m{count - 1}")
        synchronized(other)
        synchronized(other.replace("remui %i", "remui %m0"))
    command = [Path(sys.executable).with_name("ascend-opt"), "--auto-sync", EXAMPLE]
    assert synchronized(text) == subprocess.check_output(command, text=True)
