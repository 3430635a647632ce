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
    forwards: tuple[tuple[str, str], ...] = ()
    """The name of each header that only the build's tree of copies has, and its file."""
    tiling_struct: str | None = None
    """The one that the host registers for `GET_TILING_DATA`."""

    def overridden_by(self, given: "SourceSettings") -> "SourceSettings":
        """Without the entry and the arguments, which a run keeps elsewhere."""
        return SourceSettings(
            (*self.defines, *given.defines),
            (*given.include_dirs, *self.include_dirs),
            (*self.includes, *given.includes),
            tiling_key=self.tiling_key if given.tiling_key is None else given.tiling_key,
            forwards=given.forwards or self.forwards,
            tiling_struct=given.tiling_struct or self.tiling_struct,
        )
