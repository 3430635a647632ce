"""Which of a source's headers serve other files too, whose kernels are not checked."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import islice
from pathlib import Path

from ascendir.project.cmake import read_leniently
from ascendir.source_settings import SUFFIXES

_INCLUDE = re.compile(r'#[ \t]*include[ \t]*["<]([^">\n]+)[">]')
_CXX = (*SUFFIXES, ".hpp", ".cxx", ".cce", ".inc", ".inl")
_MAX_FILES = 100_000


class SharedHeaders:
    """It searches the source's repository, or else its operator's folder."""

    def __init__(self, path: str, texts: Mapping[str, str]) -> None:
        self._source = Path(os.path.realpath(path))
        self._texts = {Path(os.path.realpath(file)): text for file, text in texts.items()}
        folders = self._source.parents
        repositories = (each for each in folders if os.path.exists(each / ".git"))
        operators = (each.parent for each in folders if each.name == "op_kernel")
        self._root = next(repositories, None) or next(operators, self._source.parent)

    def doubt(self, file: str) -> str | None:
        """Why other kernels may run the code of this file."""
        path = Path(os.path.realpath(file))
        if path == self._source and path.suffix != ".h":
            return None
        if not path.is_relative_to(self._root):
            return f"'{file}' lies outside the project, so other files may include it"
        if self._users is None:
            return f"there are too many files to find those that include '{file}'"
        user = self._users.get(path)
        return user and f"'{os.path.relpath(user)}' includes '{file}' too"

    @cached_property
    def _users(self) -> dict[Path, Path] | None:
        """For each header, another file that includes it, if only through a header of ours."""
        files = list(islice(self._files(), _MAX_FILES))
        if len(files) == _MAX_FILES:
            return None
        users: dict[Path, Path] = {}
        pending = [
            (each, each) for each in files if each.suffix in _CXX and each not in self._texts
        ]
        for file, user in pending:
            for header in self._included_by(file):
                if header not in users and not (header == self._source and header.suffix != ".h"):
                    users[header] = user
                    pending.append((header, user))
        return users

    def _files(self) -> Iterator[Path]:
        for folder, folders, names in os.walk(self._root):
            folders[:] = sorted(each for each in folders if not each.startswith("."))
            yield from (Path(folder, name) for name in sorted(names))

    def _included_by(self, file: Path) -> Iterator[Path]:
        for written in _INCLUDE.findall(self._texts.get(file) or read_leniently(file)):
            tail = re.sub(r"^(\.\.?/)+", "", written)
            # With an unknown -I, any header whose path ends like this may be meant.
            if alike := [each for each in self._texts if str(each).endswith(f"/{tail}")]:
                beside = Path(os.path.realpath(file.parent / written))
                yield from (each for each in alike if each == beside or not beside.is_file())
