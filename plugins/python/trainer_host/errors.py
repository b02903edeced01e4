"""Converts exceptions and source locations to JSON, for C++ to render."""

import linecache
import sys
import traceback
from pathlib import Path
from typing import Any

from .structure import HIDDEN_FILES, Location, is_library

_HIDDEN_FRAME_FILES = ("allennlp/common/from_params.py", "allennlp/common/lazy.py", "importlib/__init__.py")
_MAX_FRAMES = 12


class RefusalError(Exception):
    """A user error that is shown without a traceback. `code` is a diagnostic code."""

    def __init__(self, code: str, message: str, help: str = "") -> None:
        super().__init__(message)
        self.code = code
        self.help = help


def short_path(file: str) -> str:
    return file.removeprefix(f"{Path.cwd()}/")


def span_of(location: Location | None) -> list[Any]:
    """`[file, line, column, length, excerpt]`. Without a column, the whole line is marked."""
    if location is None:
        return ["", 0, 0, 0, ""]
    file, line, column, length = location
    excerpt = linecache.getline(file, line).rstrip()
    if column == 0 and excerpt:
        length = len(excerpt.lstrip().encode())
        column = len(excerpt.encode()) - length + 1
    return [short_path(file), line, column, length, excerpt]


def _location_of(frame: traceback.FrameSummary) -> Location:
    column, end = getattr(frame, "colno", None), getattr(frame, "end_colno", None)  # Python 3.10 has neither.
    if column is None or end is None or getattr(frame, "end_lineno", None) != frame.lineno:
        return Location(frame.filename, frame.lineno or 0)
    return Location(frame.filename, frame.lineno or 0, column + 1, end - column)


def _headline(error: BaseException) -> str:
    text = str(error).strip()
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def describe_error(error: BaseException) -> dict[str, Any]:
    if isinstance(error, RefusalError):
        return {"message": str(error), "code": error.code, "help": error.help, "span": span_of(None), "notes": []}
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(HIDDEN_FILES) and not frame.filename.endswith(_HIDDEN_FRAME_FILES)
    ]
    own = [frame for frame in frames if not is_library(frame.filename)] or frames
    location = _location_of(own[-1]) if own else None
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        location = Location(error.filename, error.lineno)

    notes = [_headline(error).partition("\n")[2].strip()]
    if frames:
        shown = [frame for frame in frames[:-_MAX_FRAMES] if frame in own][:_MAX_FRAMES] + frames[-_MAX_FRAMES:]
        lines = (f"{short_path(frame.filename)}:{frame.lineno}, in {frame.name}: {frame.line}" for frame in shown)
        notes.append("\n".join(["Python's frames, the innermost last:", *lines]))
    if cause := error.__cause__:
        notes.append(f"its cause was {_headline(cause)}")
    return {"message": _headline(error), "span": span_of(location), "notes": list(filter(None, notes))}


def take_printed_error() -> dict[str, Any] | None:
    """The exception that Python code in a backward pass raised. C++ stores it in `sys.last_value` by printing it."""
    error = vars(sys).pop("last_value", None)
    return describe_error(error) if error else None
