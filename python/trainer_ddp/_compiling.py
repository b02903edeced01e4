"""Keeps `torch.compile` out of this package's functions."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch

Function = TypeVar("Function", bound=Callable[..., Any])


def uncompiled(function: Function) -> Function:
    return cast(Function, torch.compiler.disable(function))


def uncompiled_frame(function: Function) -> Function:
    """Skips only this function's own frame: the functions that it calls may still be compiled."""
    return cast(Function, torch.compiler.disable(function, recursive=False))
