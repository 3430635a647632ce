"""Has clang find a header under a name that only the build's own tree of copies would resolve."""

from collections.abc import Sequence

from ascendir.frontend.parse.tree import BUILT_IN

_FOLDER = f"{BUILT_IN}{'_/' * 8}"
"""So deep that the `..` in a name stay within ours."""


def forwarding(forwards: Sequence[tuple[str, str]]) -> tuple[dict[str, str], list[str]]:
    """From each name and its file, to the headers to make up and the flags that find them."""
    if not forwards:
        return {}, []
    texts = {f"{_FOLDER}{name}": f'#include "{file}"\n' for name, file in forwards if name != file}
    # A folder exists for clang once a file lies in it. `-I.` finds the files under relative paths.
    return {f"{_FOLDER}.h": "", **texts}, [f"-I{_FOLDER.rstrip('/')}", "-I."]
