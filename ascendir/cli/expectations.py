"""`--verify-diagnostics`: compares findings with MLIR's `expected-error` comments and their kin."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ascendir.dialects.location import Position
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Status, invalid_input
from ascendir.text import read_text

_COMMENT = re.compile(
    r"expected-(?P<kind>error|warning|note|remark)(?P<is_pattern>-re)? *+"
    r"(?:@(?P<place>[+-]\d{1,9}|above|below|unknown))? *+\{\{(?P<text>.*)\}\}\s*$"
)
_POSIX_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": r" \t",
    "digit": "0-9",
    "lower": "a-z",
    "space": r"\s",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}
_ALWAYS_CHECKED = ("error", "warning")

_Line = tuple[str, int] | None


class _Expected(NamedTuple):
    kind: str
    line: _Line
    text: str
    pattern: re.Pattern[str]
    comment: Position


class _Said(NamedTuple):
    """A finding or one of its notes."""

    kind: str
    text: str
    position: Position | None


def unmet_expectations(findings: Sequence[Finding], known: Mapping[str, str]) -> list[Finding]:
    """An error for each finding that no comment expects, and for each comment that is not met.

    `known` holds the texts of the input and, if it could be loaded, of its headers.
    """
    if bugs := [each for each in findings if each.status is Status.INTERNAL]:
        return bugs
    said = [each for finding in findings for each in _parts(finding)]
    texts = dict(known)
    for header in dict.fromkeys(each.position.file for each in said if each.position):
        with suppress(FindingsError):  # Such as the place of a built-in macro.
            texts[header] = known.get(header) or read_text(header, is_header=True)
    try:
        expected = [each for file in texts for each in _expected_in(file, texts[file])]
    except FindingsError as error:
        return list(error.findings)
    checked = {*_ALWAYS_CHECKED, *(each.kind for each in expected)}
    unmet, errors = dict.fromkeys(expected), list[Finding]()
    for each in said:
        matches = [one for one in expected if _fits(one, each)]
        if fresh := [one for one in matches if one in unmet]:
            del unmet[fresh[0]]
        if not matches and each.kind in checked:
            message = f"unexpected {each.kind}: {each.text}"
            errors.append(Finding(Code.EXPECTATION, message, each.position))
    for one in unmet:
        message = f'expected {one.kind} "{one.text}" was not produced'
        errors.append(Finding(Code.EXPECTATION, message, one.comment))
    return errors


def _parts(finding: Finding) -> Iterator[_Said]:
    yield _Said(finding.severity, f"{finding.message} [{finding.code}]", finding.position)
    for note in finding.notes:
        yield _Said("note", note.message, note.position or finding.position)


def _fits(expected: _Expected, said: _Said) -> bool:
    line = said.position and (said.position.file, said.position.line)
    is_placed = (expected.kind, expected.line) == (said.kind, line)
    return is_placed and expected.pattern.search(said.text) is not None


def _expected_in(file: str, text: str) -> Iterator[_Expected]:
    lines = enumerate(text.split("\n"), 1)
    comments = {number: match for number, line in lines if (match := _COMMENT.search(line))}
    for number, match in comments.items():
        place, target = match["place"], number
        if place in ("above", "below"):
            while target in comments:
                target += 1 if place == "below" else -1
        elif place not in (None, "unknown"):
            target += int(place)
        position = Position(file, number, match.start() + 1)
        pattern = _pattern(match["text"], bool(match["is_pattern"]), position)
        line = None if place == "unknown" else (file, target)
        yield _Expected(match["kind"], line, match["text"], pattern, position)


def _pattern(text: str, has_regexes: bool, position: Position) -> re.Pattern[str]:
    parts = re.split(r"\{\{(.*?\}*)\}\}", text) if has_regexes else [text]
    if has_regexes and "{{" in parts[-1]:
        raise invalid_input("this regular expression has no closing '}}'", position)
    parts[::2] = map(re.escape, parts[::2])
    parts[1::2] = (f"(?:{_without_posix_classes(regex)})" for regex in parts[1::2])
    try:
        return re.compile("".join(parts))
    except (re.error, OverflowError, RecursionError) as error:
        raise invalid_input(f"this is no regular expression: {error}", position) from None


def _without_posix_classes(regex: str) -> str:
    return re.sub(r"\[:(\w+):\]", lambda match: _POSIX_CLASSES.get(match[1], match[0]), regex)
