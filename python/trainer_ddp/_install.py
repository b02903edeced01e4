"""Patches PyTorch's `DistributedDataParallel`, so that constructing it gives this package's class."""

import functools
from collections.abc import Iterable
from typing import Any

from torch.nn.parallel import DistributedDataParallel as TorchDistributedDataParallel

from ._findings import write
from ._model import strings_of
from ._parallel import DistributedDataParallel

_is_installed = False


@functools.cache
def _note_subclass(name: str) -> None:
    write(f"note[unsupported]: `{name}` derives from PyTorch's class, so `install` leaves it as it is")


def _new(cls: type, *args: object, **kwargs: object) -> Any:
    """A call without arguments comes from `copy` or `pickle`, which must get exactly the class that they ask for."""
    if _is_installed and (args or kwargs):
        if cls is TorchDistributedDataParallel:
            cls = DistributedDataParallel
        elif not issubclass(cls, DistributedDataParallel):
            _note_subclass(cls.__qualname__)
    return object.__new__(cls)


def install(*, strict: bool = False, ignore: Iterable[str] = ()) -> None:
    """From now on, constructing `torch.nn.parallel.DistributedDataParallel` gives ours, wherever it was imported.

    `strict` and `ignore` become the constructor's defaults.
    """
    global _is_installed
    DistributedDataParallel._defaults = {"strict": strict, "ignore": strings_of("ignore", ignore)}
    TorchDistributedDataParallel.__new__ = staticmethod(_new)  # type: ignore[method-assign]
    _is_installed = True


def uninstall() -> None:
    """Undoes `install` for the models that are wrapped from now on."""
    global _is_installed
    DistributedDataParallel._defaults = {}
    _is_installed = False
