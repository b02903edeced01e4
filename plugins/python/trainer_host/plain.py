"""The model and the reader of the type `python`: any module, and any map-style dataset."""

from typing import Any

from torch import nn
from torch.utils.data import IterableDataset, default_collate

from .bridge import Exported
from .data import Source
from .errors import RefusalError
from .model import Model
from .packages import resolve
from .process import before_fork, fixed_randomness, seed_from_torch
from .signatures import Signatures, first_parameter_of


def _is_module(found: object) -> bool:
    return isinstance(found, type) and issubclass(found, nn.Module)


def _module_class(name: str) -> Any:
    if not _is_module(found := resolve(name)):
        raise RefusalError("wrong-type", f"`{name}` is not a subclass of `torch.nn.Module`")
    return found


def _dataset_class(name: str) -> Any:
    found = resolve(name)
    is_sized = isinstance(found, type) and hasattr(found, "__getitem__") and hasattr(found, "__len__")
    if not is_sized or issubclass(found, IterableDataset):
        raise RefusalError(
            "wrong-type",
            f"`{name}` is not a map-style dataset",
            "name a class that has `__len__` and `__getitem__`, since rows are assigned to ranks by index",
        )
    if first_parameter_of(found) is None:
        raise RefusalError("wrong-type", f"`{name}` takes no data path", "make that its constructor's first argument")
    return found


def model_signature(name: str) -> dict[str, Any]:
    return Signatures().block_of(_module_class(name))


def reader_signature(name: str) -> dict[str, Any]:
    found = _dataset_class(name)
    return Signatures().block_of(found, supplied=[first_parameter_of(found) or ""])


def is_model(name: str) -> bool:
    return _is_module(resolve(name))


def check_collate(name: str) -> None:
    if not callable(found := resolve(name)) or isinstance(found, type):
        raise RefusalError("wrong-type", f"`{name}` is not a function")


def build_model(name: str, arguments: dict[str, Any]) -> Model:
    seed_from_torch()
    return Model(_module_class(name)(**arguments))


class Reader(Exported):
    def __init__(self, name: str, collate: str | None, arguments: dict[str, Any]) -> None:
        self._class = _dataset_class(name)
        self._collate = resolve(collate) if collate else None
        self._arguments = arguments

    def open(self, path: str, seed: int) -> Source:
        with before_fork(), fixed_randomness(seed):
            dataset = self._class(path, **self._arguments)
        own = getattr(dataset, "collate_fn", None) or getattr(dataset, "collate", None)
        return Source(dataset, self._collate or own or default_collate)
