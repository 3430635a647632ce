"""The host's headers with the tiling structs that the build would generate for a kernel."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ascendir.comments import without_comments
from ascendir.project.files import read_leniently
from ascendir.project.includes import host_headers
from ascendir.project.layout import OperatorFolder, is_for

_DEFINED = re.compile(r"\bBEGIN_TILING_DATA_DEF\s*\(\s*(\w+)")
_REGISTERED = re.compile(r"\bREGISTER_TILING_DATA_CLASS\s*\(\s*(\w+)\s*,\s*(?:\w+::)*(\w+)")
_DECLARED = re.compile(r"\b(?:struct|class|using)\s+(?:alignas\(\w+\)\s*)?(\w+)\s*[{:=]")


class TilingHeaders(NamedTuple):
    files: list[Path]
    default: str | None
    """The struct that is registered under the operator's plain name."""


def tiling_headers(
    folder: OperatorFolder, names: Sequence[str], chip: str, kernel: str
) -> TilingHeaders:
    """`names` are what the operator may be called, and `kernel` is all the text that it reaches."""
    words = set(re.findall(r"\w+", kernel))
    own = {*_DEFINED.findall(kernel), *_DECLARED.findall(kernel)}
    needs_default = "GET_TILING_DATA" in words and "REGISTER_TILING_DEFAULT" not in words
    texts = {each: read_leniently(each) for each in folder.host_files}
    for is_wide in (False, True):
        if is_wide:
            sources = {
                *folder.host_files,
                *(p for n in names for p in folder.host_sources(n, chip).tiling),
            }
            texts |= {
                p: text for each in sorted(sources) for p, text in host_headers(each).texts.items()
            }
        ordered = sorted(texts, key=lambda each: is_for(each, chip))
        code = {p: without_comments(texts[p]) for p in ordered if "TILING_DATA_" in texts[p]}
        homes = {struct: path for path, text in code.items() for struct in _DEFINED.findall(text)}
        registered = dict(pair for text in code.values() for pair in _REGISTERED.findall(text))
        default = next((registered[each] for each in names if each in registered), None)
        if default is None and len(set(registered.values()) or homes) == 1:
            default = next(iter(registered.values() or homes))
        wanted = [each for each in homes if each in words or (needs_default and each == default)]
        is_open = any(
            re.fullmatch(r"[A-Z]\w*TilingData\w*", w) and w not in homes for w in words - own
        )
        if not is_open and (default in homes or not needs_default):
            break
    files = [
        homes[each] for each in sorted(wanted, key=lambda each: each != default) if each not in own
    ]
    return TilingHeaders(list(dict.fromkeys(files)), default if needs_default else None)
