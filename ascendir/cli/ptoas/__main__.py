"""What the launcher runs, so that it needs nothing on its caller's path."""

from ascendir.cli.ptoas.main import main

main(prog_name="ascend-ptoas")
