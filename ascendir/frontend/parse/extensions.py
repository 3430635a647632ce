"""Takes what is not standard C++ out of the tokens, and keeps what it said."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ascendir.frontend.parse.tokens import Token, partners, spell, split_arguments

LAUNCH = "launch"
"""The mark on the `(` that followed `<<<...>>>`."""
PACKED = "packed"
MIX = "__mix__"
"""Begins the mark that holds a kernel's ratio, as in `__mix__(1,2)`."""

_REMOVED_MARKS = {
    "__global__": "global",
    "__aicore__": "aicore",
    "__host_aicore__": "aicore",
    "__vector__": "vector",
    "__cube__": "cube",
    "__forceinline__": "inline",
    "__inline__": "inline",
    "__inline": "inline",
}
_QUALIFIERS = """__gm__ __ubuf__ __cbuf__ __ca__ __cb__ __cc__ __fbuf__ __local_mem__ __restrict__
    __restrict __host__ __device__ __noinline__ __simd_vf__ __simd_callee__ __simt_vf__
    __simt_callee__ __tiling_data_ptr__ __kfc_workspace__ __BLOCK_LOCAL__ __block_local__""".split()
_WITH_ARGUMENTS = """__attribute__ __mix__ _Pragma __launch_bounds__ __schedmode__ __inout_pipe__
    alignas __in_pipe__ __out_pipe__ ASCENDC_TPL_ARGS_DECL ASCENDC_TPL_SEL""".split()
_REMOVED = frozenset((*_REMOVED_MARKS, *_QUALIFIERS, *_WITH_ARGUMENTS))
_ALTERNATIVES = {"and": "&&", "or": "||", "not": "!"}
_PACK = re.compile(r"pack\((?:(push|pop)|(push,)?(0|1|2|4|8|16|))\)")


@dataclass
class Standard:
    tokens: list[Token] = field(default_factory=list[Token])
    selections: list[Sequence[Token]] = field(default_factory=list[Sequence[Token]])
    """The arguments of each `ASCENDC_TPL_SEL`."""
    selection_parameters: list[Sequence[Token]] = field(default_factory=list[Sequence[Token]])
    """The arguments of each `ASCENDC_TPL_ARGS_DECL`."""


def remove_extensions(tokens: Sequence[Token]) -> Standard:
    result = Standard()
    words = [token.text for token in tokens]
    closing = partners(words)
    marks: set[str] = set()
    lead: Token | None = None
    layout: list[str] = []
    packs: list[int | None] = [0]
    index = 0
    while index < len(tokens):
        token, word, last = tokens[index], words[index], index
        if word in ("#", "_Pragma") and (pragma := _pack_pragma(words, index, closing)):
            _follow(pragma[0], packs)
            index = pragma[1]
            continue
        if word in _REMOVED:
            if word in _WITH_ARGUMENTS:
                last = closing.get(index + 1, index)
            if word in _REMOVED_MARKS:
                marks.add(_REMOVED_MARKS[word])
            elif word == "__mix__":
                marks.add(MIX + spell(tokens[index + 1 : last + 1]).replace(" ", ""))
            elif word == "ASCENDC_TPL_SEL":
                result.selections.append(tokens[index + 2 : last])
            elif word == "ASCENDC_TPL_ARGS_DECL":
                result.selection_parameters.append(tokens[index + 2 : last])
        elif word == "[" and words[index + 1 : index + 2] == ["["] and index in closing:
            last = closing[index]
        elif word == "<<<":
            last = _end_of_launch(words, index, closing)
            marks.add(LAUNCH)
        else:
            if word in ("inline", "constexpr"):
                marks.add("inline")
            token.text, token.lead, lead = _ALTERNATIVES.get(word, word), lead, None
            token.layout, token.pack, layout = tuple(layout), packs[-1], []
            if marks and word not in ("extern", '"C"'):
                token.marks, marks = frozenset(marks), set()
            result.tokens.append(token)
            index += 1
            continue
        if "always_inline" in words[index:last]:
            marks.add("inline")
        layout += _layout_of(tokens[index : last + 1])
        lead = lead or token
        index = last + 1
    return result


def _pack_pragma(
    words: Sequence[str], start: int, closing: dict[int, int]
) -> tuple[str, int] | None:
    """Its text from `pack` on, and the index after it."""
    if words[start + 1 : start + 3] == ["pragma", "pack"]:
        end = closing.get(start + 3, start + 2) + 1
        return "".join(words[start + 2 : end]), end
    text = "".join(words[start + 2 : start + 3]).strip('"').replace(" ", "")
    return (text, start + 4) if words[start] == "_Pragma" and text.startswith("pack") else None


def _follow(pragma: str, packs: list[int | None]) -> None:
    """The last of `packs` is in force."""
    match = _PACK.fullmatch(pragma)
    if pragma.startswith("pack(push"):
        packs.append(packs[-1])
    if match is None:
        # A `pop` to a label may undo any number of pushes.
        packs[0 if "pop" in pragma else -1 :] = [None]
    elif match[1] is None:
        packs[-1] = int(match[3] or 0)
    elif match[1] == "pop" and len(packs) > 1:
        packs.pop()


def _layout_of(removed: Sequence[Token]) -> Iterator[str]:
    if removed[0].text == "alignas":
        yield spell(removed[2:-1])
    elif removed[0].text in ("__attribute__", "["):
        for each in split_arguments(removed[2:-2] if removed[0].text == "[" else removed[3:-2]):
            name, *arguments = each[2:] if each[0].text == "gnu" and each[2:] else each
            if name.text.strip("_") == "packed":
                yield PACKED
            elif name.text.strip("_") == "aligned":
                yield spell(arguments[1:-1])


def _end_of_launch(words: Sequence[str], start: int, closing: dict[int, int]) -> int:
    index = start
    while index < len(words) and words[index] != ";":
        if words[index : index + 3] == [">>", ">", "("]:
            return index + 1
        index = closing.get(index, index) + 1
    return start
