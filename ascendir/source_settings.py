"""What a kernel's build tells the compiler, beside the source."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePath

COMPILED_SUFFIXES = (".cpp", ".cc", ".cxx", ".cce", ".asc")
SUFFIXES = (*COMPILED_SUFFIXES, ".h", ".hpp")


def is_source(filename: str) -> bool:
    """Whether the file is Ascend C, and not IR."""
    return PurePath(filename).suffix.lower() in SUFFIXES


@dataclass(frozen=True)
class SourceSettings:
    defines: tuple[str, ...] = ()
    """Each `NAME` or `NAME=VALUE`."""
    include_dirs: tuple[str, ...] = ()
    includes: tuple[str, ...] = ()
    """Headers that are read before the source."""
    entry: tuple[str, ...] = ()
    """Each `name` or `name<arguments>`."""
    tiling_key: int | None = None
    args: Mapping[str, int | float] = field(default_factory=dict[str, int | float])
    """The known values of scalar arguments and tiling fields."""
