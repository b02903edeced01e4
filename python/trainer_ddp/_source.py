"""Source locations in the user's code."""

import os
import sys
from collections.abc import Iterator
from types import FrameType

from ._core import Span
from ._structure import HIDDEN_FILES, Location, is_library


def frames_from(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def script_line(frame: FrameType | None) -> Span:
    """The innermost location on a stack that is in the user's own code, or else outside PyTorch."""
    frames = [frame for frame in frames_from(frame) if not frame.f_code.co_filename.startswith(HIDDEN_FILES)]
    own = [frame for frame in frames if not is_library(frame.f_code.co_filename)]
    return Span.of_frame((own or frames)[0]) if frames else Span()


def current_line() -> Span:
    return script_line(sys._getframe())


def span_of(location: Location | None) -> Span:
    return Span(os.fsencode(location.file), *location[1:]) if location else Span()
