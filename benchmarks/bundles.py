"""LLM4AscendC's model-written operators. Each is one file of Python strings, which is not run."""

import re
from pathlib import Path

_STRING = re.compile(r"^(\w+)\s*=\s*r?('''|\"\"\")(.*?)\2", re.MULTILINE | re.DOTALL)
_KERNEL = re.compile(r"__global__[^(]*?(\w+)\s*\(")


def strings_of(bundle: Path) -> dict[str, str]:
    return {match[1]: match[3] for match in _STRING.finditer(bundle.read_text("utf-8"))}


def as_operator(bundle: Path) -> Path:
    """Lays it out beside itself as its authors' build does, and returns the folder."""
    strings, folder = strings_of(bundle), bundle.with_suffix(".operator")
    name = _KERNEL.findall(strings["kernel_src"])[0]
    files = {
        f"op_kernel/{name}.cpp": "kernel_src",
        f"op_host/{name}.cpp": "host_operator_src",
        f"op_host/{name}_tiling.h": "host_tiling_src",
        "binding.cpp": "python_bind_src",
    }
    for file, string in files.items():
        if not (folder / file).exists():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(strings[string], "utf-8")
    return folder
