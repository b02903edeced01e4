"""Rows, and the batches that are made of them."""

import copy
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from typing import Any

import torch

from .bridge import Exported
from .process import fixed_randomness, seed_from_torch


def map_tensors(function: Callable[[torch.Tensor], torch.Tensor], value: Any) -> Any:
    """A copy of the containers in `value`, with each tensor replaced."""
    if isinstance(value, torch.Tensor):
        return function(value)
    if isinstance(value, MutableMapping):
        mapped = copy.copy(value)
        for key, item in value.items():
            mapped[key] = map_tensors(function, item)
        return mapped
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(map_tensors(function, item) for item in value)
    if type(value) in (list, tuple):
        return type(value)(map_tensors(function, item) for item in value)
    return value


class Batch(Exported):
    def __init__(self, source: "Source", rows: list[int], inputs: Any) -> None:
        self.source = source
        self.rows = rows
        self.inputs = inputs
        """`None` for a predictor, which makes its own."""


def _length_of(value: Any) -> int:
    if isinstance(value, str):
        return len(value.split())
    try:
        return len(value)
    except (NotImplementedError, TypeError):
        return 1


def _fields_of(row: Any) -> Mapping[str, Any]:
    if isinstance(row, Mapping):
        return row
    return {str(index): item for index, item in enumerate(row if isinstance(row, tuple | list) else [row])}


class Source(Exported):
    def __init__(self, rows: Sequence[Any], collate: Callable[[list[Any]], Any] | None) -> None:
        self.rows = rows
        self._collate = collate

    def size(self) -> int:
        return len(self.rows)

    def index(self, vocabulary: dict[str, Any]) -> None:
        """Only AllenNLP's rows need a vocabulary."""

    def fields(self) -> list[str]:
        """The field names, sorted by their greatest length in the first rows, longest first."""
        with fixed_randomness():
            rows = [_fields_of(self.rows[row]) for row in range(min(10, len(self.rows)))]
        return sorted(rows[0], key=lambda name: -max(_length_of(row.get(name)) for row in rows))

    def lengths(self, field: str) -> list[int]:
        with fixed_randomness():
            return [_length_of(_fields_of(self.rows[row]).get(field)) for row in range(len(self.rows))]

    def batch(self, rows: list[int], device: str) -> Batch:
        seed_from_torch()
        if self._collate is None:
            return Batch(self, rows, None)
        inputs = self._collate([self.rows[row] for row in rows])
        return Batch(self, rows, inputs if device == "cpu" else map_tensors(lambda tensor: tensor.to(device), inputs))
