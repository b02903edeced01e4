"""Findings as objects, as an exception, and on standard error."""

import contextlib
import dataclasses
import json
import os
import sys
from collections.abc import Iterable
from typing import Literal


@dataclasses.dataclass(frozen=True)
class Finding:
    """One message about a model or a job. `str` gives it as it is printed."""

    code: str
    """Such as "disconnected-parameters". Codes never change, and messages may."""
    severity: Literal["note", "warning", "error"]
    message: str
    file: str | None
    line: int | None
    parameters: tuple[str, ...]
    """The names of the parameters or buffers concerned, as in the unwrapped model's `state_dict`."""
    ranks: tuple[int, ...]
    notes: tuple[str, ...]
    help: str | None
    _text: str = dataclasses.field(repr=False)
    _colored_text: str = dataclasses.field(repr=False)

    def __str__(self) -> str:
        return self._text


class FindingError(RuntimeError):
    """Raised for a warning under `strict=True`, and for any error after which the job cannot continue."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = list(findings)
        super().__init__(self.findings)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.findings))


def finding_from_json(text: str) -> Finding:
    fields = json.loads(text)
    plain = {name: fields[name] for name in ("code", "severity", "message", "file", "line", "help")}
    return Finding(
        **plain,
        parameters=tuple(fields["parameters"]),
        ranks=tuple(fields["ranks"]),
        notes=tuple(fields["notes"]),
        _text=fields["text"],
        _colored_text=fields["colored_text"],
    )


def show(finding: Finding) -> None:
    has_color = sys.stderr.isatty() and not os.environ.get("NO_COLOR")
    write(finding._colored_text if has_color else finding._text)


def write(text: str) -> None:
    """Bypasses `warnings` and `logging`, which scripts often silence, and keeps tqdm from overwriting the text."""
    tqdm = getattr(sys.modules.get("tqdm"), "tqdm", None)
    with tqdm.external_write_mode(file=sys.stderr) if tqdm else contextlib.nullcontext():
        sys.stderr.write(f"\n{text}\n\n")
        sys.stderr.flush()
