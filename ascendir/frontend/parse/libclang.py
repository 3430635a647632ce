"""libclang's C interface, through the prototypes that its Python bindings declare.

The bindings' classes check and wrap every result, which takes longer than the parse. So the
functions are called directly, and only this package sees their untyped results.
"""

import os
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from ctypes import (
    POINTER,
    Structure,
    byref,
    c_char_p,
    c_double,
    c_int,
    c_longlong,
    c_uint,
    c_void_p,
)
from functools import cache
from importlib import import_module
from typing import Any

cindex: Any = import_module("clang.cindex")
lib: Any = cindex.conf.lib

Cursor = Any
ClangType = Any
Location = Any

CURSOR_KINDS: dict[int, str] = {kind.value: kind.name.lower() for kind in cindex.CursorKind}
TYPE_KINDS: dict[int, str] = {kind.value: kind.name.lower() for kind in cindex.TypeKind}

_INTEGER, _FLOAT = 1, 2
_CONTINUE = 1
_CALLBACK_FRAMES = 8
_PREPROCESSING_RECORD, _KEEP_GOING = 0x01, 0x200


class _Ranges(Structure):
    _fields_: Any = (("count", c_uint), ("ranges", POINTER(cindex.SourceRange)))


for _name, _arguments, _result in (
    ("clang_Cursor_Evaluate", [cindex.Cursor], c_void_p),
    ("clang_EvalResult_getKind", [c_void_p], c_int),
    ("clang_EvalResult_getAsLongLong", [c_void_p], c_longlong),
    ("clang_EvalResult_getAsDouble", [c_void_p], c_double),
    ("clang_EvalResult_getAsStr", [c_void_p], c_char_p),
    ("clang_EvalResult_dispose", [c_void_p], None),
    ("clang_Cursor_getVarDeclInitializer", [cindex.Cursor], cindex.Cursor),
    ("clang_Cursor_hasVarDeclGlobalStorage", [cindex.Cursor], c_int),
    ("clang_getCursorUnaryOperatorKind", [cindex.Cursor], c_int),
    ("clang_isInvalidDeclaration", [cindex.Cursor], c_uint),
    ("clang_getCursorPrettyPrinted", [cindex.Cursor, c_void_p], cindex._CXString),
    ("clang_getAllSkippedRanges", [cindex.TranslationUnit], POINTER(_Ranges)),
    ("clang_disposeSourceRangeList", [POINTER(_Ranges)], None),
    ("clang_getSpellingLocation", lib.clang_getInstantiationLocation.argtypes, None),
):
    getattr(lib, _name).argtypes, getattr(lib, _name).restype = _arguments, _result

lib.clang_getCString.restype = c_char_p


@cache
def _index() -> Any:
    return cindex.Index.create()


def parse(path: str, flags: Sequence[str], files: Sequence[tuple[str, bytes]]) -> Any | None:
    """None if clang crashed. `files` take the place of those on disk."""
    words = (c_char_p * len(flags))(*map(os.fsencode, flags))
    unsaved = cindex.TranslationUnit.process_unsaved_files([(os.fsencode(n), t) for n, t in files])
    options = _PREPROCESSING_RECORD | _KEEP_GOING
    unit = lib.clang_parseTranslationUnit(
        _index(), os.fsencode(path), words, len(flags), unsaved, len(files), options
    )
    return cindex.TranslationUnit(unit, index=_index()) if unit else None


_interrupts: list[BaseException] = []


@contextmanager
def keeping_interrupts() -> Generator[None]:
    """Python prints and drops a Ctrl-C that comes in a callback or a destructor, and goes on."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def keep(dropped: Any) -> None:
        if isinstance(dropped.exc_value, KeyboardInterrupt):
            _interrupts.append(dropped.exc_value)
        else:
            previous(dropped)

    previous, sys.unraisablehook = sys.unraisablehook, keep
    try:
        yield
    finally:
        sys.unraisablehook = previous
        _raise_interrupt()


def _raise_interrupt() -> None:
    if _interrupts and threading.current_thread() is threading.main_thread():
        _interrupts.clear()
        raise KeyboardInterrupt


def _need_frames(count: int) -> None:
    """A callback that met the recursion limit would silently cut its list short."""
    if count:
        _need_frames(count - 1)


def _collect(*arguments: Any) -> int:
    arguments[-1].append(arguments[0])
    return _CONTINUE


_COLLECT_CHILD = cindex.cursor_visit_callback(_collect)
_COLLECT_MEMBER = cindex.fields_visit_callback(_collect)


def children(cursor: Cursor) -> list[Cursor]:
    found: list[Cursor] = []
    _need_frames(_CALLBACK_FRAMES)
    lib.clang_visitChildren(cursor, _COLLECT_CHILD, found)
    _raise_interrupt()
    return found


def members(visit: Callable[..., int], record: ClangType) -> list[Cursor]:
    """The fields, bases or methods of a class. Those of a template's instance are no children."""
    found: list[Cursor] = []
    _need_frames(_CALLBACK_FRAMES)
    visit(record, _COLLECT_MEMBER, found)
    return found


def text(string: Any) -> str:
    return (lib.clang_getCString(string) or b"").decode(errors="surrogateescape")


def as_function(cursor: Cursor) -> Cursor:
    """libclang gives a method's template arguments too, but only under the kind of a function."""
    copy = cindex.Cursor.from_buffer_copy(cursor)
    copy._kind_id = cindex.CursorKind.FUNCTION_DECL.value
    return copy


def is_null(cursor: Cursor) -> bool:
    return cursor._kind_id == 70 or cursor.data[0] is None and cursor.data[1] is None


def evaluate(cursor: Cursor) -> int | float | str | None:
    """The value of an expression or a variable's initializer. It ignores side effects."""
    if not (result := lib.clang_Cursor_Evaluate(cursor)):
        return None
    kind = lib.clang_EvalResult_getKind(result)
    if kind == _INTEGER:
        value = lib.clang_EvalResult_getAsLongLong(result)
    elif kind == _FLOAT:
        value = lib.clang_EvalResult_getAsDouble(result)
    else:
        value = (lib.clang_EvalResult_getAsStr(result) or b"").decode(errors="replace")
    lib.clang_EvalResult_dispose(result)
    return value


def decompose(location: Location, *, as_spelled: bool = False) -> tuple[Any, int, int]:
    """The file, the line, and the column in bytes: of the macro's use, unless `as_spelled`."""
    file, line, column = cindex.c_object_p(), c_uint(), c_uint()
    get = lib.clang_getSpellingLocation if as_spelled else lib.clang_getInstantiationLocation
    get(location, byref(file), byref(line), byref(column), None)
    return file, line.value, column.value


def skipped_ranges(unit: Any) -> list[tuple[Location, Location]]:
    ranges = lib.clang_getAllSkippedRanges(unit)
    listed = ranges.contents.ranges[: ranges.contents.count]
    ends = [(lib.clang_getRangeStart(each), lib.clang_getRangeEnd(each)) for each in listed]
    lib.clang_disposeSourceRangeList(ranges)
    return ends
