"""What the vendor's build generates for `GET_TILING_DATA`, ahead of the kernel's source."""

import re
from collections.abc import Mapping

from ascendir.frontend.parse.ctypes import ClassType
from ascendir.frontend.parse.nodes import CLASSES
from ascendir.frontend.parse.tree import Tree

DEFAULT_TILING = "__DefaultTiling"
_REGISTRATION = "registers the tiling "
"""How our `REGISTER_TILING_DEFAULT` begins its message."""


def tiling_declarations(tree: Tree, texts: Mapping[str, str], named: str | None) -> str:
    """C++ that names the default struct, and brings the host's into the global namespace."""
    messages = (each.message for each in tree.diagnostics)
    registered = {each.removeprefix(_REGISTRATION) for each in messages if _REGISTRATION in each}
    has_hosts = any("BEGIN_TILING_DATA_DEF" in text for text in texts.values())
    classes = [each for each in tree.declarations if has_hosts and each.kind in CLASSES]
    hosts = {each.type: each for each in classes if "host tiling" in each.marks}
    taken = {each.name for each in classes if each.qualified_name == each.name}
    lines: list[str] = []
    for host in hosts.values():
        space = host.qualified_name.rpartition("::")[0]
        if re.fullmatch(r"\w+(::\w+)*", space) and host.name not in taken:
            lines.append(f"namespace {space} {{ struct {host.name}; }} using {space}::{host.name};")
            taken.add(host.name)
    parts = {f.type for each in hosts if isinstance(each, ClassType) for f in each.fields}
    outermost = {f"::{each.qualified_name}" for kind, each in hosts.items() if kind not in parts}
    outermost = {f"::{e.qualified_name}" for e in hosts.values() if e.name == named} or outermost
    # With several registrations, each one declares the name for its own function.
    if len(candidates := registered or outermost) == 1:
        lines += [f"#define {DEFAULT_TILING} {candidates.pop()}", "#define __HAS_DEFAULT_TILING"]
    return "\n".join(lines)
