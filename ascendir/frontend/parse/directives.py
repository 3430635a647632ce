"""A file's directives as they are written, with the code that the preprocessor may skip."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial

from ascendir.dialects.location import Position
from ascendir.frontend.parse import libclang
from ascendir.frontend.parse.isolation import ChildDied, in_child
from ascendir.frontend.parse.tokens import logical_lines

_OPENING = ("if", "ifdef", "ifndef")
_ENDS_STATEMENT = (";", "{", "}")


@dataclass(eq=False)
class Region:
    """From an `#if`, `#elif` or `#else` to the next directive of its group."""

    position: Position
    condition: Sequence[str]
    """As after an `#if`. An `#else` has `1`."""
    earlier: Sequence["Region"]
    """Those of its group that come before it."""
    outer: "Region | None"
    last_line: int = 0
    has_code: bool = False
    has_definitions: bool = False
    """Whether it defines a macro or includes a file of the project."""
    has_error: bool = False

    @property
    def conditions(self) -> Iterator[Sequence[str]]:
        """All that have a say in whether it is read."""
        yield from (each.condition for each in (*self.earlier, self))
        yield from self.outer.conditions if self.outer else ()


@dataclass
class Directives:
    regions: list[Region] = field(default_factory=list[Region])
    defined: set[str] = field(default_factory=set[str])
    defaults: dict[str, str] = field(default_factory=dict[str, str])
    """The values of the macros that it defines only after testing them, as `-D` may come first."""
    bodies: dict[str, set[str]] = field(default_factory=dict[str, set[str]])
    """The words of each macro in any of its definitions, without its parameters."""
    removals: list[tuple[str, Position]] = field(default_factory=list[tuple[str, Position]])
    """The macro of each `#undef`, and its place."""
    used: set[str] = field(default_factory=set[str])
    """The names in its code and in the bodies of its macros."""
    in_brackets: set[str] = field(default_factory=set[str])
    """The names that may be a template's argument, other than a cast's."""
    after_open_ends: set[Position] = field(default_factory=set[Position])
    """Where code follows a conditional group that may end within a statement, as in `if (c)`."""
    turns: list[tuple[int, str]] = field(default_factory=list[tuple[int, str]])
    """The line and the name of each conditional directive."""

    def is_balanced(self, first_line: int, last_line: int) -> bool:
        """Whether every build reads both of these lines or neither."""
        depth = 0
        for line, name in self.turns[bisect_left(self.turns, (first_line, "")) :]:
            if line > last_line or (depth == 0 and name not in _OPENING):
                return line > last_line and depth == 0
            depth += (name in _OPENING) - (name == "endif")
        return depth == 0


@lru_cache(maxsize=256)
def directives_of(text: str, file: str) -> Directives:
    found, region = Directives(), None
    last, is_open = ";", False
    lasts: list[tuple[str, bool]] = []  # For each open group: `last` before it, and `is_open`.
    for words, position, has_parameters in logical_lines(text, file):
        if words[0] != "#":
            _note_names(words, found)
            found.after_open_ends |= {position} if is_open else set()
            last, is_open = words[-1], False
            if region:
                region.has_code = True
            continue
        name, rest = words[1] if words[1:] else "", words[2:]
        if name in _OPENING:
            lasts.append((last, is_open))
            region = Region(position, _condition(name, rest), (), region)
            found.regions.append(region)
        elif name in ("elif", "else", "endif") and region:
            region.last_line, (before, was_open) = position.line, lasts.pop()
            is_open |= was_open or (region.has_code and last not in _ENDS_STATEMENT)
            if name == "endif":
                region = region.outer
            else:
                lasts.append((before, is_open))
                last, is_open, earlier = before, False, (*region.earlier, region)
                region = Region(position, rest if name == "elif" else ["1"], earlier, region.outer)
                found.regions.append(region)
        else:
            _note_definition(name, rest, region, found)
            if name == "define" and rest:
                parameters = rest[1 : [*rest, ")"].index(")")] if has_parameters else ()
                found.bodies.setdefault(rest[0], set()).update({*rest[1:]} - {*parameters})
            elif name == "undef" and rest:
                found.removals.append((rest[0], position))
            continue
        found.turns.append((position.line, name))
    return found


@lru_cache(maxsize=256)
def is_true(condition: str) -> bool:
    """Whether an `#if` with it is taken where no macro is defined. An invalid one is not."""
    try:
        return in_child(partial(_is_taken, condition))
    except ChildDied:
        return False


def _is_taken(condition: str) -> bool:
    text = f"#if {condition}\n#endif\n".encode(errors="surrogateescape")
    unit = libclang.parse("condition.cpp", ["-xc++", "-undef", "-w"], [("condition.cpp", text)])
    return unit is not None and not libclang.skipped_ranges(unit)


def _condition(name: str, words: Sequence[str]) -> Sequence[str]:
    return {"ifdef": ["defined", *words], "ifndef": ["!", "defined", *words]}.get(name, words)


def _note_definition(
    name: str, words: Sequence[str], region: Region | None, found: Directives
) -> None:
    if name == "define" and words:
        macro, body = words[0], words[1:]
        _note_names(body, found)
        found.defined.add(macro)
        if region and body and any(macro in each for each in region.conditions):
            found.defaults[macro] = "".join(body)
    if region and name == "error":
        region.has_error = True
    is_own_header = name == "include" and words and words[0].startswith('"')
    if region and (is_own_header or name in ("define", "undef")):
        region.has_definitions = True


def _note_names(words: Sequence[str], found: Directives) -> None:
    found.used.update(word for word in words if word.isidentifier())
    padded = ["", "", *words, ""]
    for first, before, word, after in zip(padded, padded[1:], words, padded[3:], strict=False):
        if before in ("<", ",") and after in (">", ">>", ",") and not first.endswith("_cast"):
            found.in_brackets.add(word)
