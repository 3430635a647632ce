"""Whose fault an error of clang's is: ours if the vendor's compiler has what our headers lack."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from difflib import get_close_matches
from functools import cache, cached_property
from pathlib import Path

from ascendir.dialects.location import Position
from ascendir.frontend.parse.nodes import CLASSES, Node
from ascendir.frontend.parse.tree import Diagnostic, Tree
from ascendir.passes.diagnostics import Code, Finding, Note

_UNDECLARED = re.compile(
    r"(?:use of undeclared identifier|unknown type name|no template named) '(\w+)'$"
)
_NOT_IN_SCOPE = re.compile(
    r"no (?:member|type|template) named '(\w+)' in "
    r"(?:namespace '(?P<namespace>[^']*)'|'(?P<type>.*)'|the global namespace)"
)
_NO_OVERLOAD = re.compile(
    r"(?:no matching (?:member )?function for call to|no matching constructor for initialization of"
    r"|no matching conversion .* to|too many template arguments for \w+ template)"
    r" '(?:const )?(?:\w+::)*([\w ()\[\]]+)"
)
_IN_UB, _PLAIN = r"'[^']*(?:__ubuf__|address_space\(1\))[^']*'", r"'(?![^']*__\w+__)[^']*\*'"
_DROPS_UB = re.compile(rf"{_IN_UB} to {_PLAIN}|{_PLAIN} with an [lr]value of type {_IN_UB}")
_HCCL = re.compile(r"(?i:hccl)|^Mc2")
_ARGUMENTS = re.compile(r"<[^<>]*>")
_GLOBAL, _NAMESPACES = "global", "namespaces"
_MAX_SHOWN = 40
_MAX_LENGTH = 300
_LEAST_LIKENESS = 0.85
_FOLLOWS = re.compile("constant expression|in instantiation of|while substituting")


@cache
def vendor_names() -> dict[str, frozenset[str]]:
    """By scope."""
    text = Path(__file__).with_name("vendor_names.txt").read_text("utf-8")
    entries = re.findall(r"^(\w+):(.*(?:\n .*)*)", text, re.MULTILINE)
    return {scope: frozenset(names.split()) for scope, names in entries}


@cache
def _free_names() -> frozenset[str]:
    return vendor_names()[_GLOBAL] | vendor_names()[_NAMESPACES]


def _is_vendors(name: str) -> bool:
    return name in _free_names()


@cache
def _nearest(name: str, names: frozenset[str]) -> str | None:
    return next(iter(get_close_matches(name, names, 1, _LEAST_LIKENESS)), None)


def without_arguments(name: str) -> str:
    while (bare := _ARGUMENTS.sub("", name)) != name:
        name = bare
    return name


def _class_name(kind: str) -> str:
    return re.split("[ :]", without_arguments(kind.partition("'")[0]))[-1]


def _short(message: str) -> str:
    """The name of a template's instance can fill a screen."""
    half = _MAX_LENGTH // 2
    return message if len(message) <= _MAX_LENGTH else f"{message[:half]} ... {message[-half:]}"


def _is_in_plain_body(nodes: Iterable[Node], position: Position) -> bool:
    """Whether it is in a function that no type or constant can depend on."""
    holder = next((each for each in nodes if each.contains(position)), None)
    if holder is None or holder.body is None:
        return holder is not None and _is_in_plain_body(holder.children, position)
    header = holder.tree.text(holder.position, holder.body.position)
    return holder.body.contains(position) and not re.search(r"\b(constexpr|auto)\b", header)


