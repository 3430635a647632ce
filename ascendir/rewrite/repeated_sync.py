"""Sync that the statements right beside it make needless, whatever the build and the caller."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendir.frontend.parse.nodes import Node
from ascendir.frontend.parse.tokens import scan
from ascendir.rewrite.deletions import Deleter
from ascendir.rewrite.edits import may_be_body
from ascendir.rewrite.written import Span, block_of, is_expanded

_CALL = re.compile(r"(?:AscendC::)?(SetFlag|WaitFlag|PipeBarrier)<(.+?)>\((.*)\);")
_ON_ALL_PIPES = "PIPE_ALL"


class _Step(NamedTuple):
    """A barrier, or a set with its wait right after it."""

    what: str
    spans: frozenset[Span]


def doubled_sync(
    spans: Collection[Span], deleter: Deleter, texts: Mapping[str, str]
) -> Iterator[Span]:
    """Those of the spans that stand beside a twin, or in a row with a barrier on all pipes."""
    blocks = (block_of(node) for span in spans for node in deleter.statements_of(span))
    # The instances of a template have the same rows.
    for block in {each.position: each for each in blocks if each}.values():
        for row in _rows(block, deleter, texts):
            for step in list(row):
                index = row.index(step)
                beside = (*row[max(index - 1, 0) : index], *row[index + 1 : index + 2])
                is_twin = any(each.what == step.what for each in beside)
                is_covered = any(each.what == _ON_ALL_PIPES for each in row if each != step)
                if (is_twin or is_covered) and all(each in spans for each in step.spans):
                    row.remove(step)
                    yield from step.spans


def _rows(block: Node, deleter: Deleter, texts: Mapping[str, str]) -> Iterator[list[_Step]]:
    calls: list[tuple[Span, re.Match[str]]] = []
    for node in block.children:
        span = deleter.span_of_sync(node)
        call = _as_written(node, span, texts) if span else None
        if calls and not (span and call and _are_adjacent(calls[-1][0], span, texts)):
            yield from _steps(calls)
            calls = []
        if span and call:
            calls.append((span, call))
    yield from _steps(calls)


def _as_written(node: Node, span: Span, texts: Mapping[str, str]) -> re.Match[str] | None:
    """A macro may stand for something else in another build, so its name is what counts."""
    text = texts[span.file]
    if is_expanded(node) or may_be_body(node, texts):
        return None
    return _CALL.fullmatch(_code(text[span.start : span.end]).replace("AscendC::", ""))


def _are_adjacent(first: Span, second: Span, texts: Mapping[str, str]) -> bool:
    return first.file == second.file and not _code(texts[first.file][first.end : second.start])


def _code(text: str) -> str:
    return "".join(piece for kind, piece, _ in scan(text, "") if kind not in ("space", "newline"))


def _steps(calls: Sequence[tuple[Span, re.Match[str]]]) -> Iterator[list[_Step]]:
    """A set or a wait that stands alone ends a row."""
    row, index = list[_Step](), 0
    while index < len(calls):
        (span, call), (next_span, following) = calls[index], calls[min(index + 1, len(calls) - 1)]
        if call[1] == "PipeBarrier":
            row.append(_Step(call[2], frozenset({span})))
        elif call[1] == "SetFlag" and following.groups() == ("WaitFlag", call[2], call[3]):
            row.append(_Step(f"flag {call[2]}", frozenset({span, next_span})))
            index += 1
        else:
            yield row
            row = []
        index += 1
    yield row
