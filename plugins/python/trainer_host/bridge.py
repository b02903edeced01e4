"""The one function that C++ calls. Requests and replies are JSON, with objects as handles and tensors as addresses."""

import importlib
import itertools
import json
import sys
import threading
from pathlib import Path
from typing import Any

import torch

from .errors import describe_error


class Exported:
    """An object that C++ refers to by an integer handle. It stays alive until C++ releases the handle."""


_objects: dict[int, Exported] = {}
_handles = itertools.count(1)
_last = threading.local()

sys.stdout = sys.stderr  # Standard output is reserved for trainer's results.
sys.path.append(str(Path.cwd()))


def _encode(value: object) -> int:
    if isinstance(value, torch.Tensor):
        return value._cdata
    if not isinstance(value, Exported):
        raise TypeError(f"an object of type {type(value).__name__} cannot be written as JSON")
    handle = next(_handles)
    _objects[handle] = value
    return handle


def _run(target: int | str, name: str, objects: list[int], arguments: list[Any]) -> object:
    if isinstance(target, int) and name == "release":
        del _objects[target]
        return None
    owner = _objects[target] if isinstance(target, int) else importlib.import_module(f".{target}", __package__)
    return getattr(owner, name)(*(_objects[handle] for handle in objects), *arguments)


def call(request: bytes) -> bytes:
    """`request` is `[object or module, function, objects, other arguments]`."""
    try:
        _last.result = _run(*json.loads(request))  # Its tensors must live until C++ has taken them.
        reply = json.dumps({"result": _last.result}, default=_encode, ensure_ascii=False, allow_nan=False)
    except BaseException as error:  # A `sys.exit` in the user's code is a failure like any other.
        reply = json.dumps({"error": describe_error(error)}, ensure_ascii=False)
    return reply.encode(errors="replace")
