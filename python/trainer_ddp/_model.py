"""The engine's view of a module."""

import os
import re
import weakref
from collections.abc import Collection, Iterable
from typing import ClassVar, cast

import torch
from torch import nn

from ._compiling import uncompiled
from ._core import Span
from ._source import current_line, span_of
from ._structure import HIDDEN_FILES, Structure


def strings_of(name: str, values: Iterable[str]) -> tuple[str, ...]:
    if isinstance(values, str):
        raise TypeError(f"`{name}` takes a list, as in `{name}=[{values!r}]`")
    return tuple(values)


def _matching(patterns: Iterable[str], names: Collection[str]) -> set[str]:
    matched: set[str] = set()
    for pattern in strings_of("allow", patterns):
        try:
            found = set(filter(re.compile(pattern).search, names))
        except re.error as error:
            raise ValueError(f"`allow` has {pattern!r}, which is not a valid regular expression: {error}") from None
        if not found:
            raise ValueError(f"`allow` has {pattern!r}, which matches no parameter name")
        matched |= found
    return matched


class ModelFacts:
    """Holds the module weakly: the engine owns this object, and Python cannot collect a cycle that goes through C++."""

    wrapped: ClassVar["weakref.WeakSet[ModelFacts]"] = weakref.WeakSet()
    hidden_files = tuple(map(os.fsencode, HIDDEN_FILES))

    def __init__(self, module: nn.Module, allow: Iterable[str], ignored: Collection[str] = ()) -> None:
        self._module = cast("torch.nn.Module", weakref.proxy(module))
        self._ignored = ignored
        self._structure = Structure(module)
        self._modes: list[tuple[nn.Module, bool]] = []
        self.name = type(module).__name__
        self.origin = current_line()
        self.module_names = {id(part): name for name, part in module.named_modules()}
        self.parameter_ids = {id(parameter) for parameter in module.parameters()}
        names = self.parameters().keys()
        self.allowed = _matching(allow, names)
        self.pretrained = set(filter(self._structure.is_from_library, names))
        self.sparse: set[str] = set()
        self.synchronized: set[str] = set()
        for name, part in module.named_modules():
            if isinstance(part, nn.Embedding | nn.EmbeddingBag) and part.sparse:
                self.sparse.update(dict(part.named_parameters(name)))
            if isinstance(part, nn.SyncBatchNorm):
                self.synchronized.update(dict(part.named_buffers(name)))

    def parameters(self) -> dict[str, torch.Tensor]:
        return {name: value for name, value in self._module.named_parameters() if name not in self._ignored}

    def buffers(self) -> dict[str, torch.Tensor]:
        return {name: value for name, value in self._module.named_buffers() if name not in self._ignored}

    def set_training(self, on: bool) -> None:
        """`True` restores the mode that each submodule had before the last call with `False`."""
        if on:
            for part, mode in self._modes:
                part.training = mode
        else:
            self._modes = [(part, part.training) for part in self._module.modules()]
            self._module.eval()

    def definition_of(self, name: str) -> Span:
        return span_of(self._structure.definition_of(name))

    @uncompiled
    def find_attribute(self, tensor: torch.Tensor) -> tuple[str, Span] | None:
        found = self._structure.find_attribute(self._module, lambda candidate: candidate is tensor)
        return (found[0], span_of(found[1])) if found else None

    @uncompiled
    def is_trained_elsewhere(self, tensor: torch.Tensor) -> bool:
        return any(id(tensor) in model.parameter_ids for model in (self, *self.wrapped))
