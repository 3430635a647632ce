import os
import sysconfig
from pathlib import Path

import lit.formats

root = Path(__file__).parent
config.name = "ascendir"
config.test_format = lit.formats.ShTest()
config.suffixes = [".pto", ".mlir"]
config.excludes = ["build", ".venv", "Inputs"]
config.test_source_root = str(root)
config.test_exec_root = str(root / "build" / "lit")
config.environment["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
config.environment["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
# `%exits 2 COMMAND` passes only if the command ends with that status.
config.substitutions.append(("%exits", """sh -c '"$@"; test $? -eq "$0"'"""))
