"""Copies, subtracts and adds the state in which a model accumulates its metrics."""

import copy
from collections.abc import Collection
from typing import Any

import numpy
import torch

from .packages import is_included

_ARRAYS = (torch.Tensor, numpy.ndarray)
_NUMBERS = (int, float, numpy.number)


def _is_accumulator(value: object) -> bool:
    """Whether an object's attributes are state too. A module, a tokenizer or a vocabulary is only referenced."""
    modules = [base.__module__ for base in type(value).__mro__]
    if isinstance(value, torch.nn.Module | type) or not hasattr(value, "__dict__"):
        return False
    if any(module.startswith("allennlp.data") for module in modules):
        return False
    return is_included(modules[0]) or (modules[0].startswith("allennlp") and ".metrics" in modules[0])


def copy_state(value: Any, opaque: Collection[int] = ()) -> Any:
    """The objects whose `id` is `opaque` are not copied."""
    if id(value) in opaque:
        return value
    if isinstance(value, _ARRAYS):
        return value.detach().clone() if isinstance(value, torch.Tensor) else value.copy()
    if not isinstance(value, dict | list | set) and not _is_accumulator(value):
        return value
    copied, opaque = copy.copy(value), {*opaque, id(value)}  # Guards against cycles.
    if isinstance(copied, list):
        copied[:] = [copy_state(item, opaque) for item in copied]
    elif not isinstance(copied, set):
        items = copied if isinstance(copied, dict) else vars(copied)
        for key in items:
            items[key] = copy_state(items[key], opaque)
    return copied


def is_close(first: Any, second: Any, tolerance: float = 0) -> bool:
    if first is second:
        return True
    if isinstance(first, _ARRAYS + _NUMBERS) and isinstance(second, _ARRAYS + _NUMBERS):
        one, other = (_as_array(value) for value in (first, second))
        if one.shape != other.shape or one.dtype.kind not in "biufc" or other.dtype.kind not in "biufc":
            return bool(numpy.array_equal(one, other))
        return bool(numpy.allclose(one, other, rtol=tolerance, atol=0, equal_nan=True))
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(is_close(first[key], second[key], tolerance) for key in first)
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return len(first) == len(second) and all(is_close(*pair, tolerance) for pair in zip(first, second, strict=True))
    if _is_accumulator(first) and type(first) is type(second):
        return is_close(vars(first), vars(second), tolerance)
    return isinstance(first, str | set) and first == second


def _as_array(value: Any) -> Any:
    return numpy.asarray(value.detach().cpu().double() if isinstance(value, torch.Tensor) else value)


Change = tuple[Any, ...]
"""The difference between a value and its initial state: the name of an operation, and its operands."""


def change_of(value: Any, initial: Any) -> Change:
    """`initial` is `None` for a value that is new."""
    if isinstance(value, dict):
        start = initial if isinstance(initial, dict) else {}
        changed = {key: item for key, item in value.items() if key not in start or not is_close(item, start[key])}
        return "items", _empty_like(value), {key: change_of(item, start.get(key)) for key, item in changed.items()}
    if isinstance(value, list) and isinstance(initial, list) and initial and len(value) == len(initial):
        return "items", None, change_of(dict(enumerate(value)), dict(enumerate(initial)))[2]
    if isinstance(value, list):
        return "append", value[len(initial or []) :]
    if isinstance(value, set):
        return "union", value
    if isinstance(value, _ARRAYS) and isinstance(initial, _ARRAYS) and 0 in initial.shape:
        return "append", value
    if isinstance(value, _ARRAYS + _NUMBERS) and not isinstance(value, bool):
        return "add", value - _on_device_of(initial if isinstance(initial, _ARRAYS + _NUMBERS) else 0, value)
    if _is_accumulator(value):
        return _change_of_object(value, initial)
    return "set", value


def _change_of_object(value: Any, initial: Any) -> Change:
    if type(initial) is type(value):
        return "attributes", None, change_of(vars(value), vars(initial))
    if not hasattr(value, "reset"):
        return "set", value
    initial = copy_state(value)
    initial.reset()
    return "attributes", initial, change_of(vars(value), vars(initial))


def _empty_like(items: dict[Any, Any]) -> dict[Any, Any]:
    """An empty dictionary of the same type, for a rank that has none yet. A `lambda` factory cannot be pickled."""
    if getattr(getattr(items, "default_factory", None), "__name__", "") == "<lambda>":
        return {}
    empty = copy.copy(items)
    empty.clear()
    return empty


def _on_device_of(value: Any, other: Any) -> Any:
    return value.to(other.device) if isinstance(value, torch.Tensor) and isinstance(other, torch.Tensor) else value


def apply_change(total: Any, change: Change) -> Any:
    """Returns the new total, which may be `total` itself."""
    operation, operand, *rest = change
    if operation == "items":
        total = copy.copy(operand) if total is None else total
        for key, inner in rest[0].items():
            is_there = isinstance(total, list) or key in total or getattr(total, "default_factory", None)
            total[key] = apply_change(total[key] if is_there else None, inner)
        return total
    if operation == "attributes":
        total = copy_state(operand) if total is None else total
        apply_change(vars(total), rest[0])
        return total
    if operation == "set" or total is None:
        return copy_state(operand)
    if operation == "union":
        return total | operand
    if operation == "append" and isinstance(total, _ARRAYS):
        concatenate = torch.cat if isinstance(total, torch.Tensor) else numpy.concatenate
        return concatenate([_on_device_of(total, operand), operand]) if len(total) else operand
    return _on_device_of(total, operand) + operand
