"""The headers that a source reaches, with those that only its build would find.

The vendor's build copies every `op_kernel` folder side by side, each under its operator's name, and
includes are written for that tree. So a missing header is looked for by the end of its path.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ascendir.project.files import files_below, read_leniently, repository_of, shown
from ascendir.project.header_names import VENDOR_HEADER, is_system_header

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.MULTILINE)
_SUFFIXES = (".h", ".hpp", ".inc", ".cpp", ".cc")
_SHARED = frozenset(("common", "utils", "inc", "include"))
_STAGED_AWAY = re.compile(r"/op_kernel(?=/)|(?<=/common)/include/kernel(?=/)")
_LIBRARIES = ("catlass/include", "opbase/include/op_common", "opbase/pkg_inc/op_common")
"""What the builds fetch, into `third_party` or beside the repository."""
_OF_THE_HOST_TOOLKIT = re.compile(
    r"(acl|aclnn|graph|register|platform|exe_graph|op_common|toolchain|base|atvoss)/.*"
    r"|tiling/(platform/.*|tiling_api\.h)|log/log\.h|util/\w+\.h|[^./]+|std\w+\.h|(math|string|securec)\.h"
)
_OF_THE_COMPILER = re.compile(r"kernel_\w+\.h")


class Reached(NamedTuple):
    texts: dict[Path, str]
    """The source's first. A header counts whatever condition it is included under."""
    forwards: tuple[tuple[str, str], ...]
    """As in `SourceSettings`."""

    @property
    def text(self) -> str:
        return "\n".join(self.texts.values())


def kernel_headers(source: Path, folders: Sequence[str] = (), text: str | None = None) -> Reached:
    def find(name: str, includer: Path) -> Path | None:
        if VENDOR_HEADER.fullmatch(name) or is_system_header(name):
            return None
        root = repository_of(Path(os.path.abspath(source)))
        bases = (root / "third_party", root / "csrc/third_party", root.parent)
        fetched = (base / library / name for base in bases for library in _LIBRARIES)
        return _in_repository(name, includer, source) or next(filter(os.path.isfile, fetched), None)

    return _reached(source, folders, find, text)


def host_headers(source: Path) -> Reached:
    def find(name: str, includer: Path) -> Path | None:
        is_foreign = VENDOR_HEADER.fullmatch(name) or _OF_THE_HOST_TOOLKIT.fullmatch(name)
        return None if is_foreign else _in_repository(name, includer, source)

    return _reached(source, (), find)


def _reached(
    source: Path,
    folders: Sequence[str],
    find: Callable[[str, Path], Path | None],
    text: str | None = None,
) -> Reached:
    texts, forwards = dict[Path, str](), dict[str, Path | None]()
    for path in (pending := [Path(os.path.abspath(source))]):
        if path in texts:
            continue
        texts[path] = read_leniently(path) if texts or text is None else text
        for name in _INCLUDE.findall(texts[path]):
            plain = (os.path.join(folder, name) for folder in (path.parent, *folders))
            if (found := next(filter(os.path.isfile, plain), None)) is None:
                found = forwards[name] = forwards[name] if name in forwards else find(name, path)
            pending += [Path(os.path.abspath(found))] if found else []
    return Reached(texts, tuple((name, shown(path)) for name, path in forwards.items() if path))


@lru_cache(maxsize=2)
def headers_by_name(root: Path) -> dict[str, list[str]]:
    found = defaultdict[str, list[str]](list)
    for path in files_below(root, _SUFFIXES):
        found[os.path.basename(path)].append(path)
    return found


def _in_repository(name: str, includer: Path, source: Path) -> Path | None:
    """The nearest that fits. A bare name has to be the operator's own, a shared one, or unique."""
    root = repository_of(Path(os.path.abspath(source)))
    ending = "/" + re.sub(r"^(\.\./)+", "", os.path.normpath(name))
    namesakes = headers_by_name(root).get(os.path.basename(name), ())
    fitting = [
        p for p in namesakes if p.endswith(ending) or _STAGED_AWAY.sub("", p).endswith(ending)
    ]
    side = next((each for each in includer.parents if each.name in ("op_kernel", "op_host")), None)
    own = f"{side.parent if side else includer.parent}/"
    if ending.count("/") == 1 and (len(fitting) > 1 or _OF_THE_COMPILER.fullmatch(name)):
        fitting = [p for p in fitting if p.startswith(own) or _is_shared(Path(p), includer)]

    def distance(path: str) -> tuple[int, bool, bool, int]:
        common = len(Path(os.path.commonpath((path, includer))).parts)
        return -common, "/experimental/" in path, bool(side and side.name not in path), len(path)

    return Path(min(fitting, key=distance)) if fitting else None


def _is_shared(header: Path, includer: Path) -> bool:
    """Whether a folder for shared code leads to it from a folder above the includer."""
    below = header.relative_to(os.path.commonpath((header, includer))).parts
    return any(each in _SHARED or each.endswith(("_common", "_utils")) for each in below[:2])
