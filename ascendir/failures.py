"""Turns an exception that nobody expected into a finding that blames the right code."""

import traceback
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

from ascendir.dialects.location import Position
from ascendir.passes.diagnostics import (
    Code,
    Finding,
    FindingsError,
    Note,
    Status,
    invalid_input,
    status_of,
)


def internal_error(error: Exception, subject: str) -> Finding:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{Path(frame.filename).name}:{frame.lineno}"
    return Finding(
        Code.INTERNAL,
        f"failed on {subject} with {type(error).__name__}: {error}",
        None,
        (Note(f"this is a bug in Ascendir, at {where}: please report it with the input"),),
    )


@contextmanager
def only_findings(name: str) -> Generator[None, None, None]:
    """For our own work on the file of this name."""
    try:
        yield
    except FindingsError:
        raise
    except MemoryError:
        raise invalid_input(f"there is not enough memory for '{name}'", None) from None
    except Exception as error:
        raise FindingsError(internal_error(error, f"'{name}'")) from error


@contextmanager
def blaming(subject: str, file: str | None) -> Generator[None, None, None]:
    """For someone else's Python code. The finding points at the last line that ran in `file`."""
    try:
        yield
    except FindingsError as error:
        if status_of(error.findings) is not Status.OK:
            raise
        hint = "return warnings and remarks, and raise only with an error"
        stop = invalid_input(f"{subject} raised FindingsError without an error", None, hint)
        raise FindingsError(*error.findings, *stop.findings) from error
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        places = [(frame.filename, frame.lineno) for frame in frames]
        if isinstance(error, SyntaxError):
            places.append((error.filename or "", error.lineno))
        own = [Position(name, line or 1, 1) for name, line in places if name == file]
        message = f"{subject} failed with {type(error).__name__}: {error}"
        raise invalid_input(message, own[-1] if own else None) from error