class Blame:
    def __init__(
        self, tree: Tree, errors: Iterable[Diagnostic], missing_headers: Mapping[str, Position]
    ) -> None:
        self._tree, self._all, self._missing_headers = tree, errors, missing_headers
        self._known: dict[Diagnostic, Finding] = {}

    def findings(self, errors: Iterable[Diagnostic]) -> list[Finding]:
        """Beside a gap, only those faults of the author's that cannot follow from it."""
        found = {error: self._finding(error) for error in errors}
        gaps = [each for each in found.values() if each.code is Code.UNSUPPORTED]
        if not gaps and any(_FOLLOWS.search(f"{e.message} {e.notes}") for e in found):
            gaps = self._gaps_in_declarations
        faults = [
            (error, each)
            for error, each in found.items()
            if each.code is not Code.UNSUPPORTED and (not gaps or self._is_invented_call(error))
        ]
        shown = list({each: error for error, each in faults}.items())[:_MAX_SHOWN]
        return [*dict.fromkeys(gaps), *(self._with_spelling(*each) for each in shown)]

    def _with_spelling(self, finding: Finding, error: Diagnostic) -> Finding:
        """Only for those that are shown, since the search is slow."""
        if match := _UNDECLARED.match(error.message):
            owner = None
        elif match := _NOT_IN_SCOPE.match(error.message):
            owner = match["type"]
        else:
            return finding
        meant = _nearest(match[1], self._vendors_members(owner) if owner else _free_names())
        if meant in (None, match[1]):
            return finding
        return replace(finding, notes=(Note(f"did you mean '{meant}'?"), *finding.notes))

    @cached_property
    def _gaps_in_declarations(self) -> list[Finding]:
        """Any template or constant may fail for one of these. Those in `std` are host code's."""
        found = (self._finding(e) for e in self._all if "namespace 'std'" not in e.message)
        return [
            each
            for each in found
            if each.code is Code.UNSUPPORTED
            and each.position
            and not Tree.is_built_in(each.position.file)
            and not _is_in_plain_body(self._tree.declarations, each.position)
        ]

    def _finding(self, error: Diagnostic) -> Finding:
        if error not in self._known:
            places = (error.position, *(position for _, position in error.notes))
            position = next((p for p in places if not Tree.is_built_in(p.file)), error.position)
            self._known[error] = self._gap(error, position) or self._fault(error, position)
        return self._known[error]

    def _gap(self, error: Diagnostic, position: Position) -> Finding | None:
        hint = "the vendor's compiler may well take it; use another call or form"
        is_ours = any(Tree.is_built_in(at.file) for m, at in error.notes if "macro" not in m)
        if is_ours and (call := _NO_OVERLOAD.match(error.message)):
            message = f"this form of {call[1].strip()} is not modelled"
        elif any(_DROPS_UB.search(text) for text in (error.message, *(m for m, _ in error.notes))):
            message = "a pointer to UB that is not declared __ubuf__ is not modelled"
            hint = "only a SIMT build takes it; add __ubuf__ to the pointer's type"
        elif (name := self._lacking(error.message)) and _HCCL.search(name):
            message = "Hccl is not modelled"
            hint = f"'{name}' belongs to it: Ascendir follows one chip, and none of its peers"
        elif name:
            message = f"'{name}' is not modelled"
        elif Tree.is_built_in(error.position.file) and not self._is_about_authors_class(error):
            message = f"this use of the API is not modelled: {_short(error.message)}"
        else:
            return None
        return Finding(Code.UNSUPPORTED, message, position, (Note(hint),))

    def _is_about_authors_class(self, error: Diagnostic) -> bool:
        """It lacks a member that the API calls for."""
        match = _NOT_IN_SCOPE.match(error.message)
        return bool(match and match["type"] and _class_name(match["type"]) in self._bases)

    def _lacking(self, message: str) -> str | None:
        """The name that clang did not find, if the vendor has it in that scope."""
        if match := _UNDECLARED.match(message):
            is_real = _is_vendors(match[1]) and not self._namespace_to_name(match[1])
        elif not (match := _NOT_IN_SCOPE.match(message)):
            return None
        elif match["type"]:
            is_real = match[1] in self._vendors_members(match["type"])
        else:
            is_real = _is_vendors(match[1]) or "std" in (match["namespace"] or "").lower().split(
                ":"
            )
        return match[1] if is_real else None

    def _namespace_to_name(self, name: str) -> str | None:
        """Ours that declares it, where the vendor too has it only in a namespace."""
        return None if name in vendor_names()[_GLOBAL] else self._tree.own_names.get(name)

    def _vendors_members(self, kind: str) -> frozenset[str]:
        """Of a class or an enum, or of the bases of one of the author's."""
        name = _class_name(kind)
        names = self._bases.get(name, [name])
        return frozenset[str]().union(*(vendor_names().get(each, ()) for each in names))

    @cached_property
    def _bases(self) -> dict[str, list[str]]:
        """The words that name those of each class of the author's."""
        return {
            each.name: re.findall(
                r"\w+", " ".join(b.name for b in each.children if b.kind == "cxx_base_specifier")
            )
            for each in self._tree.declarations
            if each.kind in (*CLASSES, "class_template", "enum_decl")
        }

    def _is_invented_call(self, error: Diagnostic) -> bool:
        """What we lack may have declared a name, but only one that stands on its line."""
        match = _UNDECLARED.match(error.message) or _NOT_IN_SCOPE.match(error.message)
        if not match or self._missing_headers or match[1] in self._words_beside_gaps:
            return False
        return bool(re.match(rf"{match[1]}\s*[(<]", self._line(error)[error.position.col - 1 :]))

    @cached_property
    def _words_beside_gaps(self) -> set[str]:
        gaps = (each for each in self._all if self._finding(each).code is Code.UNSUPPORTED)
        return set(re.findall(r"\w+", " ".join(map(self._line, gaps))))

    def _line(self, error: Diagnostic) -> str:
        file, line, _ = error.position
        return "".join(self._tree.lines(file)[line - 1 : line])

    def _fault(self, error: Diagnostic, position: Position) -> Finding:
        undeclared = _UNDECLARED.match(error.message)
        message = f"'{undeclared[1]}' is not declared" if undeclared else _short(error.message)
        notes = [Note(_short(m), at) for m, at in error.notes if not Tree.is_built_in(at.file)][:3]
        if undeclared and (namespace := self._namespace_to_name(undeclared[1])):
            hint = f"write {namespace}::{undeclared[1]}, or add 'using namespace {namespace};'"
        elif "UTF-8" in message:
            message = "this byte is not UTF-8, and stands outside a comment or a string"
            hint = "delete it, or save the file as UTF-8"
        elif self._missing_headers:
            headers = ", ".join(self._missing_headers)
            hint = f"if it is in a header that was not found, add its folder with -I: {headers}"
        elif undeclared:
            hint = "declare it, or define it with -D or --include: it is no name of Ascend C"
        else:
            hint = "the vendor's compiler would refuse it too: correct it, or check the -D flags"
        return Finding(Code.INVALID_INPUT, message, position, (*notes, Note(hint)))
